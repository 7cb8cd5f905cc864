"""Reads a column of dates, times of day or durations."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.tables import Table, as_text
from artn_jax.data.readers.meaning.column_kinds import are_days
from artn_jax.errors import ArtnError

_DURATION = r"^(-?\d+ days?,? \+?)?\d+:\d\d(:\d\d([.,]\d+)?)?$"
_DAY_AND_MONTH = r"^(\d\d?)([-/.])(\d\d?)[-/.]\d\d"
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$"


def read_times(table: Table, name: str) -> np.ndarray:
    """Each row's time, with NaN for a gap. Dates become seconds, and numbers stay as they are."""
    column = table[name]
    numbers = as_numbers(column)
    if numbers is not None and not are_days(numbers[~np.isnan(numbers)]):
        return np.where(np.isfinite(numbers), numbers, np.nan)
    if (seconds := durations(column)) is not None:
        return seconds
    day_first = is_day_first(column)
    times = _seconds(read_dates(column, bool(day_first)))
    if (wrong := np.isnan(times) & ~cells.are_missing(column)).any():
        row = int(wrong.argmax())
        raise ArtnError(
            f"{table.place(row)}: column '{name}' holds times, and has "
            f"{as_text(column)[row].as_py()[:40]!r}. Write numbers, or times such as "
            "2024-01-31 14:05:00."
        )
    # Within a single day, either reading gives the same order and the same gaps.
    if day_first is None and len(np.unique(times[~np.isnan(times)] // 86_400)) > 1:
        row = int(cells.matching(column, _DAY_AND_MONTH).argmax())
        raise ArtnError(
            f"{table.place(row)}, column '{name}': '{column[row]}' could start with the day or "
            "with the month. Write the dates with the year first, as in 2024-01-31."
        )
    return times


def durations(column: Cells) -> np.ndarray | None:
    """Seconds, if every cell is a gap or is written like `1:05:00` or `2 days 01:05:00`."""
    if not cells.is_text(column):
        return None
    gaps = cells.are_missing(column)
    if not (gaps | cells.matching(column, _DURATION)).all():
        return None
    texts = column.to_pandas().mask(gaps).str.replace(r"(^| )(\d+:\d\d)$", r"\1\2:00", regex=True)
    texts = texts.str.replace(r"(\d),(\d)", r"\1.\2", regex=True)
    return np.asarray(pd.to_timedelta(texts, errors="coerce").dt.total_seconds(), float)


def is_day_first(column: Cells) -> bool | None:
    """Whether dates such as 01/02/2024 start with the day. None if no cell settles that."""
    if not cells.is_text(column):
        return False
    days = pc.unique(pc.utf8_slice_codeunits(column, 0, 10)).to_pylist()
    parts = [found.groups() for day in days if (found := re.match(_DAY_AND_MONTH, day))]
    if any(int(first) > 12 for first, _, _ in parts):
        return True
    if not parts or any(int(second) > 12 for _, _, second in parts):
        return False
    return True if parts[0][1] == "." else None  # No country writes the month first with points.


def read_dates(column: Cells, day_first: bool, local: bool = False) -> pd.Series:
    """NaT where a cell is no date. `local` keeps the clock's time, whatever its zone."""
    numbers = as_numbers(column)
    if numbers is not None and are_days(numbers[~np.isnan(numbers)]):
        days = pd.Series(numbers).astype("Int64").astype(str)
        return pd.to_datetime(days, format="%Y%m%d", errors="coerce", utc=True)
    if numbers is not None:  # Unix time, in seconds or in milliseconds.
        seconds = np.where(numbers > 1e11, numbers / 1000, numbers)
        seconds = np.where((seconds > 1e8) & (seconds < 5e9), seconds, np.nan)
        return pd.to_datetime(pd.Series(seconds), unit="s", utc=True)
    texts = column.to_pandas().mask(cells.are_missing(column))
    texts = texts.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if local:
        texts = texts.str.replace(_ZONE, r"\1", regex=True)
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # The format of the first cell is quick, and a format for each cell is slow.
    for form in (None, "mixed"):
        if (left := dates.isna() & texts.notna()).any():
            with warnings.catch_warnings(action="ignore"):
                found = pd.to_datetime(
                    texts[left], format=form, dayfirst=day_first, errors="coerce", utc=True
                )
            dates = dates.mask(left, found.dt.as_unit("us"))
    return dates


def as_numbers(column: Cells) -> np.ndarray | None:
    if not cells.is_text(column):
        return np.asarray(column, np.float64)
    return next(iter(cells.readings(column).values()), None)


def _seconds(dates: pd.Series) -> np.ndarray:
    return np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), float)


def part_of(dates: pd.Series, part: str) -> pd.Series:
    """The "hour", the "weekday" from 0 for Monday, or the "month" from 1."""
    return getattr(dates.dt, "day_of_week" if part == "weekday" else part).astype("Int64")
