"""Finds the separator and the header in the first lines of a table."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from artn_jax.data.images import IMAGE_SUFFIX
from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.names import LABEL_NAMES, fold

Row = tuple[int, list[str]]  # The line that a record ends on, and its cells.

ONE_COLUMN = "\x1f"  # A separator that no text holds.
_SEPARATORS = "\t;,|"  # A tie goes to the earlier, since commas also occur inside numbers.
_HEADER_WORDS = {*LABEL_NAMES, "id"} - {"y"}
_MOST_TITLE_ROWS = 40


@dataclass(frozen=True)
class Layout:
    names: list[str]  # Empty if there is no header.
    width: int
    skipped_lines: int  # The data starts after this line.
    notes: tuple[str, ...] = ()
    numeric: tuple[int, ...] = ()  # Some of the columns that hold numbers.
    has_comments: bool = True  # Whether the format has lines that start with #.

    def is_comment(self, row: list[str]) -> bool:
        """A row that has the table's width is a comment only if it has words for numbers."""
        if not self.has_comments or not row or not row[0].startswith("#") or not is_comment(row):
            return False
        if len(row) != self.width or 0 in self.numeric:
            return True
        words = [row[i].strip() for i in self.numeric if not cells.is_missing(row[i].strip())]
        return bool(words) and not _any_number(words)


def find_separator(lines: list[str]) -> str:
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    if not lines:
        return ","
    if told := re.fullmatch(r'"?sep=(.)"?', lines[0].strip("\r\n")):
        return told[1]
    split = {separator: _split(lines, separator) for separator in _SEPARATORS}
    best = max(split, key=lambda separator: _regularity(split[separator]))
    rows = split[best]
    if rows and len(rows[0]) > 1 and (_regularity(rows) >= 0.5 or len(rows) < 5):
        return best
    if _regularity(rows) >= 0.5 and not _is_one_column(lines, rows):
        return best
    if _is_spaced(lines):
        return " "
    # An unclosed quotation mark, or a ragged file, is reported when the rows are read.
    return best if not rows or len(rows[0]) > 1 else ONE_COLUMN


def find_layout(rows: list[Row]) -> Layout:
    """`rows` are the first records, trimmed, of which at least one is not empty."""
    filled = [row for row in rows if any(row[1])]
    first = next((i for i, row in enumerate(filled) if not is_comment(row[1])), 0)
    comments, filled = filled[:first], filled[first:]
    filled = [row for row in filled if not row[1][0].startswith("# ")] or filled
    width = Counter(len(row) for _, row in reversed(filled)).most_common(1)[0][0]
    start = _first_full_row(filled, width)
    body = [row for _, row in filled[start + 1 :] if row != filled[start][1]]
    if not _is_data(filled[start][1], body, width):
        layout = _choose_header(filled[start:], width)
        upper = [row for line, row in filled if line < layout.skipped_lines][-1:]
        return _with_label_from_above(layout, upper[0]) if upper else layout
    above = [*comments, *filled[:start]][-1:]
    if above and len(above[0][1]) == width and 2 * sum(map(bool, above[0][1])) > width:
        line, names = above[0]  # It has a blank name, or `numpy.savetxt` made it a comment.
        return Layout([names[0].lstrip("# "), *names[1:]], width, line)
    before = [line for line, _ in rows if line < filled[start][0]]
    return Layout([], width, max(before, default=0), (), tuple(_number_columns(body, width)))


def is_comment(row: list[str]) -> bool:
    """A lone `#` names a column, and `#4`, `#ff0000` or a spreadsheet's `#REF!` is a value."""
    if row[0] == "#":
        return not any(row[1:])
    return bool(re.match(r"#(?![0-9a-fA-F]+$|N/?[ADV]$|[¡¿]?[A-ZÀ-Ý/0]+[!?]$)", row[0]))


