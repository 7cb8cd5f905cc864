"""What one column holds, judged by its name and its values. The order of the rows plays no part."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.names import fold

NUMBER, CATEGORY, TEXT = "numbers", "categories", "free text"
ID, COUNTER, DATES, EMPTY = "an id", "a row counter", "dates", "empty"
LISTS = "lists of uneven length, or written as text"

# These are matched against a name's words, as `words_of` gives them.
_THING = (
    r"(user|subject|patient|participant|person|student|employee|customer|client|account|acct|case"
    r"|sample|record|order|invoice|transaction|item|product|image|photo|movie|device|session|store)"
)
_ID_NAME = re.compile(rf"(.* )?({_THING}?id|uuid|guid)|id .*|unnamed \d+")
_PERSON_NAME = re.compile(r"user|subject|patient|participant")
_ROW_NAME = re.compile(r"index|idx|key|row|row ?(id|number|name)s?|no|nr|level \d")
_WORD_IN_ID = r".*(aid|oid|uid|\bacid|valid|lipid|solid|humid|\bbid|grid|hybrid|rapid|covid)"
_PERHAPS_ID_NAME = re.compile(
    rf"{_THING}|(?!{_WORD_IN_ID}$).*id|.*(number|nummer|nr|key|code|phone)"
    r"|(.* )?(no|num|tel|mobile|fax|serial|ssn|mrn|sku|isbn)"
)
_PLACE_NAME = re.compile(r"(.* )?(zip|zip ?code|post(al)? ?code|plz|fips)")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)")
_TEXT_NAME = re.compile(
    r"(.* )?(text|review|comment|sentence|message|tweet|description|body|content|question)s?"
)
_MULTIPLIERS = ("k", "m", "b", "mn", "bn", "mio")
_UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_SENTENCE = 5  # Words. Names and addresses have fewer.


def words_of(name: str) -> str:
    """`patientID` and `Patient_Id` as `patient id`."""
    return fold(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name))


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(words_of(name)))


def kind_of(name: str, column: Cells) -> str:
    gaps = cells.are_missing(column)
    if gaps.all():
        return EMPTY
    values = column.filter(pa.array(~gaps)) if gaps.any() else column
    if not name or fold(name).startswith("unnamed: "):
        return ID
    if not cells.is_text(values):
        return _kind_of_numbers(name, np.asarray(values))
    if not (possible := cells.readings(values)):
        return _kind_of_words(name, values)
    numbers = next(iter(possible.values()))
    if _are_whole(numbers) and cells.matching(pc.unique(values), r"^0\d+$").any():
        return id_or_category(len(pc.unique(values)), len(values))  # Only a code starts with 0.
    return _kind_of_numbers(name, numbers)


def unit_of(column: Cells) -> str:
    """The one unit that a column's numbers are written with, if not always, or ""."""
    if not cells.matching(pc.unique(column), r"\d\D").any():
        return ""
    numbers, units = cells.split_units(column.filter(pa.array(~cells.are_missing(column))))
    are_numbers = cells.are_numbers(numbers)
    units = units.filter(pa.array(are_numbers))
    names = cells.unit_names(units)
    if len(names) != 1 or are_numbers.mean() < 0.8:
        return ""
    if len(pc.unique(column)) <= 5 and not cells.matching(column, r"\d\pZ").any():
        return ""  # These are names, like 2XL and 4G.
    has_unit = np.asarray(pc.not_equal(units, ""))
    is_multiplier = names[0].lower() in _MULTIPLIERS
    return names[0] if has_unit.all() or has_unit.sum() > 2 and not is_multiplier else ""


