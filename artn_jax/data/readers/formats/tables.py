"""A table in memory, whichever format it came from, and the limits on its size."""

import enum
import functools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.names import fold
from artn_jax.errors import ArtnError, some_of

MAX_COLUMNS = 100_000
MAX_VALUES = 500_000_000  # Rows times columns, at four bytes each.
LARGEST = 1e30  # Sums of such values still fit in 32 bits.


class Declared(enum.Enum):
    """What a file itself says that a column holds."""

    NUMBERS = enum.auto()
    STRINGS = enum.auto()
    DATES = enum.auto()
    CATEGORIES = enum.auto()
    NOMINAL = enum.auto()  # Categories from a list. Each counts as it is spelled, even `none`.


@dataclass(frozen=True, eq=False)
class Table:
    """Each column holds numbers, or trimmed text with "" for a gap."""

    path: Path
    names: tuple[str, ...]  # "" for a column that has none, such as a data frame's index.
    columns: tuple[Cells, ...]
    lines: np.ndarray | None = None  # The line of each row, for messages.
    separator: str = ","  # It hints at the decimal mark. A workbook has none.
    decimal: str | None = None  # The mark of the columns that were read straight into numbers.
    preferred_decimal: str | None = None  # The user's, for the cells that could have either.
    first_row: tuple[str, ...] = ()  # As it was typed, if the file seems to have no header.
    declared: Mapping[str, Declared] = field(
        default_factory=dict
    )  # By folded name, as is the next.
    value_names: Mapping[str, Sequence[str]] = field(
        default_factory=dict
    )  # What 0, 1, 2 stand for.
    pictures: Mapping[str, Cells] = field(default_factory=dict)  # Columns of image files' contents.
    weights: np.ndarray | None = None  # How much each row counts.
    sheet: str | None = None  # Of a workbook.
    last_is_label: bool = False  # By the format's custom, unless something else speaks against it.
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_size(self.path, len(self), len(self.names))
        counts = Counter(map(fold, self.names))
        if twice := [name for name, count in counts.items() if name and count > 1]:
            raise ArtnError(f"{self.path} has two columns named {some_of(twice)}. Rename one.")

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._places

    def __getitem__(self, name: str) -> Cells:
        """A column, by a name in any letter case."""
        return self.columns[self._places[fold(name)]]

    def items(self) -> Iterator[tuple[str, Cells]]:
        return zip(self.names, self.columns, strict=True)

    def text(self, name: str) -> list[str] | None:
        return as_text(self[name]).to_pylist() if name in self else None

    def is_nominal(self, name: str) -> bool:
        return self.declared.get(fold(name)) == Declared.NOMINAL

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        if self.lines is None:
            return f"{self.path}, row {row + 1} of the data"
        return f"{self.path}, line {self.lines[row]}"

    def select(self, keep: np.ndarray) -> "Table":
        """The rows that a mask keeps."""
        mask = pa.array(keep)
        return replace(
            self,
            columns=tuple(column.filter(mask) for column in self.columns),
            pictures={name: column.filter(mask) for name, column in self.pictures.items()},
            lines=None if self.lines is None else self.lines[keep],
            weights=None if self.weights is None else self.weights[keep],
        )

    def without(self, names: Collection[str]) -> "Table":
        """The other columns."""
        if not names:
            return self
        kept = [place for place, name in enumerate(self.names) if name not in names]
        if not kept:
            raise ArtnError(f"{self.path} has only {some_of(list(names))}. Add the features.")
        return replace(
            self,
            names=tuple(self.names[place] for place in kept),
            columns=tuple(self.columns[place] for place in kept),
            first_row=self.first_row and tuple(self.first_row[place] for place in kept),
        )

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def empty_rows(self) -> np.ndarray:
        empty = np.ones(len(self), bool)
        for column in self.columns:
            if not empty.any():
                break
            blank = pc.equal(column, "") if cells.is_text(column) else cells.are_missing(column)
            empty &= np.asarray(blank)
        return empty

    @functools.cached_property
    def _places(self) -> dict[str, int]:
        return {fold(name): place for place, name in reversed(list(enumerate(self.names)))}


