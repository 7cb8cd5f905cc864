"""Fits the linear part of a regression model. It has a closed form, so spectra stay exact."""

from dataclasses import dataclass

import numpy as np

from artn_jax.data.outliers import without_wild_values
from artn_jax.data.scalers import moments
from artn_jax.errors import ArtnError
from artn_jax.inference.trend import Trend, standardize

_PENALTIES = np.logspace(-8, 2, 31)  # For each row. Spectra need the least, and noise the most.


@dataclass(frozen=True)
class Ridge:
    slopes: np.ndarray
    intercept: float
    left_out: np.ndarray  # Each row's answer from the other rows.
    penalty: float  # Beside `variances`, to which it is added.
    axes: np.ndarray  # `[width, rank]`: the principal axes, the widest first,
    variances: np.ndarray  # and the variance along each.


def fit_trend(
    x: np.ndarray, y: np.ndarray, numeric: np.ndarray, weights: np.ndarray | None = None
) -> Trend:
    """Ridge regression on standardized columns, of the strength with the best leave-one-out error.

    Args:
        x: `[n, width]`, with NaN for a gap. Many rows are sampled.
        y: `[n]` standardized labels.
        numeric: `[width]`, False for a column that marks a category.
        weights: How much each row counts.
    """
    x, y, weights = sample_source(x, y, weights, np.random.default_rng(0))
    centre, gain = scale_of(x, numeric)
    ridge = fit_ridge(standardize(x, centre, gain), y, weights)
    return Trend.of(centre, gain, ridge.slopes, ridge.intercept)


def sample_source(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A few thousand of the rows that count, in a random order, with weights that average 1."""
    weights = np.ones(len(x)) if weights is None else weights
    rows = rng.permutation(np.flatnonzero(weights > 0))[: most_fitted(x.shape[1])]
    if len(rows) < 2:
        raise ArtnError("Regression needs at least two source rows with a label and a weight.")
    return x[rows], np.asarray(y[rows], float), weights[rows] / weights[rows].mean(dtype=float)


def most_fitted(width: int) -> int:
    """Ridge takes time as the cube of the rows or the columns, whichever are fewer."""
    return 4000 if width <= 1500 else 2000


def scale_of(x: np.ndarray, numeric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's centre and gain. Marks are only centred, so that a rare one stays small."""
    centre, deviation = moments(without_wild_values(x))
    varies = deviation > 1e-7 * np.abs(centre)
    gain = np.where(numeric, 1 / np.where(varies, deviation, 1), 1) * varies
    return centre.astype(np.float32), gain.astype(np.float32)


def fit_ridge(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Ridge:
    """One decomposition gives the leave-one-out error of every penalty."""
    shares = weights / weights.sum()
    roots, middle, mean = np.sqrt(shares), shares @ x, shares @ y
    x, centred = (x - middle) * roots[:, None], (y - mean) * roots
    is_tall = len(x) > x.shape[1]
    variances, vectors = np.linalg.eigh(x.T @ x if is_tall else x @ x.T)
    kept = np.flatnonzero(variances > 1e-13 * variances[-1] + 1e-20)[::-1]
    variances, vectors = variances[kept], vectors[:, kept]
    other = (x if is_tall else x.T) @ vectors / np.sqrt(variances)
    scores, axes = (other, vectors) if is_tall else (vectors, other)

    along = centred @ scores
    shrinkage = variances[:, None] / (variances[:, None] + _PENALTIES)
    free = 1 - shares[:, None] - scores**2 @ shrinkage
    errors = (centred[:, None] - scores @ (along[:, None] * shrinkage)) / np.maximum(free, 1e-12)
    best = int(np.argmin(np.sum(errors**2, 0)))
    slopes = axes @ (along * shrinkage[:, best] / np.sqrt(variances))
    left_out = y - errors[:, best] / roots
    return Ridge(slopes, mean - middle @ slopes, left_out, _PENALTIES[best], axes, variances)
