"""Reads svmlight files, and settles whether their columns count from 0 or from 1."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from artn_jax.data.readers.formats import cells, text_files
from artn_jax.data.readers.formats.names import Labels
from artn_jax.data.readers.formats.tables import check_size
from artn_jax.errors import ArtnError

_PAIR = r"(?i)^\d{1,18}:[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)$"


def is_svmlight(path: Path, encoding: str | None) -> bool:
    if "svm" in text_files.format_suffix(path):
        return True
    with text_files.open_text(path, encoding) as file:
        lines = file.read(10_000).splitlines()
    words = [word for line in lines for word in line.partition("#")[0].split()]
    return bool(3 * cells.matching(pa.array(words, pa.string()), _PAIR).sum() > len(words))


def read_svmlight(path: Path, encoding: str | None) -> tuple[sparse.csr_array, Labels]:
    """Lines of `label index:value ...`. Column k of the matrix is the file's index k.

    scikit-learn's reader is not used: it needs sorted indices, and a number for every label.
    """
    labels: list[str | None] = []
    numbers, bodies = [], []
    with text_files.open_text(path, encoding) as file:
        for number, line in enumerate(file, start=1):
            if not (words := line.partition("#")[0].split(maxsplit=1)):
                continue
            labels.append(None if ":" in words[0] else words.pop(0))
            numbers.append(number)
            bodies.append(" ".join(words))
    by_line = pc.ascii_split_whitespace(pa.array(bodies, pa.large_string()))
    pairs, rows = pc.list_flatten(by_line), np.asarray(pc.list_parent_indices(by_line))
    used = np.asarray(pc.not_equal(pairs, "")) & ~np.asarray(pc.starts_with(pairs, "qid:"))
    pairs, rows = pairs.filter(pa.array(used)), rows[used]
    if (wrong := ~cells.matching(pairs, _PAIR)).any():
        place = int(wrong.argmax())
        raise ArtnError(
            f"{path}, line {numbers[rows[place]]}: {pairs[place].as_py()[:40]!r} is not "
            "index:value. Correct the line, or name the file .csv if it is a table."
        )
    halves = pc.split_pattern(pairs, ":")
    columns = np.asarray(pc.list_element(halves, 0).cast(pa.int64()))
    values = np.asarray(pc.list_element(halves, 1).cast(pa.float64()))
    width = int(columns.max(initial=0)) + 1
    check_size(path, len(labels), max(width - 1, 1), len(values))
    return sparse.csr_array((values, (rows, columns)), shape=(len(labels), width)), labels


def first_indices(source: sparse.csr_array, target: sparse.csr_array) -> tuple[int, int]:
    """Whether each of two svmlight files counts from 0 or from 1.

    A rare column may be absent by chance, so files count alike unless both ends say otherwise.
    """
    shares = _share(source, 0), _share(target, 0)
    if not any(shares):
        return 1, 1
    longer = target.shape[1] - source.shape[1]
    if not shares[1] and longer == 1 and shares[0] * target.shape[0] >= 5:
        return 0, 1
    if not shares[0] and longer == -1 and shares[1] * source.shape[0] >= 5:
        return 1, 0
    return 0, 0


def first_index(matrix: sparse.csr_array, width: int, expected: int | None) -> int:
    """Where a file counts from, if it should have `width` columns. `expected` is how others did."""
    if expected is None:
        return 0 if _share(matrix, 0) else 1
    ends = [(_share(matrix, first), _share(matrix, first + width - 1)) for first in (0, 1)]
    # It counts the other way if it fills the column that only that way has, and not the other one.
    if expected == 0 and not ends[0][0] and min(ends[1]) >= 0.5 and matrix.shape[1] == width + 1:
        return 1
    if expected == 1 and not ends[1][1] and ends[0][0] >= 0.5:
        return 0
    return expected


def aligned(matrix: sparse.csr_array, first: int, width: int) -> sparse.csr_array:
    """Exactly `width` columns, from the file's index `first` on. The file leaves out zeros."""
    matrix = matrix[:, first : first + width]
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))


def _share(matrix: sparse.csr_array, column: int) -> float:
    """The share of the rows that name a column."""
    return float(np.count_nonzero(matrix.indices == column) / matrix.shape[0])
