"""What a model remembers of the data that it was adapted to, to compare new batches with.

It holds histograms and averages, and never a row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_EDGES = 19
_FEWEST_IN_A_BIN = 5


@dataclass(frozen=True)
class Histogram:
    """Of values without gaps. Those that equal an edge have a bin of their own."""

    edges: tuple[float, ...]
    shares: tuple[float, ...]  # Below the first edge, at it, between it and the next, and so on.
    count: int

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        if not len(values):
            return cls((), (0.0,), 0)
        bins = int(np.clip(len(values) // _FEWEST_IN_A_BIN, 2, _MOST_EDGES + 1))
        edges = np.quantile(values.astype(float), np.arange(1, bins) / bins)
        # Rounded, so that an edge is no example's own value unless many share it.
        scale = np.maximum(np.minimum(np.abs(edges), np.ptp(edges) or np.inf), 1e-30)
        places = (2 - np.floor(np.log10(scale))).astype(int)
        rounded = tuple(sorted(set(map(round, edges.tolist(), places.tolist()))))
        shares = cls(rounded, (), 0).shares_of(values)
        return cls(rounded, tuple(shares.round(4).tolist()), len(values))

    def shares_of(self, values: np.ndarray) -> np.ndarray:
        edges, values = np.array(self.edges, np.float32), values.astype(np.float32)
        bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
        return np.bincount(bins, minlength=2 * len(edges) + 1) / max(len(values), 1)

    def distance(self, values: np.ndarray) -> float:
        """Kolmogorov and Smirnov's: the largest gap between the two cumulative shares."""
        if not self.count or not len(values):
            return 0.0
        return float(np.abs(np.cumsum(self.shares_of(values) - self.shares)).max())

    @property
    def median(self) -> float:
        place = int(np.searchsorted(np.cumsum(self.shares), 0.5 - 1e-3))
        return self.edges[min(place // 2, len(self.edges) - 1)]


@dataclass(frozen=True)
class ColumnProfile:
    """One of the user's own columns, or a signal's channel."""

    name: str
    importance: float  # Its part in the model's answers. Those of all columns add up to 1.
    gaps: float  # The share of cells that are empty, or of no category that the model knows.
    values: Histogram | None = None  # For numbers.
    sizes: Histogram | None = None  # Of the logarithms of those that are not 0, which a unit moves.
    categories: tuple[float, ...] = ()  # Their shares, in the model's order.


@dataclass(frozen=True)
class Profile:
    examples: int
    columns: tuple[ColumnProfile, ...]
    answers: ColumnProfile  # The model's own: classes, or numbers.
    # Where the inputs are more than columns: the moments of their features.
    means: tuple[float, ...] = ()
    variance: float = 0.0  # The sum over the features.
