"""Reads CSV and its relatives, as spreadsheets and programs save them.

pyarrow reads a large, regular file. Any other goes through the `csv` module, which knows the line
of each record. Both give the same table.
"""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from artn_jax.data.readers.formats import cells, text_files
from artn_jax.data.readers.formats.layout import Layout, Row, find_layout, find_separator
from artn_jax.data.readers.formats.names import LABEL_NAMES, fold
from artn_jax.data.readers.formats.offsets import large_offsets
from artn_jax.data.readers.formats.tables import Table, as_text, check_size, trimmed
from artn_jax.errors import ArtnError

LARGE = 1_000_000  # Characters.
_SAMPLE_ROWS = 300
_CELLS_AT_ONCE = 500_000
_TOTALS = r"(?i)^(grand )?totals?:?$"

csv.field_size_limit(2**31 - 1)  # A cell may hold a whole document.


def read_csv(path: Path, encoding: str | None, precise: bool = False) -> Table:
    """`precise` keeps 64 bits of each fraction in a large file, as times need."""
    with text_files.open_text(path, encoding) as file:
        head = file.readlines(LARGE)
        head += itertools.islice(file, max(10 - len(head), 0))
        if head and head[0].count("\0") > len(head[0]) / 4:  # UTF-16 may be valid UTF-8.
            raise text_files.not_text(path, encoding)
        is_large = bool(more := file.readline())
        separator = find_separator(head[:_SAMPLE_ROWS])
        rows = _records(path, itertools.chain(head, [more] if more else [], file), separator)
        sample, layout = _sample(path, rows)
        table = None
        if is_large and layout.width > 1 and text_files.is_utf8(encoding):
            table = _read_regular(path, separator, layout, sample, precise)
        if table is None:
            table = build(path, itertools.chain(sample, rows), layout)
    table = _finished(replace(table, separator=separator), layout, sample)
    return replace(table, columns=tuple(map(_as_whole_numbers, table.columns)))


def read_csv_parts(path: Path, encoding: str | None, size: int) -> Iterator[Table]:
    """The table of `read_csv`, in parts of about `size` characters."""
    with text_files.open_text(path, encoding) as file:
        lines, before = _whole_records(file, max(size, LARGE)), 0
        separator = find_separator(lines[:_SAMPLE_ROWS])
        sample, layout = _sample(path, _records(path, lines, separator))
        while lines:
            following = _whole_records(file, size)
            if not any(map(str.strip, following)):
                lines, following = lines + following, _whole_records(file, size)
            body = lines[0 if before else layout.skipped_lines :]
            content = pa.BufferReader("".join(body).encode())
            table = _read_regular(path, separator, layout, sample, False, content)
            if table is not None and len(table) == len(body) and layout.width > 1:
                table = replace(table, lines=before + len(lines) - np.arange(len(body))[::-1])
            else:
                table = build(path, _records(path, lines, separator, before), layout)
            table = _finished(replace(table, separator=separator), layout, sample, not following)
            yield replace(table, columns=tuple(map(_as_whole_numbers, table.columns)))
            lines, before = following, before + len(lines)


def _whole_records(file: TextIO, size: int) -> list[str]:
    """Some lines, the last of which does not end inside a quoted cell."""
    lines = file.readlines(size)
    quotes = sum(line.count('"') for line in lines)
    while quotes % 2 and (line := file.readline()):
        lines.append(line)
        quotes += line.count('"')
    return lines


def from_rows(path: Path, rows: Iterator[Row]) -> Table:
    """The table among rows of text, which may have a title above and a total below."""
    sample, layout = _sample(path, rows)
    return _finished(build(path, itertools.chain(sample, rows), layout), layout, sample)


