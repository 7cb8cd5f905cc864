"""Wild values, which would swamp a column's mean and deviation, and numbers that mark a gap."""

import numpy as np

from artn_jax.data.rows import sample_rows

_MOST_VALUES = 5_000_000
_TAIL = 0.05  # Of a column's values at each end, which may be wild. The rest are its bulk.
_REACH = 4  # Widths of the bulk. For normal values, the fence is then 15 deviations out.
_FEWEST_LEVELS = 5  # With fewer distinct values, a column's ends are just two of its levels.

Range = tuple[np.ndarray, np.ndarray]  # The lowest and highest value of each column.


def bulk(x: np.ndarray) -> Range:
    """Each column's range without its tails. It is NaN for a column without values."""
    values = np.sort(x[sample_rows(len(x), max(_MOST_VALUES // x.shape[1], 100))], axis=0)
    counts, columns = (~np.isnan(values)).sum(0), np.arange(x.shape[1])
    cut = np.ceil(_TAIL * counts).astype(int) * (counts >= 10)
    return values[cut, columns].astype(float), values[counts - 1 - cut, columns].astype(float)


def fences(x: np.ndarray, reach: float = _REACH) -> Range:
    """The limits beyond which a value is wild. A column whose bulk is one value has none."""
    low, high = bulk(x)
    width = np.where(high > low, reach * (high - low), np.inf)
    return np.nan_to_num(low) - width, np.nan_to_num(high) + width


def outside(x: np.ndarray, limits: Range) -> np.ndarray:
    return np.asarray((x < limits[0]) | (x > limits[1]))


def without_wild_values(x: np.ndarray) -> np.ndarray:
    """The values, with NaN for the wild ones."""
    wild = outside(x, fences(x))
    return np.where(wild, np.nan, x) if wild.any() else x


def gap_codes(x: np.ndarray) -> np.ndarray:
    """Each column's likely code for a gap, such as -999, or NaN if it has none.

    A code is a repeated value at one end that lies far from all others. One that is written in
    nines need only be farther from them than they are from each other.
    """
    values = np.sort(x[sample_rows(len(x), max(_MOST_VALUES // x.shape[1], 100))], axis=0)
    codes = np.full(x.shape[1], np.nan)
    for place, column in enumerate(values.T):
        levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(levels) > _FEWEST_LEVELS:
            for end, others in ((0, levels[1:]), (-1, levels[:-1])):
                reach = _REACH if f"{levels[end]:g}".strip("-9.") else 1
                if counts[end] > 1 and np.abs(others - levels[end]).min() > reach * np.ptp(others):
                    codes[place] = levels[end]
    return codes


def cleaned(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two domains in which no few cells can move a column's moments.

    A code that only the target has becomes a gap, and so does a value that is wild for both domains
    and occurs in one. Where both have wild values, those may mark a rare class, and are clipped.
    """
    codes = gap_codes(target)
    is_new = ~np.any(source == codes, axis=0)
    if (is_gap := (target == codes) & is_new).any():
        target = np.where(is_gap, np.nan, target)
    ours, theirs = fences(source), fences(target)
    limits = np.minimum(ours[0], theirs[0]), np.maximum(ours[1], theirs[1])
    wild = [outside(x, limits) for x in (source, target)]
    in_both = wild[0].any(0) & wild[1].any(0)

    def tamed(x: np.ndarray, is_wild: np.ndarray) -> np.ndarray:
        if not is_wild.any():
            return x
        clipped = np.clip(x, *fences(x, reach=1)).astype(x.dtype)
        return np.where(is_wild, np.where(in_both, clipped, np.nan), x)

    return tamed(source, wild[0]), tamed(target, wild[1])
