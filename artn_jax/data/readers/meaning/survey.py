"""Decides what each column of a table holds: numbers, categories, text, or nothing to learn."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import Table, as_text
from artn_jax.data.readers.meaning.column_kinds import (
    CATEGORY,
    EMPTY,
    ID,
    NUMBER,
    TEXT,
    kind_of,
    unit_of,
)
from artn_jax.data.readers.meaning.labels import value_of
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, some_of

MAX_CATEGORIES = 200  # Rarer ones count as missing.

# It is stored in model.json: {"name": ...}, with "categories" unless it holds numbers. Numbers may
# have a "unit", and "thousands" if they can reach 1,000, which makes a cell like 1.200 ambiguous.
Column = dict[str, Any]


@dataclass(frozen=True)
class Survey:
    columns: list[Column]  # In order of name, so that the order in a file changes nothing.
    texts: list[str]  # The columns of free text.
    left_out: list[tuple[str, str]]  # Each name, and the reason.
    header: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    def in_file_order(self) -> list[str]:
        """The names of the columns of numbers."""
        numbers = {column["name"] for column in self.columns if "categories" not in column}
        return [name for name in self.header if name in numbers]

    def describe(self) -> list[str]:
        places = {name: place for place, name in enumerate(self.header)}
        in_order = sorted(self.columns, key=lambda column: places[column["name"]])
        numbers = [c for c in in_order if "categories" not in c]
        categories = [c for c in in_order if "categories" in c]
        lists = {
            "Numbers": [c["name"] + (f" (in {c['unit']})" if "unit" in c else "") for c in numbers],
            "Categories": [f"{c['name']} ({len(c['categories'])})" for c in categories],
            "Text": self.texts,
            "Left out": self.reasons(),
        }
        return [f"{title}: {some_of(names, 30)}." for title, names in lists.items() if names]

    def reasons(self) -> list[str]:
        return [f"{name or 'an unnamed column'} ({reason})" for name, reason in self.left_out]


def survey(table: Table, label_columns: Collection[str], reading: Reading) -> Survey:
    skipped = set(map(fold, label_columns))
    named = [(name, column) for name, column in table.items() if fold(name) not in skipped]
    named.sort(key=lambda pair: fold(pair[0]))
    ignored = set(map(fold, reading.ignore))
    categorical = set(map(fold, reading.categorical))
    kinds = []
    for name, column in named:
        kind = "--ignore" if fold(name) in ignored else kind_of(name, column)
        is_declared = fold(name) in table.categorical and kind == NUMBER
        is_asked = fold(name) in categorical and kind not in (EMPTY, "--ignore")
        kinds.append(CATEGORY if is_declared or is_asked else kind)
    kinds = _with_short_text(named, kinds, reading)

    columns, texts, left_out, warnings = [], [], [], []
    for (name, column), kind in zip(named, kinds, strict=True):
        if kind == NUMBER:
            columns.append(_number_column(name, column))
        elif kind == CATEGORY:
            columns.append({"name": name, "categories": _categories(column)})
        elif kind == TEXT and reading.kind not in ("table", "signal"):
            texts.append(name)
        elif name or kind != EMPTY:  # A separator at the end of each line makes an empty one.
            left_out.append((name, kind))
        if kind in (CATEGORY, ID) and fold(name) not in categorical:
            warnings += _mixed_units(name, column)
    return Survey(columns, texts, left_out, table.names, tuple(warnings))


def check_names(tables: list[Table], reading: Reading) -> None:
    """Refuses `--categorical` and `--ignore` for a column that no table has."""
    for option, names in (("--categorical", reading.categorical), ("--ignore", reading.ignore)):
        if absent := [name for name in names if not any(name in table for table in tables)]:
            raise ArtnError(
                f"{option} names {some_of(absent)}, which {tables[0].path} lacks. "
                f"It has {some_of(tables[0].names, 12)}."
            )


def _with_short_text(
    named: list[tuple[str, Cells]], kinds: list[str], reading: Reading
) -> list[str]:
    """The longest words count as text if the user says so, or if there is nothing else to use."""
    if TEXT in kinds or reading.kind not in ("text", None):
        return kinds
    if reading.kind is None and (NUMBER in kinds or CATEGORY in kinds):
        return kinds
    asked = set(map(fold, reading.categorical))
    lengths = {
        place: pc.mean(pc.utf8_length(column)).as_py()
        for place, (name, column) in enumerate(named)
        if kinds[place] in (CATEGORY, ID) and cells.is_text(column) and fold(name) not in asked
        if reading.kind == "text" or cells.matching(column, r"\pL \pL").mean() > 0.5
    }
    longest = max(lengths, key=lengths.__getitem__, default=None)
    return [TEXT if place == longest else kind for place, kind in enumerate(kinds)]


def _number_column(name: str, column: Cells) -> Column:
    described: Column = {"name": name}
    if not cells.is_text(column):
        possible = [np.asarray(column)]
    elif not (possible := list(cells.readings(column).values())) and (unit := unit_of(column)):
        described["unit"] = unit
        possible = list(cells.readings(cells.split_units(column)[0]).values())
    if any(np.any(np.abs(values) >= 1000) for values in possible):
        described["thousands"] = True
    return described


def _categories(column: Cells) -> list[str]:
    """The commonest values, each in its commonest spelling."""
    found = pc.value_counts(as_text(column))
    spellings = zip(found.field(0).to_pylist(), found.field(1).to_pylist(), strict=True)
    names: dict[object, str] = {}
    counts: Counter[str] = Counter()
    for spelling, count in sorted(spellings, key=lambda pair: (-pair[1], pair[0])):
        if not cells.is_missing(spelling):
            name = re.sub(r"^(\d+)\.0$", r"\1", spelling)  # pandas writes 1 so beside a gap.
            counts[names.setdefault(value_of(spelling), name)] += count
    return sorted((name for name, _ in counts.most_common(MAX_CATEGORIES)), key=fold)


def _mixed_units(name: str, column: Cells) -> list[str]:
    if not cells.is_text(column):
        return []
    distinct = pc.unique(column)
    if len(distinct) <= 10:
        return []
    numbers, units = cells.split_units(distinct.filter(pa.array(~cells.are_missing(distinct))))
    names = cells.unit_names(units)
    if not 0 < len(names) <= 4 or not cells.are_numbers(numbers).all():
        return []
    return [
        f"The column '{name}' has numbers in different units ({some_of(names)}), so it is not "
        "read as numbers. Write them all in one unit."
    ]
