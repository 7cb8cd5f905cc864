"""Whether a matrix holds measurements, word counts or another network's features.

Only the values decide, so a data frame and the same numbers as an array are treated alike.
"""

import numpy as np

from artn_jax.data.rows import Inputs, SparseRows, blocks, most_rows, sample_rows, take

_VOCABULARY = 500  # The fewest columns of a bag of words.
_WIDE = 256  # The fewest of a network's features.
_SPREAD = 6  # How many times wider than its narrow ones a network's wide features are, at most.


def find_vector_kind(x: Inputs, numeric: np.ndarray) -> tuple[str, np.ndarray]:
    """The kind, and which columns are numbers. `numeric` is False for those known to be marks."""
    if numeric.sum() < _WIDE:
        return "measurements", numeric
    sample = take(x, sample_rows(len(x), min(2000, 10_000_000 // x.shape[1])))
    if (marks := _one_hot_columns(sample)).any():
        return "measurements", numeric & ~marks
    if isinstance(x, SparseRows):
        is_plain = bool(np.all(x.matrix.data >= 0))
    else:
        is_plain = all(np.all(block >= 0) for block in blocks(x))
    numbers = sample[:, numeric]
    if is_plain and numeric.sum() >= _VOCABULARY and np.count_nonzero(numbers) < 0.1 * numbers.size:
        return "counts", numeric
    if isinstance(x, SparseRows) or numeric.all() and _share_one_scale(sample):
        return "embeddings", numeric
    return "measurements", numeric


def are_whole_numbers(x: Inputs) -> bool:
    """Whether it is whole numbers, few of them 0, as an instrument reads and no network gives."""
    some = take(x, sample_rows(len(x), min(200, most_rows(x))))
    return bool(np.mean(some != 0) > 0.5 and not np.nan_to_num(some % 1).any())


def _one_hot_columns(x: np.ndarray) -> np.ndarray:
    """The columns of zeros and ones, if they are groups that each have one 1 in every row."""
    binary = np.all((x == 0) | (x == 1), axis=0)
    rows, places = np.nonzero(x[:, binary])
    counts = np.bincount(rows, minlength=len(x))
    if binary.mean() < 0.5 or len(x) < 10 or not counts[0] or np.ptp(counts):
        return np.zeros_like(binary)
    by_row = places.reshape(len(x), -1)
    return np.asarray(binary & np.all(by_row.max(0)[:-1] < by_row.min(0)[1:]))


def _share_one_scale(x: np.ndarray) -> bool:
    """A network's features have no units, and no gaps but for a rare missing row."""
    gaps = np.isnan(x)
    whole = x[~gaps.any(1)]
    if gaps.all(1).sum() + len(whole) < len(x) or len(whole) < 2:
        return False
    deviations = whole.std(0, np.float64)
    deviations = deviations[deviations > 0]
    if not len(deviations):
        return False
    narrow, wide = np.percentile(deviations, [10, 99])
    return bool(wide <= _SPREAD * narrow)
