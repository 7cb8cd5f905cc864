"""`--missing`: cells that a file fills with a code, such as -999, where it has no value."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.errors import ArtnError


def with_gaps(collection: Collection, codes: Sequence[str]) -> Collection:
    """Empties those cells. The labels must have been taken out, since a class may be so named."""
    if not codes:
        return collection
    content = collection.content
    if collection.kind == "table":
        columns = tuple(emptied(column, codes) for column in content.columns)
        return collection.with_table(replace(content, columns=columns))
    if not isinstance(content, np.ndarray) or content.ndim > 3:
        if collection.reading.regression:  # The codes were for its labels.
            return collection
        raise ArtnError(f"{collection.path} is not a table or a signal. Remove --missing.")
    return replace(collection, content=with_nan(content, codes))


def emptied(column: Cells, codes: Sequence[str]) -> Cells:
    if not cells.is_text(column):
        return pa.chunked_array([with_nan(np.asarray(column), codes)])
    words, numbers = set(map(fold, codes)), _numbers(codes)
    found = [x for x in pc.unique(column).to_pylist() if fold(x) in words or _number(x) in numbers]
    return pc.if_else(pc.is_in(column, pa.array(found, column.type)), "", column)


def with_nan(x: np.ndarray, codes: Sequence[str]) -> np.ndarray:
    # In the values' own precision, or -99.9 would not equal itself.
    is_code = np.isin(x, np.array(_numbers(codes), x.dtype if x.dtype.kind == "f" else float))
    return np.where(is_code, np.nan, x) if is_code.any() else x


def _numbers(codes: Sequence[str]) -> list[float]:
    return [x for x in map(_number, codes) if x is not None]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
