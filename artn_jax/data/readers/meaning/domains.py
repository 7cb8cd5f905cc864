"""Finds the labels and the classes of what was read, and says what that was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from artn_jax.data.readers.formats.arrays import SHORTEST_WINDOW
from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.data.readers.meaning import (
    columns,
    date_features,
    labelling,
    logs,
    matching,
    placeholders,
    quantities,
    times,
)
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.column_kinds import DATES
from artn_jax.data.readers.meaning.gap_codes import with_gaps
from artn_jax.data.readers.meaning.join import join
from artn_jax.data.readers.meaning.labels import class_numbers, find_classes, spelling_warnings
from artn_jax.data.readers.meaning.not_classes import check_classes
from artn_jax.data.readers.meaning.survey import check_names
from artn_jax.errors import ArtnError, some_of
from artn_jax.progress import stage


@dataclass(frozen=True)
class Domains:
    source: Collection  # All of the sources, in order.
    origins: np.ndarray  # The number of the source that each of its rows is from.
    target: Collection
    label_name: str | None
    classes: tuple[str, ...]  # With --regression, ranges of the value that hold equal shares.
    labels: np.ndarray  # The source's class numbers, with -1 for none.
    target_labels: np.ndarray  # The same, and -1 for a class that the source lacks.
    unknown: list[str]  # The names of those classes.
    notes: list[str]  # What was read, for the user.
    warnings: list[str]
    # The rest have an entry for each row of the source, or are None where nothing says.
    groups: np.ndarray | None = None  # Numbers. A row without a group is one of its own.
    times: np.ndarray | None = None  # NaN where one is missing.
    spans: np.ndarray | None = None  # A window's start and stop. Two overlap if their spans do.
    weights: np.ndarray | None = None
    # With --regression, each row's number, with NaN for none.
    values: np.ndarray | None = None
    target_values: np.ndarray | None = None  # For the target's rows.
    unit: str = ""  # That those were written with.


@dataclass(frozen=True)
class _Labelling:
    """What the labels of both domains stand for."""

    classes: tuple[str, ...]
    labels: np.ndarray
    target_labels: np.ndarray
    note: str
    unknown: list[str]
    first_warnings: list[str]
    last_warnings: list[str]
    values: np.ndarray | None = None
    target_values: np.ndarray | None = None
    unit: str = ""


def label_domains(
    sources: Sequence[Collection], target: Collection, classes: Sequence[str] | None = None
) -> Domains:
    """`classes` fixes the classes and their order. By default they are those of the sources."""
    _check_options(sources, target)
    with stage("Looking at what was read"):
        parts = labelling.label_sources(sources, target)
        reading, warnings = parts[0].reading, list[str]()
        if reading.regression:
            parts = [quantities.with_values(part) for part in parts]
            target = labelling.label_known(target, matching.schema_of(parts[0]), (), parts[0])
            target = quantities.with_usable_values(target)
        else:
            parts, target, warnings = _with_known_classes(parts, target, classes)
        *parts, target = (with_gaps(one, reading.missing) for one in (*parts, target))
        parts, target = _matched(parts, target)
        if reading.window:
            parts, target = _in_windows(parts, target)
        source = join([_with_groups_and_times(part) for part in parts])

        origins = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        if reading.regression:
            found = _as_values(parts, source, target, origins)
        else:
            found = _as_classes(parts, source, target, origins, classes)
        source = _with_date_parts(source, target, found.labels)

        sizes = [f"{len(one):,} examples from {one.path}" for one in (*parts, target)]
        notes = [f"Read {', '.join(sizes[:-1])}, and {sizes[-1]}.", *source.notes, *target.notes]
        notes.append(found.note)
        warnings += [*found.first_warnings, *source.warnings, *target.warnings]
        warnings += found.last_warnings
        if source.kind == "table":
            notes += source.survey.describe()
            warnings += source.survey.warnings
            if target.kind == "table":
                warnings += columns.mismatches(target.content, source.survey.columns)
    unknown, target_labels = found.unknown, found.target_labels
    if unknown and target.folders is not None and not target.label_name and target_labels.max() < 0:
        notes.append(f"No folder in {target.path} is named after a class, so it has no labels.")
        unknown = []
    starts, length = source.starts, reading.window or 0
    return Domains(
        source=source,
        origins=origins,
        target=target,
        label_name=source.label_name,
        classes=found.classes,
        labels=found.labels,
        target_labels=target_labels,
        unknown=unknown,
        notes=list(dict.fromkeys(notes)),
        warnings=list(dict.fromkeys(warnings)),
        groups=None if source.groups is None else _group_numbers(source.groups),
        times=source.times,
        spans=None if starts is None else np.stack([starts, starts + length], 1),
        weights=source.weights,
        values=found.values,
        target_values=found.target_values,
        unit=found.unit,
    )


def split_labels(collection: Collection) -> tuple[Collection, Labels]:
    """The examples with no trace of their labels, and the labels.

    The collection is one that `label_domains` or `read_for_model` gave. Paths stay as they are,
    since they name the examples, so files from class folders still need `content_order`.
    """
    return collection.without_labels(), collection.labels


def _are_deliberate(parts: list[Collection]) -> bool:
    return all(one.labels_given or one.has_declared_classes for one in parts)


def _are_classes(parts: list[Collection]) -> bool:
    """Whether the user or the files say so."""
    label = fold(parts[0].label_name or "label")
    return _are_deliberate(parts) or label in map(fold, parts[0].reading.categorical)


def _with_known_classes(
    parts: list[Collection], target: Collection, classes: Sequence[str] | None
) -> tuple[list[Collection], Collection, list[str]]:
    names = classes or sorted({x for part in parts for x in set(part.labels) if x is not None})
    target = labelling.label_known(target, matching.schema_of(parts[0]), names, parts[0])
    target = placeholders.unless_filled(target, names)
    return (parts, target, []) if _are_classes(parts) else _without_placeholders(parts, target)


def _as_classes(
    parts: list[Collection],
    source: Collection,
    target: Collection,
    origins: np.ndarray,
    classes: Sequence[str] | None,
) -> _Labelling:
    first = [] if _are_classes(parts) else check_classes(source.labels, source.path)
    deliberate, is_nominal = _are_deliberate(parts), all(one.is_nominal for one in parts)
    classes = tuple(classes or find_classes(source.labels, source.path, deliberate, is_nominal))
    labels = class_numbers(source.labels, classes)[0]
    _check_each_has_labels(parts, labels, origins)
    first += _source_warnings(parts, labels, origins, classes)
    target_labels, unknown = class_numbers(target.labels, classes)
    counts = np.bincount(labels[labels >= 0], minlength=len(classes))
    named = [f"{name} ({count:,})" for name, count in zip(classes, counts, strict=True)]
    last = [] if source.labels_given else spelling_warnings(source.labels, classes, deliberate)
    last += _unlabelled_warnings(source, labels)
    if counts.max() > 10 and (lone := [classes[i] for i in np.flatnonzero(counts == 1).tolist()]):
        last.append(f"Only one source example has the class {some_of(lone)}. Is it a typing slip?")
    note = f"{len(classes):,} classes: {some_of(named, 40)}."
    return _Labelling(classes, labels, target_labels, note, unknown, first, last)


def _as_values(
    parts: list[Collection], source: Collection, target: Collection, origins: np.ndarray
) -> _Labelling:
    """Bins of the value stand in for classes, wherever rows are to be split or compared."""
    values, theirs = quantities.values_of(source.labels), quantities.values_of(target.labels)
    quantities.check_varies(values, source.path)
    edges, unit = quantities.bin_edges(values), quantities.shared_unit([*parts, target])
    labels = quantities.bin_numbers(values, edges)
    _check_each_has_labels(parts, labels, origins)
    return _Labelling(
        classes=quantities.bin_names(edges),
        labels=labels,
        target_labels=quantities.bin_numbers(theirs, edges),
        note=quantities.describe(values, unit),
        unknown=[],
        first_warnings=quantities.doubts(values, source.path),
        last_warnings=_unlabelled_warnings(source, labels) + quantities.doubts(theirs, target.path),
        values=values,
        target_values=theirs,
        unit=unit,
    )


def _check_options(sources: Sequence[Collection], target: Collection) -> None:
    reading = sources[0].reading
    tables = [table for one in (*sources, target) if (table := one.table)]
    options = reading.named_columns()
    if set(map(fold, reading.categorical)) <= {fold(sources[0].label_name or "label")}:
        options.pop("--categorical", None)  # The labels may be an array.
    if sources[0].kind == "vectors" and reading.window:
        tables = [matching.as_table(one).content for one in sources]
    if tables:
        check_names(tables, reading)
    elif options:
        raise ArtnError(f"{sources[0].path} is not a table. Remove {' and '.join(options)}.")
    if reading.regression and reading.class_level:
        raise ArtnError("--class-level takes classes from folders. Remove it, or --regression.")
    if reading.hop is not None and reading.window is None:
        raise ArtnError("--hop is the distance between windows. Add --window, or remove it.")
    if reading.window is not None:
        if reading.window < SHORTEST_WINDOW or reading.hop is not None and reading.hop < 1:
            raise ArtnError(f"--window must be at least {SHORTEST_WINDOW}, and --hop at least 1.")
        if reading.kind not in (None, "signal"):
            raise ArtnError(f"--window makes signals. Remove it, or --kind {reading.kind}.")
        if others := [one.path for one in sources if one.kind not in ("table", "vectors")]:
            raise ArtnError(
                f"{others[0]} is not a log with a row for each instant. Remove --window."
            )
    for one in (*sources, target):
        if not len(one):
            raise ArtnError(f"{one.path} holds no readable image. Convert it to PNG or JPEG.")


def _without_placeholders(
    parts: list[Collection], target: Collection
) -> tuple[list[Collection], Collection, list[str]]:
    labels = list({label for part in parts for label in part.labels})
    marks, warnings = placeholders.in_source(labels, target.labels)
    *parts, target = (
        replace(one, labels=placeholders.without(one.labels, marks)) for one in (*parts, target)
    )
    return parts, target, warnings


def _matched(parts: list[Collection], target: Collection) -> tuple[list[Collection], Collection]:
    """Gives all the first source's columns, or those that are shared."""
    schema, reading = matching.schema_of(parts[0]), parts[0].reading
    *later, target = (matching.with_names_of(one, schema) for one in (*parts[1:], target))
    # `join` finds the columns that several tables share, and says why each other one is left out.
    others = [*later] if schema.is_matrix or reading.window else []
    if reading.shared_columns:
        if not schema.names or not target.feature_names:
            unnamed = target if schema.names else parts[0]
            raise ArtnError(f"{unnamed.path} has no named columns. Remove --shared-columns.")
        others.append(target)
    unshared, first = matching.lacking(schema.names, others), parts[0]
    if len(unshared) == len(schema.names) > 0 and reading.shared_columns:
        raise ArtnError(f"{first.path} and {others[-1].path} share no column. Name them alike.")
    if schema.is_matrix and 0 < len(unshared) < len(schema.names):
        dropped = set(unshared)
        schema = replace(schema, names=[name for name in schema.names if name not in dropped])
        first = first.noting(f"Left out, as not every file has them: {some_of(unshared, 30)}.")
    parts = [matching.arranged(one, schema) for one in (first, *later)]
    if unshared and not schema.is_matrix:
        parts = [replace(part, unshared=frozenset(map(fold, unshared))) for part in parts]
    return parts, matching.arranged(target, schema)