def build(path: Path, rows: Iterable[Row], layout: Layout) -> Table:
    body = _body(path, rows, layout)
    chunks: list[list[pa.Array]] = [[] for _ in range(layout.width)]
    lines: list[int] = []
    while part := list(itertools.islice(body, max(_CELLS_AT_ONCE // layout.width, 200))):
        lines += [line for line, _ in part]
        check_size(path, len(lines), layout.width)
        by_column = zip(*(row for _, row in part), strict=True)
        for chunk, column in zip(chunks, by_column, strict=True):
            chunk.append(trimmed(pa.array(column, pa.string())))
    if not lines:
        raise ArtnError(f"{path} has a header and no rows. Add the examples.")
    return Table(path, _names(layout), tuple(map(pa.chunked_array, chunks)), np.array(lines))


def _records(path: Path, lines: Iterable[str], separator: str, before: int = 0) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = before
    try:
        for row in reader:
            line = before + reader.line_num
            yield line, row
    except csv.Error as error:
        raise ArtnError(
            f"{path}, from line {line + 1}: {error}. Check the quotation marks."
        ) from None


def _sample(path: Path, rows: Iterator[Row]) -> tuple[list[Row], Layout]:
    sample: list[Row] = []
    for line, row in rows:
        check_size(path, 1, len(row) or 1)
        sample.append((line, [cell.strip() for cell in row]))
        if len(sample) >= _SAMPLE_ROWS or len(sample) * len(row) > 2 * _CELLS_AT_ONCE:
            break
    if not any(any(row) for _, row in sample):
        raise ArtnError(f"{path} is empty. Give a table with a header and rows.")
    return sample, find_layout(sample)


def _body(path: Path, rows: Iterable[Row], layout: Layout) -> Iterator[Row]:
    width = layout.width
    needed = max((i + 1 for i, name in enumerate(_names(layout)) if name), default=1)
    if layout.names and needed > 2 and fold(layout.names[needed - 1]) in LABEL_NAMES:
        needed -= 1  # A row without a label may just end.
    blanks: list[int] = []
    for line, row in rows:
        if line <= layout.skipped_lines or layout.is_comment(row):
            continue
        if len(row) != width:
            if len(row) <= 1 and not "".join(row).strip():
                blanks.append(line)
                continue
            if any(map(str.strip, row[width:])) or len(row) < needed and any(row):
                raise ArtnError(
                    f"{path}, line {line} has {len(row)} cells, and the table has {width} columns. "
                    "Remove the line, add the cells that it lacks, or quote cells with commas."
                )
            row = (row + [""] * width)[:width]
        if width == 1:  # There, a spreadsheet writes an empty cell as a blank line.
            yield from ((blank, [""]) for blank in blanks)
        blanks.clear()
        yield line, row


def _names(layout: Layout) -> tuple[str, ...]:
    return tuple(layout.names or (f"column {i + 1}" for i in range(layout.width)))


def _read_regular(
    path: Path,
    separator: str,
    layout: Layout,
    sample: list[Row],
    precise: bool,
    part: pa.BufferReader | None = None,
) -> Table | None:
    """None if the file, or that part of its records, is not regular."""
    body = [row for line, row in sample if line > layout.skipped_lines and len(row) == layout.width]
    by_column = list(zip(*body, strict=True))
    marks = list(map(_measurement_mark, by_column))
    if not marks or text_files.is_compressed(path) and path.suffix not in (".gz", ".bz2"):
        return None
    mark = "," if marks.count(",") > marks.count(".") else "."
    types = {
        str(place): _fraction_type(column, precise) if own == mark else pa.string()
        for place, (column, own) in enumerate(zip(by_column, marks, strict=True))
    }
    gaps = [form(gap) for gap in cells.MISSING for form in (str.lower, str.upper, str.title)]
    try:
        found = pyarrow.csv.read_csv(
            path if part is None else part,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=max(2**20, 2**12 * layout.width),
                skip_rows=layout.skipped_lines if part is None else 0,
                column_names=list(types),
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=gaps, decimal_point=mark),
        )
    except (pa.ArrowException, OSError):
        return None
    # pyarrow passes over an unclosed quotation mark, and one that follows a space.
    if any(cells.is_text(c) and _has_loose_quotes(c) for c in found.columns):
        return None
    columns = tuple(trimmed(c) if cells.is_text(c) else c for c in found.columns)
    return Table(path, _names(layout), columns, decimal=mark if mark in marks else None)


def _fraction_type(sample: tuple[str, ...], precise: bool) -> pa.DataType:
    values = [[float(cell.replace(",", "."))] for cell in sample if not cells.is_missing(cell)]
    return pa.float64() if precise or large_offsets(np.array(values)).any() else pa.float32()


def _has_loose_quotes(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring_regex(pc.unique(column), r'[\r\n]|^ +"')).as_py())


def _as_whole_numbers(column: cells.Cells) -> cells.Cells:
    """Converts plain counts once, so that no later step parses them. Their spelling is not lost."""
    if not cells.is_text(column):
        return column
    if not pc.all(pc.match_substring_regex(column, r"^(0|-?[1-9]\d{0,8})$")).as_py():
        return column
    return column.cast(pa.int32())


def _measurement_mark(sample: tuple[str, ...]) -> str | None:
    """The decimal mark of a column of many different fractions. Nothing needs those as text."""
    distinct = {cell for cell in set(sample) if not cells.is_missing(cell)}
    if len(distinct) <= min(20, len(sample) / 2):
        return None
    for mark in ".,":
        plain = re.compile(rf"[-+]?\d*[{mark}]?\d+(?:[eE][-+]?\d+)?")
        proof = re.compile(rf"\b0[{mark}]\d*[1-9]|[{mark}](?!\d{{3}}$)\d*[1-9]")
        if all(map(plain.fullmatch, distinct)) and any(map(proof.search, distinct)):
            return mark
    return None


def _finished(table: Table, layout: Layout, sample: list[Row], is_end: bool = True) -> Table:
    """Drops what is no record: a repeated header, a total, and a spreadsheet's unused rows."""
    notes = [f"{table.path}: {note}" for note in layout.notes]
    keep = np.ones(len(table), bool)
    if layout.width > 1 and layout.names and all(map(cells.is_text, table.columns)):
        repeats = keep.copy()
        for name, column in table.items():
            if repeats.any():
                repeats &= np.asarray(pc.equal(column, name))
        keep &= ~repeats
    used = np.flatnonzero(keep & ~table.empty_rows())
    if not len(used):
        raise ArtnError(f"{table.path} has a header and no rows. Add the examples.")
    if is_end and len(table) - used[-1] > 2:  # A single empty row at the end may be a record.
        keep[used[-1] + 1 :] = False
    if is_end and layout.width > 1 and len(used) > 1 and _is_total(table, used[-1]):
        keep[used[-2] + 1 :] = False
        notes.append(f"{table.place(used[-1])} is a total, and is skipped.")
    if not layout.names:
        first = next(row for line, row in sample if line > layout.skipped_lines and any(row))
        table = replace(table, first_row=tuple(first), last_is_label=True)
    return (table if keep.all() else table.select(keep)).noting(*notes)


def _is_total(table: Table, row: int) -> bool:
    """Whether a row starts with the word, and no other row has it in that column."""
    for column in table.columns:
        if (cell := as_text(column[row : row + 1])[0].as_py()) != "":
            return bool(re.match(_TOTALS, cell)) and cells.matching(column, _TOTALS).sum() == 1
    return False
