"""What cells of text mean: gaps, dates, truth values, and numbers in either decimal convention.

The functions take whole columns, so that pyarrow does the work.
"""

import re
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats.names import SPREADSHEET_ERRORS

Cells: TypeAlias = pa.Array | pa.ChunkedArray

MISSING = frozenset(
    {"", "na", "n/a", "nan", "null", "none", "?", "-", "<na>", "\\n", "n.a.", ".", "–", "—"}
    | set(SPREADSHEET_ERRORS)
)
TRUTH = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "wahr", "vrai"), 1),
    **dict.fromkeys(("0", "false", "f", "no", "n", "falsch", "faux"), 0),
}
_MISSING = pa.array(sorted(MISSING))
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:[a-z]{3,9}, )?"  # A weekday.
    rf"(?:(?:\d{{4}}|\d\d?)([-/.])\d{{1,2}}\1\d{{1,4}}|\d{{1,2}}\.?[- ]{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}},? \d{{2,4}})(?:(?:t|,? )\d.*)?",
    re.IGNORECASE,
)
_GROUPED = (r"(\d)['’ ](\d{3})\b", r"\1\2")  # These marks only ever group thousands.
_PLAINER = (
    (r"(?:R?\$|[€£¥₹]|\b(?:USD|EUR|GBP|CHF)\b) *| +(?:[$€£¥₹]|USD|EUR|GBP|CHF)$", ""),
    (r" +%", "%"),
    *[_GROUPED] * 2,  # A match takes the digit that the next one starts with.
    ("−", "-"),
    (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),  # An accountant's minus.
)
# These ranges stand for letters and signs such as °. \pL would take 40 ms to compile in each call.
_LETTER = r"a-zA-Z\x{b0}-\x{1fff}\x{2100}-\x{214f}\x{3040}-\x{d7ff}"
_WITH_UNIT = rf"^(?P<number>.*\d)\pZ?(?P<unit>[{_LETTER}][{_LETTER}/ .]{{0,11}}[23]?)$"


def _number_pattern(point: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    body = rf"(?:(?:{grouped}|\d+)(?:[{point}]\d*)?|[{point}]\d+)(?:e[-+]?\d+)?"
    return rf"(?i)^[-+]?(?:{body}%?|inf|infinity)$"


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def are_missing(cells: Cells) -> np.ndarray:
    if is_text(cells):
        return np.asarray(pc.is_in(pc.ascii_lower(cells), _MISSING))
    return np.asarray(pc.is_null(cells, nan_is_null=True))


def matching(cells: Cells, pattern: str) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.match_substring_regex(cells, pattern), False))


def are_numbers(cells: Cells, mark: str | None = None) -> np.ndarray:
    """Which cells are numbers, with the given decimal mark or with either."""
    pattern = _PATTERNS[mark] if mark else "|".join(f"(?:{p})" for p in _PATTERNS.values())
    return matching(_plain(cells), pattern)


def split_units(cells: Cells) -> tuple[Cells, Cells]:
    """`72 kg` as `72` and `kg`. A cell without a unit stays whole, and its unit is empty."""
    parts = pc.extract_regex(cells, _WITH_UNIT)
    numbers, units = (pc.struct_field(parts, name) for name in ("number", "unit"))
    return pc.coalesce(numbers, cells), pc.coalesce(units, "")


def unit_keys(units: Cells) -> Cells:
    """What all spellings of a unit share: `Days` and `day` are one."""
    return pc.replace_substring_regex(pc.utf8_lower(units), r"^([a-z]{2,})s$", r"\1")


def unit_names(units: Cells) -> list[str]:
    """The different units, each in its commonest spelling."""
    found = pc.value_counts(units)
    spellings, counts = found.field("values"), found.field("counts").to_pylist()
    ranked = sorted(
        zip(counts, spellings.to_pylist(), unit_keys(spellings).to_pylist(), strict=True)
    )
    return sorted({key: spelling for _, spelling, key in ranked if key}.values())


def readings(cells: Cells) -> dict[str, np.ndarray]:
    """The values, for each decimal mark under which every cell is a number or a gap.

    A column of `1,234` has two readings, one of `1,23` has one, and one with a word has none.
    """
    cells = pc.if_else(pa.array(are_missing(cells)), pa.scalar(None, pa.string()), cells)
    if (values := _cast(cells)) is not None:
        if not pc.any(pc.match_substring(cells, ".")).as_py():
            return dict.fromkeys(_PATTERNS, values)
        if not _all_match(cells[:100], ","):
            return {".": values}
    distinct = pc.unique(cells)
    rows, plain = np.asarray(pc.index_in(cells, distinct)), _plain(distinct)
    return {mark: _values(plain, mark)[rows] for mark in _PATTERNS if _all_match(plain, mark)}


def _all_match(cells: Cells, mark: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, _PATTERNS[mark]), min_count=0).as_py())


def _cast(cells: Cells) -> np.ndarray | None:
    try:
        cells[:100].cast(pa.float64())  # A cast that fails is slow to say so.
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _plain(cells: Cells) -> Cells:
    if not matching(cells, r"[^-+\d.,eE]|.-$").any():
        return cells
    cells = pc.utf8_normalize(cells, "NFKC")
    for pattern, replacement in _PLAINER:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _values(plain: Cells, mark: str) -> np.ndarray:
    digits = pc.replace_substring(plain, "." if mark == "," else ",", "")
    digits = pc.utf8_rtrim(pc.replace_substring(digits, ",", "."), "%")
    values = np.asarray(digits.cast(pa.float64()))
    return np.where(np.asarray(pc.fill_null(pc.ends_with(plain, "%"), False)), values / 100, values)
