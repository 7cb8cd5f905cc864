"""Finds and corrects the columns that moved between two domains, without target labels.

Standardizing each domain would undo a change of unit, but a column's mean also moves when the class
prior does. So the prior is estimated along with each column's offset and scale, under a Gaussian
model of each source class, and a column has moved only if that mixture does not explain it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from artn_jax.adapt.rules import Rules
from artn_jax.data.scalers import Standardizer

Moments = tuple[np.ndarray, np.ndarray]  # Each column's mean and deviation.

_MOST_ROWS = 3000
_MOST_COLUMNS = 512  # The class model uses this many, those that tell the classes apart best.
_ROUNDS = 15


class Affine(NamedTuple):
    """A scale and an offset for each column."""

    scale: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x * self.scale + self.offset, np.float32)


def match_moments(
    have: Moments, want: Moments, columns: np.ndarray, rescale: np.ndarray | bool = True
) -> Affine:
    """The map that gives some columns another mean and, where both vary, another deviation.

    Args:
        have: The columns' moments as they are.
        want: What they should be.
        columns: A mask. The other columns stay as they are.
        rescale: False, for all columns or for some, changes only the mean.
    """
    varies = [deviation > 1e-7 * np.abs(mean) for mean, deviation in (have, want)]
    is_scaled = columns & rescale & varies[0] & varies[1]
    scale = np.where(is_scaled, want[1] / np.where(is_scaled, have[1], 1), 1)
    return Affine(scale, np.where(columns, want[0] - scale * have[0], 0))


class Shift(NamedTuple):
    correction: Affine  # From the target to the source.
    size: np.ndarray  # Of each column's move, in deviations and beyond noise. 0 if it has none.

    @property
    def moved(self) -> np.ndarray:
        return np.asarray((self.correction.scale != 1) | (self.correction.offset != 0))


def find_shift(
    source: np.ndarray, labels: np.ndarray, target: np.ndarray, movable: np.ndarray, rules: Rules
) -> Shift:
    """How each of the target's columns differs from a mixture of the source's classes.

    Args:
        source: `[rows, columns]`, standardized, with NaN for a gap.
        labels: The class of each source row.
        target: `[rows, columns]`, standardized as the source was.
        movable: A mask of the columns that may have moved.
        rules: The least move that counts, and its price.
    """
    classes = _Classes.fit(np.nan_to_num(source), labels)
    known = np.ma.masked_invalid(target)
    mean, deviation, count = known.mean(0).filled(0), known.std(0).filled(0), known.count(0)
    seen = mean, np.where(deviation > 1e-9, deviation, 0)
    movable = movable & (count >= 10)

    def solve(prior: np.ndarray) -> tuple[float, Shift]:
        for _ in range(_ROUNDS):
            shift = _shift_at(prior, classes, seen, count, movable, rules)
            scale, offset = shift.correction
            prior, fit = classes.posterior(np.nan_to_num(target * scale + offset), prior)
        price = rules.price_of_a_move * np.count_nonzero(offset[classes.used])
        return fit + np.log(scale[classes.used]).sum() - price, shift

    # One start supposes that only the columns moved, and the other that only the prior did.
    starts = classes.prior, classes.posterior(np.nan_to_num(target), classes.prior)[0]
    return max(map(solve, starts), key=lambda solution: solution[0])[1]


def target_scaler(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    scaler: Standardizer,
    numeric: np.ndarray,
    rules: Rules,
) -> tuple[Standardizer, Shift]:
    """The source's scaler with the correction in it, for rows in their own units, and the shift."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(source))[: 5 * _MOST_ROWS]
    source, target = source[rows], target[rng.permutation(len(target))[:_MOST_ROWS]]
    source, target = ((x.astype(float) - scaler.mean) * scaler.gain for x in (source, target))
    shift = find_shift(source, labels[rows], target, numeric & (scaler.gain > 0), rules)
    gain = scaler.gain * shift.correction.scale
    mean = scaler.mean - shift.correction.offset / np.where(shift.moved, gain, 1)
    return Standardizer(mean.astype(np.float32), gain.astype(np.float32)), shift


@dataclass(frozen=True)
class _Classes:
    """Means and variances of every column by class, and a covariance shared by the classes."""

    prior: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    used: np.ndarray
    whitener: np.ndarray
    rows: int
    tails: np.ndarray  # How much rare large values widen the error of a column's deviation.

    @classmethod
    def fit(cls, x: np.ndarray, labels: np.ndarray) -> "_Classes":
        _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
        groups = np.split(x[np.argsort(labels)], np.cumsum(counts)[:-1])
        means, variances = (np.stack([f(group, 0) for group in groups]) for f in (np.mean, np.var))
        used = np.argsort(-means.var(0))[:_MOST_COLUMNS]
        within = (x - means[labels])[:, used]
        ridge = (0.05 + len(used) / len(x) / 4) * np.eye(len(used))
        whitener = np.linalg.cholesky(np.linalg.inv(within.T @ within / len(x) + ridge))
        tails = np.sqrt(np.maximum((x**4).mean(0) - 1, 4)) / 2
        return cls(counts / len(x), means, variances, used, whitener, len(x), tails)

    def posterior(self, x: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, float]:
        """The class prior that `x` implies, and its mean log likelihood."""
        a, b = x[:, self.used] @ self.whitener, self.means[:, self.used] @ self.whitener
        scores = a @ b.T - (b * b).sum(1) / 2 + np.log(prior + 1e-6)
        total = logsumexp(scores, axis=1, keepdims=True)
        return np.exp(scores - total).mean(0), float(total.mean() - (a * a).sum(1).mean() / 2)


def _shift_at(
    prior: np.ndarray,
    classes: _Classes,
    seen: Moments,
    count: np.ndarray,
    movable: np.ndarray,
    rules: Rules,
) -> Shift:
    """The shift, if the target has this class prior. `count` is each column's number of values."""
    mean = prior @ classes.means
    deviation = np.sqrt(prior @ (classes.variances + (classes.means - mean) ** 2))
    noise = 4 * np.sqrt(1 / np.maximum(count, 1) + (prior**2 / classes.prior).sum() / classes.rows)
    offset = np.abs(seen[0] - mean) / np.maximum(deviation, 0.3) - noise
    stretch = np.abs(np.log((deviation + 0.01) / np.maximum(seen[1], 1e-9))) - noise * classes.tails
    size = np.maximum(offset, stretch * ((seen[1] > 0) & (deviation > 0.3)))
    moved = movable & (size > rules.least_move)
    return Shift(match_moments(seen, (mean, deviation + 0.01), moved), size * moved)