def _in_windows(parts: list[Collection], target: Collection) -> tuple[list[Collection], Collection]:
    first, *later = map(matching.as_table, parts)
    cutting, notes = logs.choose_cutting(first)
    first = logs.cut(first.noting(*notes), cutting, is_source=True)
    assert first.cutting is not None
    later = [logs.cut(part, first.cutting, is_source=True) for part in later]
    if target.kind in ("table", "vectors"):
        target = logs.cut(matching.as_table(target), first.cutting)
    return [first, *later], target


def _with_groups_and_times(source: Collection) -> Collection:
    reading, table = source.reading, source.table
    if source.cutting or not (reading.group_column or reading.time_column):
        return source
    for name in filter(None, (reading.group_column, reading.time_column)):
        if not table or name not in table:
            raise ArtnError(f"{source.path} has no column '{name}'. Every source needs it.")
    assert table is not None
    return replace(
        source,
        groups=logs.group_names(table, reading.group_column) if reading.group_column else None,
        times=times.read_times(table, reading.time_column) if reading.time_column else None,
    )


def _group_numbers(names: np.ndarray) -> np.ndarray:
    numbers, is_alone = pd.factorize(names)[0], names == ""
    numbers[is_alone] = numbers.max() + 1 + np.arange(is_alone.sum())
    return np.asarray(numbers)


