"""The random sample that measures a model: how it is drawn, and what it says of the whole.

Only the rows on which two models differ can tell which is better. If those are few, they form a
stratum of their own, which is drawn more often. An example's *share* is the part of the target that
its stratum makes up. The smaller stratum is always well under half, so the share also names it.
"""

import functools
from collections.abc import Iterator

import numpy as np
from scipy.stats import binom

from artn_jax.inference.scoring import exact_interval

_SEED = 1_618  # Not 0, from which the samples that training uses are drawn.
# More would widen the interval of the accuracy by over a quarter.
_OVERSAMPLING, _MOST_DIFFERING = 5, 0.4
_GRID = np.linspace(0, 1, 401)

Stratum = tuple[float, int, int]  # Its share, and the hits and the examples drawn from it.


def draw(differs: np.ndarray) -> Iterator[tuple[int, float]]:
    """Every row with its share, in an order of which any first part is a stratified sample."""
    order = np.random.default_rng(_SEED).permutation(len(differs))
    share = round(float(differs.mean()), 4)
    if not 0 < share < _MOST_DIFFERING:
        return ((int(row), 1.0) for row in order)
    part, is_first = min(_OVERSAMPLING * share, _MOST_DIFFERING), differs[order]
    turns = np.where(
        is_first, (np.cumsum(is_first) - 0.5) / part, (np.cumsum(~is_first) - 0.5) / (1 - part)
    )
    rows = order[np.argsort(turns, kind="stable")]
    return ((int(row), share if differs[row] else round(1 - share, 4)) for row in rows)


def weights(shares: np.ndarray) -> np.ndarray:
    """How much of the target each example stands for. They add up to 1."""
    _, strata, sizes = np.unique(shares, return_inverse=True, return_counts=True)
    found = shares / sizes[strata]
    return np.asarray(found / found.sum())


def strata_of(is_right: np.ndarray, shares: np.ndarray) -> tuple[Stratum, ...]:
    return tuple(
        (share, int(is_right[shares == share].sum()), int(np.sum(shares == share)))
        for share in np.unique(shares).tolist()
    )


@functools.lru_cache(maxsize=4096)
def interval(strata: tuple[Stratum, ...], level: float) -> tuple[float, float]:
    """An exact interval of the accuracy: Clopper and Pearson's, extended to two strata."""
    if len(strata) == 1:  # Nothing is known of a stratum that has no label yet.
        share, hits, examples = strata[0]
        low, high = exact_interval(hits, examples, level)
        return share * low, share * high + 1 - share
    misses = tuple((share, examples - hits, examples) for share, hits, examples in strata)
    tail = (1 - level) / 2
    return _lowest(strata, tail), 1 - _lowest(misses, tail)


def _lowest(strata: tuple[Stratum, ...], tail: float) -> float:
    """The least accuracy at which some pair of the strata's own could give so high an estimate."""
    estimates = np.add.outer(*(share * np.arange(n + 1) / n for share, _, n in strata))
    as_high = estimates >= sum(share * hits / n for share, hits, n in strata) - 1e-9
    first, second = (binom.pmf(np.arange(n + 1), n, _GRID[:, None]) for _, _, n in strata)
    accuracies = np.add.outer(*(share * _GRID for share, _, _ in strata))
    least = accuracies[first @ as_high @ second.T > tail].min()
    return max(float(least - _GRID[1]), 0.0)  # The truth may lie between two points of the grid.
