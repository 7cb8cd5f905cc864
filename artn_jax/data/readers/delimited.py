"""Reads CSV and TSV files as spreadsheets save them, into cells of text."""

import csv
import io
import itertools
from collections import Counter
from pathlib import Path

import pandas as pd

from artn_jax.errors import ArtnError

Row = tuple[int, list[str]]  # A line number and its cells.

_SEPARATORS = "\t;,|"  # A tie goes to the earlier, since commas also occur inside numbers.
_SAMPLE_ROWS = 200


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ArtnError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None


def read_rows(path: Path) -> tuple[list[Row], str]:
    """The rows that are not empty, and the separator."""
    text = read_text(path)
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        line = rows[-1][0] + 1 if rows else 1
        raise ArtnError(f"{path}, from line {line}: {error}. Check the quotation marks.") from None
    if not rows:
        raise ArtnError(f"{path} is empty. Give a table with a header and rows.")
    return rows, separator


def to_frame(path: Path, rows: list[Row]) -> pd.DataFrame:
    """The cells under the header, indexed by line number. Titles and a total are skipped."""
    filled = [sum(map(bool, cells)) for _, cells in rows[:_SAMPLE_ROWS]]
    # A header names every column but perhaps an index. A title fills only a cell or two.
    usual = sorted(filled)[len(filled) // 2]
    start = next(i for i, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2)))
    header = rows[start][1]
    body = [(line, cells) for line, cells in rows[start + 1 :] if cells != header]
    if body and _is_total(body[-1][1]) and not any(_is_total(cells) for _, cells in body[:-1]):
        body.pop()
    if not body:
        raise ArtnError(f"{path} has a header and no rows. Add the examples.")
    for line, cells in body:
        if any(cells[len(header) :]) or len(cells) == 1 < len(header) - 1:
            raise ArtnError(
                f"{path}, line {line} has {len(cells)} cells, and the header on line "
                f"{rows[start][0]} has {len(header)}. Remove the line, or quote cells with commas."
            )
    padded = [(cells + [""] * (len(header) - len(cells)))[: len(header)] for _, cells in body]
    return pd.DataFrame(padded, [line for line, _ in body], header, dtype=object)


def _is_total(cells: list[str]) -> bool:
    return next(filter(None, cells)).lower().rstrip(":") in ("total", "totals", "grand total")


def _regularity(text: str, separator: str) -> float:
    """The share of the first rows that a separator cuts into the same number of cells."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        widths = [len(row) for row in itertools.islice(reader, _SAMPLE_ROWS) if any(row)]
    except csv.Error:
        return 0
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values(), default=0) / max(len(widths), 1)
