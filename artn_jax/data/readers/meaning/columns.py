"""Turns a table into a matrix. The source decides what each column is, and names match them up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import MAX_COLUMNS, Table, as_text, check_size
from artn_jax.data.readers.meaning import grids, times
from artn_jax.data.readers.meaning.labels import match_names
from artn_jax.data.readers.meaning.numbers import read_numbers
from artn_jax.data.readers.meaning.schema import Column
from artn_jax.errors import ArtnError, some_of

_GAP, _UNKNOWN = -2, -1


def feature_names(columns: Sequence[Column]) -> list[str]:
    """The name of each column of the matrix."""
    return [
        column["name"]
        + (f" ({column['part']})" if "part" in column else "")
        + (f" minus {column['offset']:.0f}" if "offset" in column else "")
        + ending
        for column in columns
        for ending in [f"={name}" for name in column.get("categories", ())] or [""]
    ]


def numeric_mask(columns: Sequence[Column]) -> np.ndarray:
    marks = ["categories" not in c for c in columns for _ in c.get("categories", [0])]
    return np.array(marks, bool)


def to_matrix(table: Table, columns: Sequence[Column]) -> np.ndarray:
    """Numbers as they are, and for each category a column of zeros and ones."""
    check_present(table.path, table.names, [column["name"] for column in columns])
    widths = [len(column.get("categories", [0])) for column in columns]
    starts = np.cumsum([0, *widths])[:-1]
    by_name = dict(zip((column["name"] for column in columns), starts, strict=True))
    check_size(table.path, len(table), sum(widths) or 1)
    offsets = {c["name"]: np.float64(c["offset"]) for c in columns if "offset" in c}
    matrix = np.zeros((len(table), sum(widths)), np.float32)
    for name, values in read_numbers(table, [c for c in columns if "categories" not in c]):
        matrix[:, by_name[name]] = values - offsets[name] if name in offsets else values
    for column, start in zip(columns, starts, strict=True):
        if "categories" in column:
            places = _places(table[column["name"]], column)
            rows = np.flatnonzero(places >= 0)
            matrix[rows, start + places[rows]] = 1
    return matrix


def to_texts(table: Table, names: Sequence[str]) -> list[str]:
    """For each row, the text of some columns, with a line for each that is not empty."""
    check_present(table.path, table.names, names)
    rows = zip(*(table.text(name) or () for name in names), strict=True)
    return ["\n".join(filter(None, row)) for row in rows]


def mismatches(table: Table, columns: Sequence[Column]) -> list[str]:
    """Warnings about the columns that tell a model nothing here, though they did in the source."""
    warnings = []
    empty: list[str] = []
    for column in columns:
        name = column["name"]
        if name not in table:
            continue
        places = _places(table[name], column) if "categories" in column else None
        if (cells.are_missing(table[name]) if places is None else places == _GAP).all():
            empty += [] if name in empty[-1:] else [name]
        elif places is not None and "part" not in column:
            share = np.mean(places[places != _GAP] == _UNKNOWN)
            if share > 0.5:
                example = as_text(table[name])[int(np.argmax(places == _UNKNOWN))].as_py()
                warnings.append(
                    f"In {table.path}, {share:.0%} of the column '{name}' is no known category, "
                    f"such as {example[:40]!r}. The source has {some_of(column['categories'], 5)}. "
                    "Such cells count as empty. Spell them alike, or adapt with --ignore."
                )
    if empty:
        warnings.append(
            f"In {table.path}, these columns are empty: {some_of(empty)}. A model that relies on "
            "them loses accuracy. Fill them in, or adapt with --ignore."
        )
    if blank := int(table.empty_rows().sum()):
        warnings.append(f"{table.path} has {blank:,} empty row(s). Their predictions are guesses.")
    return warnings


def with_header(table: Table, names: Sequence[str]) -> Table:
    """Takes the first row for the header after all, if it holds names that were expected."""
    typed, expected = set(map(grids.name_key, table.first_row)), set(map(grids.name_key, names))
    if len(table) < 2 or 2 * len(typed & expected) <= len(expected):
        return table
    named = replace(table, names=table.first_row, first_row=(), last_is_label=False)
    return named.select(np.arange(len(table)) > 0)


def by_position(table: Table, header: Sequence[str], label_columns: Sequence[str]) -> Table:
    """Gives a table without a header the source's, with or without its labels."""
    unlabelled = [name for name in header if name not in label_columns]
    for names in (header, unlabelled):
        if table.first_row and len(names) == len(table.names):
            return replace(table, names=tuple(names))
    if table.first_row:
        raise ArtnError(
            f"{table.path} has no header and {len(table.names)} columns, and the source has "
            f"{len(unlabelled)} without its labels. Add a header, or give the same columns."
        )
    return table


