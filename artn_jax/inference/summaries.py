"""Summaries of each class, from which a saved model can stand in for its source data.

They hold averages, never examples: each class's mean, and its main directions of spread.
"""

from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from artn_jax import files

FEWEST_EXAMPLES = 5  # Behind each stored direction. A smaller class has its mean blurred.
_OWN_DIRECTIONS = 12
_SHARED_DIRECTIONS = 32
_MOST_VALUES = 2_000_000  # In the classes' own directions.
_UNKNOWN = np.array(np.nan, np.float32)

Matrix: TypeAlias = np.ndarray | sparse.csr_array


@dataclass(frozen=True)
class Summaries:
    """Every field is an array, and is saved with the weights."""

    counts: np.ndarray  # `[classes]`, of the examples that were summarized.
    means: np.ndarray  # `[classes, width]`.
    accuracy: np.ndarray  # The model's, on examples like these; NaN if that is not known.
    # How often neighbours in the labelled source shared a class. Format 2 did not store it.
    kappa: np.ndarray = field(default_factory=_UNKNOWN.copy, kw_only=True)

    def sample(self, rng: np.random.Generator, labels: np.ndarray) -> Matrix:
        """Made-up rows of these classes."""
        raise NotImplementedError

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))


@dataclass(frozen=True)
class Gaussians(Summaries):
    """For measurements and features. Each class is a Gaussian, after the columns are bent."""

    knee: np.ndarray  # `[width]`. Where above 0, a column is bent by `asinh(x / knee)`.
    is_flag: np.ndarray  # `[width]`, true for the columns that mark a category.
    gaps: np.ndarray  # `[width]`, the share of empty cells.
    own: np.ndarray  # `[classes, directions, width]`, each scaled by its deviation.
    shared: np.ndarray  # `[directions, width]`, of the spread that those leave.
    rest: np.ndarray  # `[width]`, the deviation that is left after both.

    @classmethod
    def fit(
        cls, x: np.ndarray, labels: np.ndarray, classes: int, numeric: np.ndarray | None
    ) -> Self:
        """`numeric` marks a table's columns of numbers. It is None for a network's features."""
        width, is_gap = x.shape[1], np.isnan(x)
        knee, is_flag = np.zeros(width), np.zeros(width, bool)
        if numeric is not None:
            # Values of one sign often span orders of magnitude, which no Gaussian describes.
            has_one_sign = np.minimum(np.mean(x < 0, axis=0), np.mean(x > 0, axis=0)) <= 0.05
            size = np.nansum(np.abs(x), 0, float) / np.maximum((~is_gap).sum(0), 1)
            knee, is_flag = 0.3 * size * (numeric & has_one_sign), ~numeric
        x = np.where(knee > 0, np.arcsinh(x / np.where(knee > 0, knee, 1)), x)
        x = np.where(is_gap, np.nansum(x, 0) / np.maximum((~is_gap).sum(0), 1), x)
        # In equal units, so that a column with large values does not take every direction.
        unit = x.std(0) + 1e-12 if numeric is not None else np.ones(width)

        most = min(_OWN_DIRECTIONS, _MOST_VALUES // (classes * width))
        counts = np.bincount(labels, minlength=classes)
        means, own = np.zeros((classes, width)), np.zeros((classes, most, width))
        left = np.empty_like(x)
        for label in np.flatnonzero(counts):
            rows = labels == label
            means[label] = x[rows].mean(0)
            directions, left[rows] = _main_directions((x[rows] - means[label]) / unit, most)
            own[label, : len(directions)] = directions
        shared, left = _main_directions(left, _SHARED_DIRECTIONS)
        means += blur(x, counts)
        return cls(
            counts=counts,
            means=means.astype(np.float32),
            accuracy=_UNKNOWN,
            knee=knee.astype(np.float32),
            is_flag=is_flag,
            gaps=is_gap.mean(0, np.float32),
            own=(own * unit).astype(np.float32),
            shared=(shared * unit).astype(np.float32),
            rest=(left.std(0) * unit).astype(np.float32),
        )

    def sample(self, rng: np.random.Generator, labels: np.ndarray) -> np.ndarray:
        shape = len(labels), self.means.shape[1]
        noise = rng.normal(size=shape) * self.rest
        noise += rng.normal(size=(len(labels), len(self.shared))) @ self.shared
        for directions in self.own.swapaxes(0, 1):
            noise += rng.normal(size=(len(labels), 1)) * directions[labels]
        # Noise on a flag would only pull its rate toward one half.
        x = self.means[labels] + noise * ~self.is_flag
        bent = self.knee > 0
        x[:, bent] = np.sinh(x[:, bent]) * self.knee[bent]
        x = np.where(self.is_flag, rng.random(shape) < x, x)
        return np.where(rng.random(shape) < self.gaps, np.nan, x).astype(np.float32)


@dataclass(frozen=True)
class WordRates(Summaries):
    """For word counts. `means` says how often each word occurs in an example of the class."""

    @classmethod
    def fit(cls, x: Matrix, labels: np.ndarray, classes: int) -> Self:
        words = sparse.csr_array(x, dtype=np.float32, copy=True)
        words.data = np.maximum(np.nan_to_num(words.data), 0)
        members = sparse.csr_array(
            (np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))),
            shape=(classes, len(labels)),
        )
        counts = np.bincount(labels, minlength=classes)
        means = (members @ words).toarray() / np.maximum(counts, 1)[:, None]
        # A word that few examples have would point to those examples.
        means[:, (words > 0).sum(0) < FEWEST_EXAMPLES] = 0
        is_small = counts < FEWEST_EXAMPLES
        means[is_small] = (means[is_small] + counts @ means / counts.sum()) / 2
        return cls(counts, means.astype(np.float32), _UNKNOWN)

    def sample(self, rng: np.random.Generator, labels: np.ndarray) -> sparse.csr_array:
        rows = [sparse.csr_array(rng.poisson(self.means[label])[None]) for label in labels]
        return sparse.csr_array(sparse.vstack(rows), dtype=np.float32)


def from_arrays(arrays: dict[str, np.ndarray]) -> Summaries:
    return Gaussians(**arrays) if "own" in arrays else WordRates(**arrays)


def _main_directions(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The principal directions, each scaled by its deviation, and what they leave unexplained."""
    from sklearn.utils.extmath import randomized_svd

    count = min(most, len(centred) // FEWEST_EXAMPLES, centred.shape[1])
    if not count:
        return centred[:0], centred
    scores, sizes, directions = randomized_svd(centred, count, n_iter=2, random_state=0)
    directions = sizes[:, None] * directions
    return directions / np.sqrt(len(centred)), centred - scores @ directions


def blur(x: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Noise that hides the examples behind the means of small classes. The data is its seed."""
    rng = np.random.default_rng(int(files.digest([np.ascontiguousarray(x)]), 16))
    is_small = (counts > 0) & (counts < FEWEST_EXAMPLES)
    return 0.5 * rng.normal(size=(len(counts), x.shape[1])) * is_small[:, None] * x.std(0)
