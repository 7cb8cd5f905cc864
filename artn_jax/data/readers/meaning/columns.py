"""Turns a table into a matrix. The source decides what each column is, and names match them up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import Table, as_text, check_size
from artn_jax.data.readers.meaning.labels import match_names
from artn_jax.data.readers.meaning.numbers import read_numbers
from artn_jax.data.readers.meaning.survey import Column
from artn_jax.errors import ArtnError, some_of

_GAP, _UNKNOWN = -2, -1


def feature_names(columns: Sequence[Column]) -> list[str]:
    """The name of each column of the matrix."""
    return [
        column["name"] + ending
        for column in columns
        for ending in [f"={name}" for name in column.get("categories", ())] or [""]
    ]


def numeric_mask(columns: Sequence[Column]) -> np.ndarray:
    marks = ["categories" not in c for c in columns for _ in c.get("categories", [0])]
    return np.array(marks, bool)


def to_matrix(table: Table, columns: Sequence[Column]) -> np.ndarray:
    """Numbers as they are, and for each category a column of zeros and ones."""
    _check_present(table, [column["name"] for column in columns])
    widths = [len(column.get("categories", [0])) for column in columns]
    starts = dict(zip((c["name"] for c in columns), np.cumsum([0, *widths]), strict=False))
    check_size(table.path, len(table), sum(widths) or 1)
    matrix = np.zeros((len(table), sum(widths)), np.float32)
    for name, values in read_numbers(table, [c for c in columns if "categories" not in c]):
        matrix[:, starts[name]] = values
    for column in columns:
        if "categories" in column:
            places = _places(table[column["name"]], column["categories"])
            rows = np.flatnonzero(places >= 0)
            matrix[rows, starts[column["name"]] + places[rows]] = 1
    return matrix


def to_texts(table: Table, names: Sequence[str]) -> list[str]:
    """For each row, the text of some columns, with a line for each that is not empty."""
    _check_present(table, names)
    rows = zip(*(table.text(name) or () for name in names), strict=True)
    return ["\n".join(filter(None, row)) for row in rows]


def mismatches(table: Table, columns: Sequence[Column]) -> list[str]:
    """Warnings about the columns that tell a model nothing here, though they did in the source."""
    warnings, empty = [], []
    for column in columns:
        name = column["name"]
        if name not in table:
            continue
        if cells.are_missing(table[name]).all():
            empty.append(name)
        elif "categories" in column:
            places = _places(table[name], column["categories"])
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
    typed, expected = set(map(fold, table.first_row)), set(map(fold, names))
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


def _check_present(table: Table, names: Sequence[str]) -> None:
    if missing := [name for name in names if name not in table]:
        raise ArtnError(
            f"{table.path} is missing the column {some_of(missing)}, which the source has. Its own "
            f"are {some_of(table.names)}. Add the column, or adapt again with --ignore."
        )


def _places(column: Cells, categories: Sequence[str]) -> np.ndarray:
    """Each cell's place among the categories."""
    text = as_text(column)
    distinct = pc.unique(text)
    spellings = [fold(spelling) for spelling in distinct.to_pylist()]
    places = match_names(
        [x for x in spellings if not cells.is_missing(x)], list(map(fold, categories))
    )
    numbers = np.array([places.get(spelling, _GAP) for spelling in spellings], np.int32)
    return np.asarray(numbers[np.asarray(pc.index_in(text, distinct))])
