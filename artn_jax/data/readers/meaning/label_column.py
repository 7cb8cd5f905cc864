"""Which column of a table holds the labels, and the labels in it."""

import os
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.names import LABEL_NAMES, NO_LABEL, Labels, fold
from artn_jax.data.readers.formats.tables import Table, as_text
from artn_jax.data.readers.meaning.column_kinds import CATEGORY, EMPTY, NUMBER, kind_of
from artn_jax.data.readers.meaning.labels import truth_of, value_of
from artn_jax.data.readers.meaning.not_classes import are_measurements, from_flags, without_flags
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, some_of

_FLAG_NAME = re.compile(rf"({'|'.join(LABEL_NAMES)})([ _.=:-].+|\[?\d+\]?)")


def find_label(source: Table, target: Table | None, reading: Reading) -> list[str]:
    """The name of the label column, or those of one-hot columns."""
    if reading.label_column is not None:
        if given := label_columns(source, reading.label_column, by_number=True):
            return given
        raise ArtnError(
            f"{source.path} has no column '{reading.label_column}'. "
            f"It has {some_of(source.names, 12)}."
        )
    features = reading.not_labels()
    names = [name for name in source.names if name and fold(name) not in features]
    usual = [name for name in names if fold(name) in LABEL_NAMES]
    if plain := [name for name in usual if fold(name) == "label"]:
        return plain[:1]
    lacking = []
    if target is not None and not source.first_row and not target.first_row:
        lacking = [name for name in names if name not in target or _is_empty(target, name)]
    if len(found := [name for name in usual if name in lacking]) == 1:
        return found
    if reading.regression:
        return [_find_number(source, names, usual, lacking)]
    usual = [name for name in usual if not _is_coordinate(source, name)]
    ends = lacking if len(lacking) <= 50 else lacking[:25] + lacking[-25:]
    possible = [name for name in ends if kind_of(name, source[name]) in (NUMBER, CATEGORY)]
    likely = [name for name in possible if could_be_classes(source, name)]
    if len(usual) == 1 and len(likely) == 1:
        if could_be_classes(source, usual[0]):
            raise _ask(source, f"It could be {usual[0]}, or {likely[0]}, which the target lacks.")
        return likely
    if len(usual) == 1:
        return usual
    for flags in ([name for name in names if _FLAG_NAME.fullmatch(fold(name))], possible):
        if len(flags) > 1 and all(_flags(source, name) is not None for name in flags):
            return flags
    for found in (likely, possible, lacking):
        if len(found) == 1:
            return found
    if source.last_is_label and names:
        if source.is_nominal(names[-1]):
            return names[-1:]
        ends = [name for name in (names[-1], names[0]) if could_be_classes(source, name)]
        return ends[:1] or names[-1:]
    raise _ask(source, f"The header has {some_of(source.names, 12)}.")


def _find_number(source: Table, names: list[str], usual: list[str], lacking: list[str]) -> str:
    """The same clues as for classes, but a column of numbers goes before one of words."""
    usual = [name for name in usual if fold(name) != "y" or not ("x" in source and "z" in source)]
    ends = lacking if len(lacking) <= 50 else lacking[:25] + lacking[-25:]
    named, absent = ([x for x in some if _holds_numbers(source, x)] for some in (usual, ends))
    if len(named) == len(absent) == 1:
        raise _ask(source, f"It could be {named[0]}, or {absent[0]}, which the target lacks.")
    for found in (named, absent, usual, lacking):
        if len(found) == 1:
            return found[0]
    if source.last_is_label and names:
        return next((x for x in (names[-1], names[0]) if _holds_numbers(source, x)), names[-1])
    raise _ask(source, f"The header has {some_of(source.names, 12)}.")


def _holds_numbers(table: Table, name: str) -> bool:
    return kind_of(name, table[name]) == NUMBER


