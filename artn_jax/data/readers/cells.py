"""What a cell of text means: a missing value, a date, or a number in either decimal convention."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from artn_jax.errors import ArtnError

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "#div/0!", "#value!", "#num!"}
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}|\d{{1,2}}\.?[- ]{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}},? \d{{2,4}})(?:[t ]\d.*)?",
    re.IGNORECASE,
)
# Signs of currency, and marks that only ever group thousands.
_DECORATION = re.compile(r"[$€£¥]\s*|\s+(?=[$€£¥%])|(?<=\d)['’\s](?=\d{3}(?!\d))")


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)"
    body = rf"(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:e[-+]?\d+)?"
    return re.compile(rf"[-+]?(?:{body}%?|inf|infinity)", re.IGNORECASE)


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_plain(cell)) for pattern in _PATTERNS.values())


def to_numbers(path: Path, columns: list[pd.Series], separator: str) -> list[np.ndarray]:
    """Columns of a file as floats. They settle together whether `1,234` has a decimal comma."""
    distinct = [
        {cell: _plain(cell) for cell in column.unique() if not is_missing(cell)}
        for column in columns
    ]
    marks = [_possible_marks(path, *pair) for pair in zip(columns, distinct, strict=True)]
    settled = {possible[0] for possible in marks if len(possible) == 1}
    numbers = []
    for column, cells, possible in zip(columns, distinct, marks, strict=True):
        comma = next((cell for cell in cells if "," in cell), None)
        if len(possible) == 1 or len(settled) == 1:
            mark = possible[0] if len(possible) == 1 else min(settled)
        elif comma is None or separator == ";":
            mark = "," if comma else "."
        else:
            raise ArtnError(
                f"{path}, column '{column.name}': the comma in '{comma}' could mark decimals or "
                "thousands. Save the numbers without thousands separators, with a decimal point."
            )
        values = {cell: _value(plain, mark) for cell, plain in cells.items()}
        numbers.append(np.array([values.get(cell, np.nan) for cell in column], np.float64))
    return numbers


def _possible_marks(path: Path, column: pd.Series, cells: dict[str, str]) -> list[str]:
    marks = list(_PATTERNS)
    for cell, plain in cells.items():
        marks = [mark for mark in marks if _PATTERNS[mark].fullmatch(plain)]
        if not marks:
            problem = "mixes decimal commas and points" if is_number(cell) else "holds numbers"
            raise ArtnError(
                f"{path}, line {(column == cell).idxmax()}: column '{column.name}' {problem}, and "
                f"has '{cell[:40]}'. Correct that cell or empty it."
            )
    return marks


def _plain(cell: str) -> str:
    cell = _DECORATION.sub("", cell).replace("−", "-")
    return f"-{cell[1:-1]}" if cell[:1] + cell[-1:] == "()" else cell  # An accountant's minus.


def _value(plain: str, mark: str) -> float:
    digits = plain.replace("." if mark == "," else ",", "").replace(",", ".")
    return float(digits[:-1]) / 100 if digits.endswith("%") else float(digits)