def check_size(path: object, rows: int, columns: int, stored: int | None = None) -> None:
    """`stored` is the number of values of a sparse matrix."""
    if columns > MAX_COLUMNS or (rows * columns if stored is None else stored) > MAX_VALUES:
        raise ArtnError(
            f"{path} has {rows:,} rows of {columns:,} columns. The limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_VALUES:,} values. Reduce the columns, or split the rows."
        )
    if not rows or not columns:
        raise ArtnError(f"{path} is empty. It needs at least one row and one column of features.")


def as_text(column: Cells) -> Cells:
    if cells.is_text(column):
        return column
    distinct = pc.unique(column)
    if pa.types.is_floating(column.type):
        spelled = pa.array([str(x) if x == x else "" for x in np.asarray(distinct)], pa.string())
    else:
        spelled = pc.fill_null(distinct.cast(pa.string()), "")
    return spelled.take(pc.index_in(column, distinct))


def trimmed(column: Cells) -> Cells:
    """Without the spaces around each cell, or the NULs that fixed-width exports pad with."""
    return pc.utf8_trim_whitespace(pc.utf8_trim(pc.fill_null(column, ""), "\0"))


def whole_characters(text: str) -> str:
    """Text that was cut in the middle of an emoji, with the replacement character for that half."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def from_frame(path: Path, frame: pd.DataFrame) -> Table:
    """Lists of numbers and nested records become several columns. The index is not read."""
    named = [
        pair for name, series in frame.items() for pair in _flat(path, str(name), _arrow(series))
    ]
    declared = {str(name) for name, kind in frame.dtypes.items() if kind == "category"}
    names, columns = tuple(name.strip() for name, _ in named), tuple(c for _, c in named)
    return Table(
        path, names, columns, declared=dict.fromkeys(map(fold, declared), Declared.CATEGORIES)
    )


def _arrow(series: pd.Series) -> Cells:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # Mixed, or cut, values.
        return _spelled(series.astype(object).where(series.notna(), None))


def _flat(path: Path, name: str, column: Cells) -> Iterator[tuple[str, Cells]]:
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType) and pa.types.is_nested(kind.storage_type):
        yield from _flat(path, name, column.cast(kind.storage_type))  # Such as a tensor.
    elif pa.types.is_dictionary(kind):
        yield from _flat(path, name, column.cast(kind.value_type))
    elif pa.types.is_struct(kind):
        for part in kind:
            yield from _flat(path, f"{name}.{part.name}", pc.struct_field(column, [part.name]))
    elif _holds_lists_of_numbers(kind):
        yield from _spread(path, name, column)
    elif pa.types.is_decimal(kind) or pa.types.is_float16(kind):
        yield name, column.cast(pa.float64())
    elif pa.types.is_duration(kind):
        yield name, pa.array(np.asarray(column) / np.timedelta64(1, "s"))
    elif _holds_numbers(kind):
        yield name, column
    elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
        yield name, trimmed(column.cast(pa.string()))
    else:
        yield name, _spelled(column.to_pylist())


def _spread(path: Path, name: str, lists: Cells) -> Iterator[tuple[str, Cells]]:
    """A column for each place of a list, such as an embedding, or of lists within lists."""
    is_given = np.asarray(pc.fill_null(pc.list_value_length(lists), 0)) > 0
    flat, width = lists.filter(pa.array(is_given)), 1
    while not _holds_numbers(flat.type):
        lengths = pc.unique(pc.list_value_length(flat)).to_pylist()
        if len(lengths) != 1 or not lengths[0]:
            yield name, _spelled(lists.to_pylist())
            return
        flat, width = pc.list_flatten(flat), width * lengths[0]
    check_size(path, len(lists), width)
    values = np.full((width, len(lists)), np.nan, np.float32)
    values[:, is_given] = np.asarray(flat).reshape(-1, width).T
    digits = len(str(width - 1))  # So that the order of the names is that of the list.
    for place, column in enumerate(values):
        yield f"{name}[{place:0{digits}}]", pa.array(column)


def _holds_lists_of_numbers(kind: pa.DataType) -> bool:
    if not hasattr(kind, "value_field"):
        return False
    return _holds_numbers(kind.value_type) or _holds_lists_of_numbers(kind.value_type)


def _holds_numbers(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _spelled(values: Sequence[Any]) -> Cells:
    texts = [x.decode(errors="backslashreplace") if isinstance(x, bytes) else x for x in values]
    return trimmed(
        pa.array(["" if x is None else whole_characters(str(x)) for x in texts], pa.string())
    )