def label_columns(table: Table, label: str | None, by_number: bool = False) -> list[str]:
    """The table's own names for the columns that `label` stands for, or none if it lacks any."""
    if not label:
        return []
    own = {fold(name): name for name in table.names}
    if label in table:
        return [own[fold(label)]]
    if by_number and re.fullmatch(r"-?[1-9]\d{0,5}", label) and abs(int(label)) <= len(table.names):
        return [table.names[int(label) - 1 if int(label) > 0 else int(label)]]
    if spread := [name for name in table.names if fold(name).startswith(fold(label) + "[")]:
        return spread
    parts = label.split(",")
    return [own[fold(part)] for part in parts] if all(part in table for part in parts) else []


def read_labels(table: Table, names: list[str], regression: bool = False) -> Labels:
    if not names:
        return [None] * len(table)
    if regression and len(names) > 1:
        raise ArtnError(
            f"--regression predicts one number, and {table.path} has the labels "
            f"{some_of(names, 4)}. Name one column with --label-column."
        )
    if regression and not cells.is_text(table[names[0]]):
        # No mark is in doubt here. A third decimal could put it in doubt, and a fourth cannot.
        return [x and re.sub(r"\.\d{3}$", r"\g<0>0", x) for x in table.text(names[0]) or ()]
    if regression:
        return table.text(names[0]) or []
    if len(names) > 1:
        flags = [_flags(table, name) for name in names]
        values = np.stack([np.full(len(table), 0.5) if f is None else f for f in flags], 1)
        return from_flags(values, _class_names(names), f"{table.path} ({some_of(names, 4)})")
    text = as_text(table[names[0]])
    distinct = pc.unique(text)
    # Rows share one string for each class, which matters for a million of them.
    gaps = ("",) if table.is_nominal(names[0]) else NO_LABEL
    spellings = [None if x.lower() in gaps else x for x in distinct.to_pylist()]
    labels = np.array(spellings, object)[np.asarray(pc.index_in(text, distinct))].tolist()
    return labels if table.is_nominal(names[0]) else without_flags(labels, table.path)


def with_class_names(labels: Labels, names: Sequence[str]) -> Labels:
    """The names that a file stores for the labels 0, 1, 2 and so on. -1 is its mark for none."""
    numbered: dict[object, str | None] = {-1: None, **dict(enumerate(names))}
    named = {x: x and numbered.get(value_of(x), x) for x in set(labels)}
    return [named[label] for label in labels]


def _ask(source: Table, hint: str) -> ArtnError:
    return ArtnError(
        f"Which column of {source.path} holds the labels? Name it with --label-column. {hint}"
    )


def _is_empty(table: Table, name: str) -> bool:
    return bool(cells.are_missing(table[name][:1])[0]) and kind_of(name, table[name]) == EMPTY


def _is_coordinate(table: Table, name: str) -> bool:
    if fold(name) != "y" or "x" not in table:
        return False
    return "z" in table or not could_be_classes(table, name)


def could_be_classes(table: Table, name: str) -> bool:
    counts = Counter(cell for cell in table.text(name) or () if not cells.is_missing(cell))
    return 1 < len(counts) <= max(counts.total() / 2, 2) and not are_measurements(counts)


def _flags(table: Table, name: str) -> np.ndarray | None:
    """A column as 0, 1 and NaN, if it holds only truth values."""
    text = as_text(table[name])
    distinct = pc.unique(text)
    values = [np.nan if cells.is_missing(x) else truth_of(x) for x in distinct[:9].to_pylist()]
    if None in values or len(distinct) > 9:
        return None
    return np.asarray(np.array(values, np.float32)[np.asarray(pc.index_in(text, distinct))])


def _class_names(names: list[str]) -> list[str]:
    """`cat` and `cow`, from `label_cat` and `label_cow`."""
    shared = re.match(rf".*[ _.=:\[-]|(?i:{'|'.join(LABEL_NAMES)})$|", os.path.commonprefix(names))
    start = shared.end() if shared else 0
    return [name[start:].removesuffix("]") or name for name in names]