def _kind_of_numbers(name: str, values: np.ndarray) -> str:
    words = words_of(name)
    if _DATE_NAME.fullmatch(words) and values.min() > 10_000:
        return DATES
    if not _are_whole(values):
        return NUMBER
    count, distinct = len(values), len(pc.unique(pa.array(values)))
    least, greatest = float(values.min()), float(values.max())
    if are_days(values):
        return DATES
    if _ID_NAME.fullmatch(words) or _PLACE_NAME.fullmatch(words) and greatest > 999:
        return id_or_category(distinct, count)
    if _PERSON_NAME.fullmatch(words) and least >= 1 and distinct > 2:
        return id_or_category(distinct, count)
    if distinct == count and _ROW_NAME.fullmatch(words):
        return ID
    if distinct == count > 9 and greatest - least + 1 == count:
        return COUNTER
    # Measurements seldom all have the same, large, number of digits.
    digits = len(f"{least:.0f}") if least > 0 else 0
    same_length = digits == len(f"{greatest:.0f}")
    is_like_code = digits >= 4 and same_length or distinct == count > 20 and least >= 0
    if is_like_code and _PERHAPS_ID_NAME.fullmatch(words):
        return id_or_category(distinct, count)
    # Among measurements, ten pairs or more of so many values would be equal by chance.
    is_crowded = digits >= 5 and count**2 > 20 * (greatest - least)
    if (digits >= 9 or is_crowded) and same_length and distinct == count > 20:
        return ID
    return NUMBER


def _kind_of_words(name: str, values: Cells) -> str:
    distinct = pc.unique(values)
    sample = distinct.take(pc.sort_indices(distinct))[:: max(len(distinct) // 500, 1)]
    texts, words = sample.to_pylist(), words_of(name)
    if sum(map(cells.is_date, texts)) > len(texts) / 2:
        return DATES
    if cells.matching(sample, r"(?s)^\[[-+\d\s.,e]*\]$").mean() > 0.8 and len(distinct) > 20:
        return LISTS
    otherwise = id_or_category(len(pc.unique(pc.utf8_lower(distinct))), len(values))
    is_code = cells.matching(sample, r"^0\d+(-\d+)?$").any()
    if is_code or _ID_NAME.fullmatch(words) or _PLACE_NAME.fullmatch(words):
        return otherwise
    if unit_of(values):
        return NUMBER
    are_numbers = cells.are_numbers(sample)
    if are_numbers.mean() >= 0.8:
        # A stray word among numbers is a mistake to report, not a reason to make categories.
        return CATEGORY if _are_grades(values, sample, are_numbers) else NUMBER
    length = np.mean([len(text.split()) for text in texts])
    if not all(map(str.isascii, texts)):  # The pattern is slow to compile.
        length += pc.mean(pc.count_substring_regex(sample, _UNSPACED_SCRIPTS)).as_py() / 2
    if _TEXT_NAME.fullmatch(words) and length >= 2 and (otherwise == ID or len(distinct) > 10):
        return TEXT
    return TEXT if length >= _SENTENCE and (otherwise == ID or len(distinct) > 50) else otherwise


def _are_grades(values: Cells, distinct: Cells, are_numbers: np.ndarray) -> bool:
    """Whether a few whole numbers stand beside a bound such as `5+`, or a word that recurs."""
    numbers, others = (distinct.filter(pa.array(mask)) for mask in (are_numbers, ~are_numbers))
    if len(distinct) > 30 or not len(others) or cells.matching(numbers, r"[.,]\d*[1-9]").any():
        return False
    recur = pc.sum(pc.is_in(values, others)).as_py() >= 2 * len(others)
    return bool(recur or cells.matching(others, r"^[<>≤≥]=? ?\d+$|^\d+ ?(\+|-\d+|or \w+)$").all())


def id_or_category(distinct: int, count: int) -> str:
    return ID if distinct > max(count / 2, min(count - 1, 20)) else CATEGORY


def are_days(values: np.ndarray) -> bool:
    """Whether all are like 20240131."""
    if not len(values) or values.min() <= 19e6 or values.max() >= 21e6 or not _are_whole(values):
        return False
    months, days = np.divmod(values % 10_000, 100)
    return bool(np.all((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)))


def _are_whole(values: np.ndarray) -> bool:
    return bool(np.all(values[:50] == np.rint(values[:50])) and np.all(values == np.rint(values)))