def _split(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _regularity(rows: list[list[str]]) -> float:
    """The share of the rows that have the same number of cells, and more than one."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts.values(), default=0) / max(len(rows), 1)


def _is_one_column(lines: list[str], rows: list[list[str]]) -> bool:
    """Whether the separators below a lone first cell are a part of numbers or sentences."""
    if all(re.fullmatch(r"[-+]?[\d.]+(,\d+)?", line.strip()) for line in lines[1:]):
        return True
    width = Counter(map(len, rows[1:])).most_common(1)[0][0]
    header = next(row for row in rows[1:] if len(row) == width)
    return width < 4 and sum(len(cell.split()) for cell in header) >= 3 * width


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate numbers, as NumPy writes them, or quoted names, as R does."""
    rows = _split([line.strip() for line in lines], " ")
    if not rows or len(rows[0]) < 2 or _regularity(rows[1:] or rows) < 0.9:
        return False
    return '" "' in lines[0] or cells.are_numbers(pa.array(rows[-1])).mean() >= 0.5


def _first_full_row(filled: list[Row], width: int) -> int:
    """A header names each column that is used, but for an index. A title fills a cell or two."""
    later = [row for _, row in filled[len(filled) // 2 :] if len(row) == width]
    used = [i for i in range(width) if any(row[i] for row in later)]
    for place, (_, row) in enumerate(filled[:_MOST_TITLE_ROWS]):
        below = [len(other) for _, other in filled[place + 1 : place + 2]]
        if len(row) == width - 1 > 1 and all(row) and below == [width]:
            return place  # R gives its row names no cell in the header.
        named = [bool(row[i]) for i in used if i < len(row)]
        if len(named) == len(used) and named == sorted(named) and any(named):
            return place
        if len(row) >= width and sum(named) >= max(0.75 * len(used), 3):
            return place
    return 0


def _choose_header(filled: list[Row], width: int) -> Layout:
    """Several rows may look like a header: export details, group names, or units."""
    numeric = _number_columns([row for _, row in filled[len(filled) // 2 :]], width)
    run = filled[:1]
    for line, row in filled[1 : len(filled) // 2 + 1]:
        words = [row[i] for i in numeric if i < len(row) and not cells.is_missing(row[i])]
        is_header = bool(_HEADER_WORDS & set(map(fold, row))) and not _any_number(words)
        if not is_header and (len(words) < 2 or _any_number(words)):
            break
        run.append((line, row))
    if len(run) == 1 and _are_units([row for _, row in filled[1:]], numeric):
        run = filled[:2]
    for later in filled[len(run) : 6]:  # A detail such as a count may stand above the header.
        if _HEADER_WORDS & set(map(fold, later[1])) and run[0][1][0].endswith(":"):
            run = filled[: filled.index(later) + 1]

    def merit(row: list[str]) -> tuple[bool, ...]:
        names = [fold(name) for name in row if name]
        return len(set(names)) == len(names), bool(_HEADER_WORDS & set(names)), len(row) == width

    line, names = max(run, key=lambda row: merit(row[1]))
    last = run[-1][0]
    notes = (f"line {last} is taken for units, and is skipped.",) if last > line else ()
    body = [row for at, row in filled if at > last and len(row) == width]
    has_row_names = len({row[0] for row in body}) == len(body) >= len(filled) - len(run) - 1
    if len(names) == width - 1 and has_row_names and any(row[-1] for row in body):
        names = ["", *names]
    return Layout(names, len(names), last, notes, tuple(numeric))


def _with_label_from_above(layout: Layout, upper: list[str]) -> Layout:
    """Without its merged cells, a header of two rows names the labels only in the upper one."""
    if len(upper) != layout.width or any(fold(name) in LABEL_NAMES for name in layout.names):
        return layout
    pairs = zip(upper, layout.names, strict=True)
    return replace(
        layout, names=[name or (x if fold(x) in LABEL_NAMES else "") for x, name in pairs]
    )


def _are_units(body: list[list[str]], numeric: list[int]) -> bool:
    """Whether the first row has only signs such as `$` or `-`, above numbers, and no others do."""
    if len(body) < 3 or len(body[0]) < 2:
        return False
    signs = {cell for cell in body[0] if cell == "-" or not cells.is_missing(cell)}
    are_placed = all(i in numeric or cell in ("", "-") for i, cell in enumerate(body[0]))
    recur = any(signs.intersection(row) for row in body[1:])
    return bool(signs) and are_placed and not recur and not _any_number(list(signs))


def _any_number(words: list[str]) -> bool:
    """Whether any is a number, or one with a unit."""
    return any(re.match(r"\W{0,3}\d", word) for word in words)


def _judged_columns(width: int) -> list[int]:
    return [i for i in range(width) if i < 20 or i >= width - 20]


def _number_columns(body: list[list[str]], width: int) -> list[int]:
    numeric = []
    for i in _judged_columns(width):
        values = [row[i] for row in body if len(row) == width and not cells.is_missing(row[i])]
        if values and cells.are_numbers(pa.array(values)).mean() >= 0.8:
            numeric.append(i)
    return numeric


def _is_data(row: list[str], body: list[list[str]], width: int) -> bool:
    """Whether a first row is like the others in some column, and unlike them in none."""
    body = [other for other in body if len(other) == width]
    if len(row) != width or _HEADER_WORDS & set(map(fold, row)):
        return False
    if any(re.search(IMAGE_SUFFIX, cell) for cell in row):
        return True
    are_numbers = cells.are_numbers(pa.array(row))
    if not body:
        return bool(are_numbers.all())
    if _counts_up(row) and not any(map(_counts_up, body)):
        return False
    numeric, alike = _number_columns(body, width), 0
    for i in _judged_columns(width):
        if cells.is_missing(row[i]):
            continue
        counts = Counter(other[i] for other in body)
        if i in numeric and not are_numbers[i]:
            return False
        if i in numeric or counts[row[i]]:
            alike += 1
        elif min(counts.values()) > 1:  # No value is rare, so a new one is a name.
            return False
    return alike > 0 and (bool(numeric) or 2 * alike >= len(_judged_columns(width)))


def _counts_up(row: list[str]) -> bool:
    """Whether numbers are names: a data frame's 0, 1, 2, or years, or wavelengths."""
    # A spectrum's header may also name a sample, or end in a blank.
    points = [
        float(cell.replace(",", "."))
        for cell in row
        if re.fullmatch(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?", cell)
    ]
    if len(points) >= max(10, len(row) - 5):
        return bool(np.all(np.diff(points) > 0) or np.all(np.diff(points) < 0))
    try:
        values = np.array([float(cell) for cell in (row if row[0] else row[1:])])
    except ValueError:
        return False
    steps = np.diff(values)
    if not all(cell.isdecimal() for cell in row if cell) or len(set(steps)) > 1:
        return False
    return row[:2] in (["0"], ["0", "1"], ["", "0"]) or len(values) >= 4 and steps[0] > 0
