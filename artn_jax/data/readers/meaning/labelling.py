"""Gives collections their labels, from a column or from a level of folders."""

from collections.abc import Sequence
from dataclasses import replace

from artn_jax.data.readers.formats.names import LABEL_NAMES, Labels, fold
from artn_jax.data.readers.formats.tables import Table
from artn_jax.data.readers.meaning import class_folders, columns, lists, matching
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.label_column import (
    could_be_classes,
    find_label,
    label_columns,
    read_labels,
    with_class_names,
)
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.data.readers.meaning.not_classes import without_flags
from artn_jax.data.readers.meaning.schema import Schema
from artn_jax.errors import ArtnError, some_of


def label_sources(sources: Sequence[Collection], target: Collection) -> list[Collection]:
    """Later tables follow the first, where they can."""
    first = _label_source(sources[0], target)
    labelled = [first]
    for source in sources[1:]:
        if source.kind == first.kind == "table" and not source.labels_given:
            source = _with_names(source, first.header, first.label_name)
            if first.label_name and label_columns(source.content, first.label_name):
                reading = replace(source.reading, label_column=first.label_name)
                source = replace(source, reading=reading)
        labelled.append(_label_source(source, target))
    return labelled


def label_known(
    collection: Collection,
    schema: Schema,
    classes: Sequence[object],
    source: Collection | None = None,
) -> Collection:
    """Labels a target or a model's input, which needs none."""
    collection = matching.oriented(collection, schema)
    if collection.kind == "table":
        collection = _with_names(collection, schema.header, schema.label)
    if collection.labels_given:
        return collection
    table, regression = collection.table, collection.reading.regression
    names = _known_columns(collection, table, schema) if table else []
    try:
        if regression and table and names:
            labels = read_labels(table, names, regression)
        elif regression:  # The name of a folder is no value.
            labels = collection.labels if collection.folders is None else [None] * len(collection)
        elif table and names:
            labels = read_labels(table, names)
            if known := _stored_names(names[0], collection, source):
                labels = _first_known([with_class_names(labels, known), labels], classes)
        else:
            labels = without_flags(collection.labels, collection.path)
    except ArtnError as error:
        warnings = (*collection.warnings, f"The labels of {collection.path} are not used. {error}")
        collection, labels = replace(collection, warnings=warnings), [None] * len(collection)
    if collection.folders is not None and not regression:
        level = class_folders.known_level(
            collection.folders, classes, collection.reading.class_level
        )
        by_folder = class_folders.labels_at(collection.folders, level)
        labels = _first_known([labels, by_folder], classes) if names else by_folder
    collection = replace(collection, labels=labels)
    return _without_columns(collection, table, names) if table else collection


def _stored_names(column: str, *collections: Collection | None) -> Sequence[str]:
    """The class names that the first of some files stores for a column's numbers."""
    for one in collections:
        if one and one.table and (names := one.table.value_names.get(fold(column))):
            return names
    return ()


def _first_known(readings: list[Labels], classes: Sequence[object]) -> Labels:
    """The first reading of the labels that has any of the classes."""
    return max(readings, key=lambda labels: class_numbers(labels, classes)[0].max(initial=-1) >= 0)


def with_header(collection: Collection, expected: Sequence[str]) -> Collection:
    """Names such as 450 and 520 look like data, until they are known to be expected."""
    if collection.kind != "table" or not collection.content.first_row:
        return collection
    table = columns.with_header(collection.content, expected)
    return replace(collection, content=table, labels=[None] * len(table))


def _label_source(source: Collection, target: Collection) -> Collection:
    reading = source.reading
    if source.labels_given:
        return source
    if source.folders is not None and reading.regression and source.listing is None:
        raise ArtnError(
            f"{source.path} is a folder, whose names are classes, and --regression needs a number "
            "for each file. Give a CSV file with the paths of the images, or the texts, and a "
            "column of numbers."
        )
    if (
        source.folders is not None
        and not reading.regression
        and not _is_labelled_by_metadata(source)
    ):
        others = sorted({name for parts in set(target.folders or ()) for name in parts})
        level = reading.class_level or class_folders.source_level(
            source.path, source.folders, others
        )
        labels = class_folders.labels_at(source.folders, level)
        note = f"The classes of {source.path} are its folders at level {level}."
        return replace(source, labels=labels, notes=(*source.notes, note))
    if source.listing is not None:
        if len(source.listing.names) == 1:
            return replace(source, labels=[None] * len(source)) if reading.regression else source
        table = source.listing
        names = lists.find_list_label(table, source.path_column, reading)
    elif source.kind == "table":
        table = source.content
        theirs = with_header(target, table.names).content if target.kind == "table" else None
        names = find_label(table, theirs, reading)
    else:
        return _with_own_labels(source)
    notes = [f"Labels are in the column '{names[0]}'."]
    if len(names) > 1:
        notes = [f"Labels are one-hot, in the columns {some_of(names)}."]
    if table.first_row:
        notes.insert(0, f"{source.path} has no header, so its columns are numbered from 1.")
    if source.folders is not None:
        other_way = "" if reading.regression else " --class-level takes them from the folders."
        notes = [f"Labels are in the column '{names[0]}' of {table.path.name}.{other_way}"]
    labels = read_labels(table, names, reading.regression)
    if class_names := table.value_names.get(fold(names[0])):
        labels = with_class_names(labels, class_names)
    is_nominal = table.is_nominal(names[0]) and len(names) == 1 or bool(class_names)
    source = replace(source, labels=labels, is_nominal=is_nominal).noting(*notes)
    return _without_columns(source, table, names)