def check_present(path: object, own: Sequence[str], names: Sequence[str]) -> None:
    present = set(map(fold, own))
    missing = [name for name in dict.fromkeys(names) if fold(name) not in present]
    if not missing:
        return
    fix = "or adapt from the source data with --shared-columns, which uses those that both have."
    theirs, ours = grids.find_grid(own), grids.find_grid(names)
    if theirs and ours and theirs.affixes == ours.affixes and set(missing) <= set(ours.names):
        is_cut_short = theirs.points[0] > ours.points[0] or theirs.points[-1] < ours.points[-1]
        if grids.are_different(theirs, ours) or is_cut_short and not ours.affixes[0]:
            raise ArtnError(
                f"{path} is missing the column {some_of(missing, 4)}. The grids differ too much to "
                f"interpolate: it has {theirs.describe()}, and the source {ours.describe()}. "
                f"Resample it, {fix}"
            )
    raise ArtnError(
        f"{path} is missing the column {some_of(missing)}, which the source has. Its own are "
        f"{some_of(own)}. Add what it lacks, {fix}"
    )


def check_not_transposed(table: Table, names: Sequence[str]) -> None:
    """Refuses a table that has the source's columns as its rows, as tables of genes often do."""
    missing = {grids.name_key(name) for name in names if name and name not in table}
    if len(missing) < max(len(names) / 2, 2) or len(table) > MAX_COLUMNS:
        return
    for place, column in enumerate(table.columns[:3]):
        held = as_text(column).to_pylist()
        found = missing.intersection(map(grids.name_key, held))
        # Row numbers are no evidence, even if the source's columns are numbered.
        is_counter = held[:2] in (["0", "1"], ["1", "2"])
        if len(found) > max(min(len(missing), len(held)) / 2, 1) and not is_counter:
            which = "first column" if place == 0 else f"column '{table.names[place]}'"
            raise ArtnError(
                f"{table.path} is transposed: its {which} holds the source's column names, such as "
                f"{next(x for x in held if grids.name_key(x) in found)}. Save it with a row for "
                "each example, as pandas.read_csv(path, index_col=0).T.to_csv(path) does."
            )


def _places(column: Cells, described: Column) -> np.ndarray:
    """Each cell's place among the categories."""
    categories = described["categories"]
    if "part" in described:
        own_order = times.is_day_first(column)
        dates = times.read_dates(
            column, described["day_first"] if own_order is None else own_order, True
        )
        column = pa.array(times.part_of(dates, described["part"]))
    text = as_text(column)
    distinct = pc.unique(text).to_pylist()
    exact = {name: at for at, name in enumerate(categories)} if described.get("nominal") else {}
    spellings = [fold(spelling) for spelling in distinct]
    known = list(map(fold, categories))
    is_named = set(known) if exact else set()
    places = match_names([x for x in spellings if x in is_named or not cells.is_missing(x)], known)
    numbers = np.array([exact.get(x, places.get(fold(x), _GAP)) for x in distinct], np.int32)
    return np.asarray(numbers[np.asarray(pc.index_in(text, pa.array(distinct, pa.string())))])
