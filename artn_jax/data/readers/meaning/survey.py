"""Decides what each column of a table holds: numbers, categories, text, or nothing to learn."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.offsets import large_offsets
from artn_jax.data.readers.formats.tables import Declared, Table, as_text
from artn_jax.data.readers.meaning.column_kinds import (
    CATEGORY,
    COUNTER,
    DATES,
    EMPTY,
    ID,
    NUMBER,
    TEXT,
    id_or_category,
    is_id_name,
    kind_of,
    unit_of,
)
from artn_jax.data.readers.meaning.labels import value_of
from artn_jax.data.readers.meaning.schema import Column
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, some_of

MAX_CATEGORIES = 200  # Rarer ones count as missing.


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
        categories = [c for c in in_order if "categories" in c and "part" not in c]
        lists = {
            "Numbers": [c["name"] + (f" (in {c['unit']})" if "unit" in c else "") for c in numbers],
            "Categories": [f"{c['name']} ({len(c['categories'])})" for c in categories],
            "Parts of dates, which help on the latest rows": [
                f"{c['name']} ({c['part']})" for c in in_order if "part" in c
            ],
            "Text": self.texts,
            "Left out": self.reasons(),
        }
        lines = [f"{title}: {some_of(names, 30)}." for title, names in lists.items() if names]
        if self.left_out:
            lines[-1] += numeric_hint(self.left_out)
        return lines

    def with_date_parts(self, parts: Sequence[Column]) -> "Survey":
        used = {part["name"] for part in parts}
        left_out = [pair for pair in self.left_out if pair[0] not in used]
        return replace(self, columns=[*self.columns, *parts], left_out=left_out)

    def reasons(self) -> list[str]:
        return [f"{name or 'an unnamed column'} ({reason})" for name, reason in self.left_out]


def survey(
    table: Table,
    kinds: Sequence[str],
    header: Sequence[str],
    reading: Reading,
    unshared: Collection[str],
) -> Survey:
    """`kinds` are those of `kinds_of`, for a table without its labels."""
    order = sorted(range(len(kinds)), key=lambda place: fold(table.names[place]))
    named = [(table.names[place], table.columns[place]) for place in order]
    categorical = set(map(fold, reading.categorical))
    reasons = dict.fromkeys(unshared, "not in every file")
    for option, names in reading.named_columns().items():
        if option not in ("--categorical", "--numeric"):
            reasons |= dict.fromkeys(map(fold, names), option)
    kinds = [reasons.get(fold(table.names[at]), kinds[at]) for at in order]
    kinds = _with_short_text(named, kinds, reading)

    columns, texts, left_out, warnings = [], [], [], []
    for (name, column), kind in zip(named, kinds, strict=True):
        if kind == NUMBER:
            columns.append(_number_column(name, column, reading))
        elif kind == CATEGORY:
            columns.append(_category_column(name, column, table.is_nominal(name)))
        elif kind == TEXT and reading.kind not in ("table", "signal"):
            texts.append(name)
        elif name or kind != EMPTY:  # A separator at the end of each line makes an empty one.
            left_out.append((name, kind))
        if kind in (CATEGORY, ID) and fold(name) not in categorical:
            warnings += _mixed_units(name, column)
    return Survey(columns, texts, left_out, tuple(header), tuple(warnings))


def kinds_of(table: Table, reading: Reading) -> list[str]:
    """What each column holds. The user's word comes first, and then the file's."""
    asked = dict.fromkeys(map(fold, reading.categorical), CATEGORY)
    asked |= dict.fromkeys(map(fold, reading.numeric), NUMBER)
    kinds = []
    for name, column in table.items():
        kind = _as_declared(name, column, table.declared.get(fold(name)))
        kinds.append(kind if kind == EMPTY else asked.get(fold(name), kind))
    return kinds


def numeric_hint(left_out: Sequence[tuple[str, str]]) -> str:
    """The way to get back a column of measurements that was taken for an id."""
    if not any(name and reason in (ID, COUNTER) for name, reason in left_out):
        return ""
    return " If one of these holds measurements, name it in --numeric."


def check_names(tables: list[Table], reading: Reading) -> None:
    """Refuses an option that names a column which no table has, or that another contradicts."""
    if both := set(map(fold, reading.numeric)) & set(map(fold, reading.categorical)):
        raise ArtnError(f"--numeric and --categorical both name {min(both)}. Remove it from one.")
    for option, names in reading.named_columns().items():
        if absent := [name for name in names if not any(name in table for table in tables)]:
            raise ArtnError(
                f"{option} names {some_of(absent)}, which {tables[0].path} lacks. "
                f"It has {some_of(tables[0].names, 12)}."
            )


def _as_declared(name: str, column: Cells, declared: Declared | None) -> str:
    """No format has a type for ids, so a declared column may still be one."""
    kind = kind_of(name, column)
    if declared is None or kind == EMPTY and declared != Declared.NOMINAL:
        return kind
    if declared == Declared.DATES:
        return DATES
    if declared == Declared.NUMBERS:
        return kind if kind in (COUNTER, DATES) or kind == ID and is_id_name(name) else NUMBER
    if declared == Declared.CATEGORIES:
        return CATEGORY if kind == NUMBER else kind
    distinct = set(pc.unique(column).to_pylist()) - {""}
    if declared == Declared.STRINGS:
        otherwise = id_or_category(len(distinct), len(column))
        is_measured = otherwise == ID and cells.matching(column, r"\.\d").any()  # No id has those.
        return otherwise if kind in (NUMBER, COUNTER) and not is_measured else kind
    return EMPTY if not distinct else ID if len(distinct) == len(column) > 20 else CATEGORY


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


def _number_column(name: str, column: Cells, reading: Reading) -> Column:
    described: Column = {"name": name}
    if not cells.is_text(column):
        possible = [np.asarray(column)]
    elif not (possible := list(cells.readings(column).values())) and (unit := unit_of(column)):
        described["unit"] = unit
        possible = list(cells.readings(cells.split_units(column)[0]).values())
    if any(np.any(np.abs(values) >= 1000) for values in possible):
        described["thousands"] = True
    # Where the decimal mark is still open, so is the offset.
    offsets = {float(large_offsets(values[:, None])[0]) for values in possible}
    if len(offsets) == 1 and any(offsets) and not reading.as_in_format_2:
        described["offset"] = offsets.pop()
    return described


def _category_column(name: str, column: Cells, is_nominal: bool) -> Column:
    if not is_nominal:
        return {"name": name, "categories": _categories(column)}
    counts = Counter(filter(None, column.to_pylist()))
    commonest = sorted(counts, key=lambda value: (-counts[value], value))[:MAX_CATEGORIES]
    return {
        "name": name,
        "categories": sorted(commonest, key=lambda x: (fold(x), x)),
        "nominal": True,
    }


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