def _is_labelled_by_metadata(source: Collection) -> bool:
    """Whether a folder's `metadata.csv` has the classes. It may hold only captions or cameras."""
    table, reading = source.listing, source.reading
    if table is None or reading.class_level:
        return False
    if reading.label_column or any(fold(name) in LABEL_NAMES for name in table.names):
        return True
    likely = lists.likely_labels(table, source.path_column, reading)
    likely = [name for name in likely if could_be_classes(table, name)]
    levels = class_folders.possible_levels(source.folders or ())
    if not likely or not levels:
        return bool(likely)
    by_folder = class_folders.labels_at(source.folders or (), levels[0])
    if any(table.text(name) == by_folder for name in likely):
        return False
    raise ArtnError(
        f"Which are the classes of {source.path}? Add --label-column {likely[0]} for that "
        f"column of {table.path.name}, or --class-level {levels[0]} for the folders "
        f"{some_of(sorted(set(filter(None, by_folder))), 4)}."
    )


def _without_columns(collection: Collection, table: Table, names: list[str]) -> Collection:
    """Once the labels are read, their columns go, so that no later step can see them."""
    rest = collection.with_table(table.without(names))
    return replace(rest, label_name=",".join(names) or None, header=table.names)


def _with_own_labels(source: Collection) -> Collection:
    """A matrix, or a plain list of images."""
    given, notes = source.reading.label_column, source.notes
    is_array = source.kind in ("vectors", "arrays") and not source.svmlight
    if is_array and given and fold(given) != fold(source.label_name or ""):
        raise ArtnError(f"{source.path} has no array '{given}'. Correct --label-column.")
    if is_array and source.label_name is None and source.path.suffix.lower() == ".mat":
        raise ArtnError(
            f"{source.path} has no array named labels, y or gnd. Name the array of labels with "
            "--label-column, or save one beside the features."
        )
    if is_array and source.label_name is None:
        raise ArtnError(
            f"{source.path} has no labels. Save them beside the features, with "
            "numpy.savez(path, X=X, y=y). For a sparse matrix, add y to the arrays of the file: "
            "numpy.savez(path, **numpy.load(path), y=y)."
        )
    if is_array:
        notes = (*notes, f"Labels are in the array '{source.label_name}'.")
    if source.reading.regression:
        return replace(source, notes=notes)
    return replace(source, labels=without_flags(source.labels, source.path), notes=notes)


def _known_columns(collection: Collection, table: Table, schema: Schema) -> list[str]:
    reading, label = collection.reading, schema.label
    if (
        schema.is_matrix
        and label
        and (label not in table or fold(label) in map(fold, schema.names))
    ):
        label = None  # The name of an array says little about that of a column.
    names = label_columns(table, reading.label_column or label or "label")
    if not names and collection.listing and collection.folders is None and len(table.names) == 2:
        others = [name for name in table.names if name and name != collection.path_column]
        names = others if table.first_row or not reading.label_column else []
    if not names and not reading.label_column and collection.listing is not None:
        names = label_columns(table, "label") or label_columns(table, "class")
    if not names and label and reading.label_column:  # The option gave the column's number.
        names = label_columns(table, label) if reading.label_column.lstrip("-").isdecimal() else []
    return names


def _with_names(collection: Collection, header: Sequence[str], label: str | None) -> Collection:
    """Names the columns of a table without a header after those of the source."""
    collection = with_header(collection, header)
    table = collection.content
    if not table.first_row or not header:
        return collection
    labels = [name for name in header if name == label or name in (label or "").split(",")]
    note = f"{table.path} has no header, so its columns are matched by position."
    table = columns.by_position(table, header, labels)
    return replace(collection, content=table, notes=(*collection.notes, note))
