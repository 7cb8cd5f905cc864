"""Reads a sheet of an Excel workbook. Formulas give the values that were saved with them."""

import contextlib
import datetime
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from artn_jax.data.readers.formats import cells, delimited
from artn_jax.data.readers.formats.names import LABEL_NAMES, fold
from artn_jax.data.readers.formats.tables import Table, check_size
from artn_jax.errors import ArtnError, first_line, raise_unless_damage, some_of

SUFFIXES = (".xlsx", ".xlsm")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")

_Rows = list[list[Any]]  # Each ends at its last value, and has None for an empty cell.
_Box = tuple[int, int, int, int]  # The first column and row, and the last, counted from 1.


def read_workbook(path: Path, wanted: str | None) -> Table:
    """The `wanted` sheet, or else the first visible one that holds a table."""
    with _opened(path) as book:
        names = [sheet.title for sheet in book.worksheets]
        sheet, rows = _choose_sheet(path, book.worksheets, wanted)
        merged = _merged_boxes(sheet)
    name, width = sheet.title, max(map(len, rows), default=1)
    check_size(path, len(rows), width)
    values = np.full((len(rows), width), None, object)
    for place, row in enumerate(rows):
        values[place, : len(row)] = row
    _unmerge(values, merged)
    texts = (["" if cell is None else str(cell) for cell in row] for row in values)
    table = _with_typed_fractions(delimited.from_rows(path, enumerate(texts, start=1)), values)
    note = f"{path}: the sheet '{name}' is read"
    if others := [other for other in names if other != name]:
        note += f", and not {some_of(others)}. --sheet names another"
    return replace(table, sheet=name).noting(f"{note}.")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # Of styles.
            yield openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    except ArtnError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own kinds.
        raise_unless_damage(error)
        raise ArtnError(
            f"{path} is damaged or has a password ({first_line(error)}). Save it again as .xlsx."
        ) from None


def _choose_sheet(path: Path, sheets: list[Any], wanted: str | None) -> tuple[Any, _Rows]:
    if wanted is not None and len(sheets) > 1:
        for sheet in sheets:
            if fold(sheet.title) == fold(wanted):
                return sheet, _read_rows(sheet)
        raise no_such_sheet(path, wanted, [sheet.title for sheet in sheets])
    passed = []
    for sheet in [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets:
        rows = _read_rows(sheet)
        if _holds_table(rows):
            return sheet, rows
        passed.append((sheet, rows))
    return max(passed, key=lambda pair: sum(map(_filled, pair[1])))


def no_such_sheet(path: Path, wanted: str, names: list[str]) -> ArtnError:
    return ArtnError(
        f"{path} has no sheet '{wanted}'. It has {some_of(names)}. Correct --sheet, or give one "
        "name for each workbook, as in --sheet train,test."
    )


def _read_rows(sheet: Any) -> _Rows:
    sheet.reset_dimensions()  # Some programs declare a wrong size.
    rows = []
    for stored in sheet.iter_rows():
        row = [_value(cell) for cell in stored]
        while row and row[-1] is None:
            row.pop()
        rows.append(row)
    while rows and not rows[-1]:
        rows.pop()
    return rows


def _value(cell: Any) -> Any:
    """Durations become seconds. A time that shows hours may be one of day, so it stays text."""
    value = cell.value
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    elif isinstance(value, datetime.time) and "h" not in cell.number_format.lower():
        value = 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if value == "" else value


def _filled(row: list[Any]) -> int:
    return len(row) - row.count(None)


def _holds_table(rows: _Rows) -> bool:
    """Whether several rows fill several cells, and not as the details on a cover sheet do.

    Those are a name and a value in each row, and no value recurs or is a number throughout.
    """
    full = [[cell for cell in row if cell is not None] for row in rows[:300] if _filled(row) > 1]
    if full and any(fold(str(cell)) in LABEL_NAMES for cell in full[0][1:]):
        return sum(map(bool, rows)) > 1
    if len(full) < 2 or len(full) < 3 and len(full[0]) < 3:
        return False
    if len(full) > 20 or Counter(map(len, full)).most_common(1)[0][0] > 2:
        return True
    for column in list(zip(*full[1:], strict=False))[:2]:
        if len(set(column)) < len(column) or not any(isinstance(x, str) for x in column):
            return True
    return False


def _merged_boxes(sheet: Any) -> list[_Box]:
    """openpyxl lists them only for a workbook that it holds whole, at many times the memory."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as source:
        return [range_boundaries(found.decode()) for found in _MERGED.findall(source.read())]


def _unmerge(values: np.ndarray, boxes: list[_Box]) -> None:
    """Gives a merged cell's value to the cells that it covers, and joins a header of several rows.

    A merged cell with nothing beside it is a title or a remark, and stays one cell.
    """
    height, width = values.shape
    filled = np.not_equal(values, np.array(None)).sum(1)
    boxes = [box for box in boxes if box[0] <= width and box[1] <= height]
    boxes = [box for box in boxes if filled[box[1] - 1] > 1 or box[0] == box[2]]
    if not boxes:
        return
    row = int(np.argmax(filled > 1))
    while row < height - 2 and _continues_header(values, row, boxes):
        for left, top, right, _ in boxes:
            if top - 1 == row:
                values[row, left - 1 : right] = values[row, left - 1]
        _join_headers(values[row], values[row + 1])
        row += 1
    for left, top, right, bottom in boxes:
        # A cell may be merged only to widen it, and then it covers columns without a name.
        columns = [at for at in range(left, min(right, width)) if values[row, at] is not None]
        if top - 1 > row:
            values[top - 1 : bottom, [left - 1, *columns]] = values[top - 1, left - 1]


def _continues_header(values: np.ndarray, row: int, boxes: list[_Box]) -> bool:
    """Whether the next row has names too: a cell reaches into it, or it divides merged cells."""
    if any(top - 1 <= row < bottom - 1 for _, top, _, bottom in boxes):
        return True
    lower = values[row + 1]
    is_under = np.zeros(len(lower), bool)
    for left, top, right, _ in boxes:
        is_under[left - 1 : right] |= top - 1 == row and right > left
    if not is_under.any() or any(name is None for name in lower[is_under]):
        return False
    are_words = all(isinstance(name, str) for name in lower[is_under])
    return are_words or all(name is None for name in lower[~is_under])


def _join_headers(upper: np.ndarray, lower: np.ndarray) -> None:
    """A column keeps its own name, and takes its group's too if another has the same."""
    counts = Counter(fold(str(name)) for name in lower)
    for place, (group, name) in enumerate(zip(upper, lower.copy(), strict=True)):
        if name is None:
            lower[place] = group
        elif counts[fold(str(name))] > 1 and group not in (None, name):
            lower[place] = f"{group} {name}"
    upper[:] = None


def _with_typed_fractions(table: Table, values: np.ndarray) -> Table:
    """A workbook's own numbers say nothing about the marks in cells that it holds as text."""
    body, columns = values[np.asarray(table.lines) - 1], list(table.columns)
    for place, column in enumerate(columns[: body.shape[1]]):
        gaps = cells.are_missing(column)
        types = set(map(type, body[~gaps, place]))
        if float in types and types <= {int, float}:
            columns[place] = pa.array(np.where(gaps, np.nan, body[:, place]).astype(np.float64))
    return replace(table, columns=tuple(columns), separator="")
