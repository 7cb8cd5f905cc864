"""Ridge, extra trees, boosting and kernel ridge, stacked by their errors on the source."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from artn_jax.adapt.regression.trend import Ridge, fit_ridge, scale_of
from artn_jax.inference.trend import standardize

LEARNERS = ("ridge", "extra trees", "boosting", "kernel ridge")
_TREE_COLUMNS = (
    48  # Of a wider matrix, the nonlinear learners see this many columns, and a third as many axes.
)
_LANDMARKS = 300
_FOLDS = 4
_ENOUGH_HELD_OUT = 500  # Rows, to weigh the learners by. A large source needs only one fold.


@dataclass(frozen=True)
class KernelRidge:
    """A Gaussian kernel in Nystrom's approximation."""

    gain: np.ndarray
    landmarks: np.ndarray
    duals: np.ndarray
    intercept: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(gaussian(x * self.gain, self.landmarks) @ self.duals + self.intercept)


@dataclass(frozen=True)
class Nonlinear:
    """All learners but the first. They share some columns, and a wide matrix's principal axes."""

    columns: np.ndarray
    axes: np.ndarray
    forest: Any
    boosting: Any
    kernel: KernelRidge

    def inputs(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([x[:, self.columns], x @ self.axes])

    def predict(self, x: np.ndarray) -> list[np.ndarray]:
        x = self.inputs(x)
        return [model.predict(x) for model in (self.forest, self.boosting, self.kernel)]


@dataclass(frozen=True)
class Stack:
    """The source's models. They take columns that `centre` and `gain` have standardized."""

    centre: np.ndarray
    gain: np.ndarray
    ridge: Ridge
    nonlinear: Nonlinear
    steady_weights: np.ndarray  # Of all `LEARNERS` but the last. They add up to 1.
    kernel_weight: float  # Of kernel ridge, beside those.
    error: float  # The root mean squared error on held-out source rows.

    def predict(self, x: np.ndarray) -> np.ndarray:
        """`[learners, n]`."""
        return np.stack([x @ self.ridge.slopes + self.ridge.intercept, *self.nonlinear.predict(x)])

    @property
    def weights(self) -> np.ndarray:
        return np.append((1 - self.kernel_weight) * self.steady_weights, self.kernel_weight)

    def combine(self, answers: np.ndarray) -> np.ndarray:
        """Kernel ridge swings far where the source has no rows. Where it has, the others are off
        by about the stack's error, so a much larger disagreement counts less and less.
        """
        steady = self.steady_weights @ answers[:-1]
        gaps = answers[-1] - steady
        trust = np.exp(-((gaps / (self.error + 1e-12)) ** 2) / 2)
        return np.asarray(steady + self.kernel_weight * trust * gaps)


def fit_stack(
    x: np.ndarray, y: np.ndarray, numeric: np.ndarray, weights: np.ndarray, seed: int
) -> Stack:
    """The rows are in a random order."""
    centre, gain = scale_of(x, numeric)
    x = standardize(x, centre, gain)
    ridge = fit_ridge(x, y, weights)
    answers = np.stack([ridge.left_out] * len(LEARNERS))
    folds, held = np.arange(len(x)) % _FOLDS, np.zeros(len(x), bool)
    for fold in range(min(_FOLDS, len(x))):
        if held.sum() < _ENOUGH_HELD_OUT:
            out = folds == fold
            rest = _fit_nonlinear(x[~out], y[~out], weights[~out], ridge.axes, seed)
            answers[1:, out], held = rest.predict(x[out]), held | out
    errors = ((answers - y)[:, held] * np.sqrt(weights[held] / weights[held].sum())).T
    steady = _convex_weights(errors[:, :-1])
    errors = np.stack([errors[:, :-1] @ steady, errors[:, -1]], 1)
    shares = _convex_weights(errors)
    nonlinear = _fit_nonlinear(x, y, weights, ridge.axes, seed)
    error = float(np.linalg.norm(errors @ shares))
    return Stack(centre, gain, ridge, nonlinear, steady, float(shares[1]), error)


def _fit_nonlinear(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, axes: np.ndarray, seed: int
) -> Nonlinear:
    # The columns are chosen in each fold, or chance would look like skill on a wide matrix.
    strength = np.abs((y - y.mean()) @ x) / (x.std(0) + 1e-6)
    columns = np.sort(np.argsort(-strength, kind="stable")[:_TREE_COLUMNS])
    axes = axes[:, : _TREE_COLUMNS // 3 if len(columns) < x.shape[1] else 0].astype(np.float32)
    x = np.hstack([x[:, columns], x @ axes])
    forest = ExtraTreesRegressor(40, min_samples_leaf=3, max_features=0.5, random_state=seed)
    boosting = HistGradientBoostingRegressor(
        max_iter=60,
        learning_rate=0.15,
        max_leaf_nodes=15,
        min_samples_leaf=int(np.clip(len(x) // 20, 2, 20)),
        max_bins=63,
        random_state=seed,
    )
    # Boosting bins weighted rows slowly.
    given = None if np.ptp(weights) == 0 else weights
    with threadpool_limits(1, "openmp"):  # On a busy machine, boosting's threads stall.
        forest, boosting = forest.fit(x, y, given), boosting.fit(x, y, given)
    smooth = _fit_kernel_ridge(x, y, weights, forest.feature_importances_)
    return Nonlinear(columns, axes, forest, boosting, smooth)


def _fit_kernel_ridge(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, importances: np.ndarray
) -> KernelRidge:
    """The trees say which columns matter, so that the others do not blur the distances."""
    gain = np.sqrt(importances / 3) / np.maximum(x.std(0), 0.1)
    x = x * gain
    landmarks = x[:_LANDMARKS]
    variances, vectors = np.linalg.eigh(gaussian(landmarks, landmarks))
    kept = variances > 1e-8 * variances[-1]
    whitening = vectors[:, kept] / np.sqrt(variances[kept])
    ridge = fit_ridge(gaussian(x, landmarks) @ whitening, y, weights)
    return KernelRidge(gain, landmarks, whitening @ ridge.slopes, ridge.intercept)


def gaussian(x: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.sum(x * x, 1)[:, None] + np.sum(others * others, 1) - 2 * x @ others.T
    return np.asarray(np.exp(-squares / 2))


def _convex_weights(errors: np.ndarray) -> np.ndarray:
    """The weights, from 0 and adding up to 1, that give `[n, learners]` errors the least square."""
    errors = errors / (np.linalg.norm(errors) + 1e-12)
    rows = np.vstack([errors, np.ones(errors.shape[1])])
    weights = nnls(rows, np.append(np.zeros(len(errors)), 1))[0]
    return np.asarray(weights / weights.sum())
