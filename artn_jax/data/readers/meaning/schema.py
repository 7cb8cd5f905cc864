"""What is known of a source, so that a target or a model's input can be read to match it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# It is stored in model.json: {"name": ...}, with "categories" unless it holds numbers.
# - Numbers may have a "unit", and "thousands" if they can reach 1,000, which makes a cell like
#   1.200 ambiguous. An "offset" is taken off each value, to keep its precision.
# - Categories are "nominal" if a file declared them, and then `none` or `NA` is one of them.
# - With a "part", such as "hour", they are that part of a date. "day_first" settles 01/02/2024.
Column = dict[str, Any]


@dataclass(frozen=True)
class Cutting:
    """How a log, which has a row for each instant, is cut into windows. A model stores it."""

    window: int  # Rows.
    hop: int  # The rows from one window's start to the next one's.
    channels: Sequence[Column]
    time_column: str | None = None
    group_column: str | None = None
    step: float | None = None  # The source's usual time from one row to the next.


@dataclass(frozen=True)
class Schema:
    label: str | None = None  # The column or array of the labels.
    header: Sequence[str] = ()  # For a table that has none.
    names: Sequence[str] = ()  # The columns that are looked for.
    columns: Sequence[Column] = ()  # What those hold, once that is settled.
    is_matrix: bool = False  # Then the columns must stand in the order of `names`.
    shape: tuple[int, ...] = ()  # Of one example in an array.
    examples_last: bool = False  # Whether the source's file had its examples along the last axis.
    cutting: Cutting | None = None
    missing: Sequence[str] = ()  # The codes for a gap.