def _with_date_parts(source: Collection, target: Collection, labels: np.ndarray) -> Collection:
    reading = source.reading
    if source.kind != "table" or target.kind != "table" or reading.as_in_format_2:
        return source
    if reading.kind == "signal" or source.survey.texts:
        return source
    skipped = set(map(fold, (*reading.ignore, reading.group_column or "")))
    dates = [
        name
        for name, kind in zip(source.content.names, source.kinds, strict=True)
        if kind == DATES and fold(name) not in skipped and name in target.content
        if times.read_dates(target.content[name][:1000], False).notna().mean() > 0.5
    ]
    found = date_features.helpful_parts(
        source.content, sorted(dates), source.survey.columns, labels
    )
    return source.with_date_parts(found) if found else source


def _check_each_has_labels(
    parts: list[Collection], labels: np.ndarray, origins: np.ndarray
) -> None:
    for place, part in enumerate(parts):
        if labels[origins == place].max() < 0:
            raise ArtnError(
                f"{part.path} has no labels, and every source needs them. Leave it out, or give "
                "it last, as the target."
            )


def _source_warnings(
    parts: list[Collection], labels: np.ndarray, origins: np.ndarray, classes: Sequence[str]
) -> list[str]:
    """Warns of a source that shares no class with another."""
    owned = [set(labels[origins == place].tolist()) - {-1} for place in range(len(parts))]
    apart = []
    for place, (part, own) in enumerate(zip(parts, owned, strict=True)):
        if len(parts) > 1 and own.isdisjoint(set().union(*owned[:place], *owned[place + 1 :])):
            apart.append(f"{part.path} has {some_of([classes[i] for i in sorted(own)], 4)}")
    if not apart:
        return []
    return [
        f"Some sources share no class with the others: {'; '.join(apart)}. If these are the same "
        "classes under other names, name them alike."
    ]


def _unlabelled_warnings(source: Collection, labels: np.ndarray) -> list[str]:
    unlabelled = labels < 0
    if source.kind == "table" and unlabelled.any():
        unlabelled &= ~source.content.empty_rows()
    if not unlabelled.any():
        return []
    return [f"{unlabelled.sum():,} source example(s) have no label, and are left out."]
