"""Reads files for a finished model, which has already settled what their columns are."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from artn_jax import files
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.meaning import (
    class_folders,
    columns,
    labelling,
    logs,
    matching,
    opening,
    placeholders,
    quantities,
)
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.gap_codes import with_gaps
from artn_jax.data.readers.meaning.label_column import label_columns
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.data.readers.meaning.schema import Cutting, Schema
from artn_jax.data.readers.meaning.survey import check_names
from artn_jax.data.readers.options import KINDS, Reading
from artn_jax.errors import ArtnError

logger = logging.getLogger(__name__)

_FROM_SOURCE = "Remove the option, or adapt from the source data with it."


def read_for_model(
    locations: Sequence[files.PathLike],
    reading: Reading,
    kind: str,
    schema: Schema,
    classes: Sequence[object],
) -> list[Collection]:
    """Inputs for a model of some `kind`, with the labels that they have. Doubts are logged.

    Each option of `reading` takes effect, agrees with the model, or is refused.
    """
    return list(parts_for_model(locations, reading, kind, schema, classes, are_whole=True))


def parts_for_model(
    locations: Sequence[files.PathLike],
    reading: Reading,
    kind: str,
    schema: Schema,
    classes: Sequence[object],
    fills: bool = False,
    are_whole: bool = False,
) -> Iterator[Collection]:
    """The same, with a large table in parts unless the files `are_whole`.

    With `fills`, a table that lacks some columns is `filled`.
    """
    _check_options(reading, kind, schema)
    cutting = schema.cutting and _cutting(schema.cutting, reading)
    reading = replace(reading, window=cutting.window) if cutting else reading
    reading = replace(reading, kind=kind) if kind in KINDS else reading
    name = reading.label_column or schema.label or "label"
    may_be_parts = not are_whole and kind in ("table", "vectors", "text")
    is_empty, logged = True, set()
    for collection in _opened(locations, replace(reading, label_column=name), may_be_parts):
        collection = _labelled(replace(collection, reading=reading), schema, classes)
        collection = with_gaps(collection, (*schema.missing, *reading.missing))
        collection = matching.with_names_of(collection, schema)
        collection = filled(collection, schema) if fills else collection
        if cutting and collection.kind in ("table", "vectors"):
            collection = logs.cut(matching.as_table(collection), cutting)
        elif reading.hop:
            raise ArtnError(f"{collection.path} is not a log, so it is not cut. Remove --hop.")
        collection = matching.arranged(collection, schema)
        warnings = list(collection.warnings)
        if collection.kind == "table" and not fills:
            warnings += columns.mismatches(collection.content, schema.columns)
        if collection.path not in logged:  # Later parts would only say the same.
            logged.add(collection.path)
            for note in collection.notes:
                logger.info(note)
            for warning in warnings:
                logger.warning(warning)
        if len(collection):
            is_empty = False
            yield collection
    if is_empty:
        raise ArtnError(f"{locations[0]} holds no readable image. Convert them to PNG or JPEG.")


def _opened(
    locations: Sequence[files.PathLike], reading: Reading, may_be_parts: bool
) -> Iterator[Collection]:
    streams = [opening.read_parts(x, reading) if may_be_parts else None for x in locations]
    if not any(streams):
        yield from opening.read(locations, reading)
        return
    for location, parts in zip(locations, streams, strict=True):
        yield from parts or opening.read([location], reading)


def filled(collection: Collection, schema: Schema) -> Collection:
    """A table with any columns that it lacks, as empty ones. They are listed in `unshared`."""
    table, names = collection.content, list(dict.fromkeys(schema.names))
    missing = [name for name in names if name not in table] if collection.kind == "table" else []
    if len(missing) in (0, len(names)):  # Without any of them it is other data, and is refused.
        return collection
    empty = [pa.chunked_array([pa.repeat("", len(table))])] * len(missing)
    wider = replace(table, names=(*table.names, *missing), columns=(*table.columns, *empty))
    return replace(collection, content=wider, unshared=frozenset(missing))


def _check_options(reading: Reading, kind: str, schema: Schema) -> None:
    if reading.regression and reading.class_level:
        raise ArtnError("The saved model predicts a number, not classes. Remove --class-level.")
    known_as = "table" if kind == "vectors" else kind
    if reading.kind not in (None, known_as):
        raise ArtnError(f"The saved model takes {known_as} data. Remove --kind {reading.kind}.")
    used = set(map(fold, schema.names))
    described = [*schema.columns, *(schema.cutting.channels if schema.cutting else ())]
    categories = {fold(column["name"]) for column in described if "categories" in column}
    texts = used - {fold(column["name"]) for column in described} if kind == "text" else set()
    contradicting = {
        "--ignore": [name for name in reading.ignore if fold(name) in used],
        "--numeric": [x for x in reading.numeric if fold(x) not in used - categories - texts],
        "--categorical": [
            name
            for name in reading.categorical
            if fold(name)
            not in {*categories, fold(reading.label_column or schema.label or "label")}
        ],
    }
    for option, names in contradicting.items():
        if names:
            raise ArtnError(
                f"A saved model keeps its columns as they were in training, so {option} cannot "
                f"change '{names[0]}'. {_FROM_SOURCE}"
            )
    if reading.shared_columns:
        raise ArtnError(
            "A saved model needs all of its columns, so --shared-columns cannot work. "
            + _FROM_SOURCE
        )
    for option, value in {
        "--window": reading.window,
        "--hop": reading.hop,
        "--time-column": reading.time_column,
        "--group-column": reading.group_column,
    }.items():
        if value is not None and schema.cutting is None:
            raise ArtnError(
                f"The saved model was not trained on a log's windows, so {option} cannot work. "
                f"{_FROM_SOURCE}"
            )
    for option, is_given in {
        "--image-root": reading.image_root,
        "--skip-unreadable": reading.skip_unreadable,
    }.items():
        if is_given and kind != "images":
            logger.warning(f"The saved model takes no images, so {option} has no effect.")


def _cutting(saved: Cutting, reading: Reading) -> Cutting:
    if reading.window not in (None, saved.window):
        raise ArtnError(f"The saved model takes windows of {saved.window:,} rows. Remove --window.")
    return replace(
        saved,
        hop=reading.hop or saved.hop,
        time_column=reading.time_column or saved.time_column,
        group_column=reading.group_column or saved.group_column,
    )


def _labelled(collection: Collection, schema: Schema, classes: Sequence[object]) -> Collection:
    collection = labelling.with_header(collection, schema.names)
    reading, table = collection.reading, collection.table
    if table and not table.first_row:
        # A column that the source had, and left out, need not be here.
        ignore = tuple(x for x in reading.ignore if fold(x) not in map(fold, schema.header))
        check_names([table], replace(reading, ignore=ignore, categorical=(), numeric=()))
        numbered = label_columns(table, reading.label_column, by_number=True)
        if len(numbered) == 1 and fold(numbered[0]) not in map(fold, schema.names):
            collection = replace(collection, reading=replace(reading, label_column=numbered[0]))
    elif reading.ignore and not table and not collection.column_names:
        raise ArtnError(f"{collection.path} has no named columns. Remove --ignore.")
    collection = labelling.label_known(collection, schema, classes)

    given, found = reading.label_column, collection.label_name
    is_the_sources = fold(given or "") == fold(schema.label or "")
    is_other_array = given and not table and fold(given) != fold(found or "")
    if (
        given
        and not is_the_sources
        and not given.lstrip("-").isdecimal()
        and (not found or is_other_array)
    ):
        raise ArtnError(f"{collection.path} has no labels named '{given}'. Correct --label-column.")
    if reading.regression:
        return quantities.with_usable_values(collection, schema.missing)
    if reading.class_level:
        labels = class_folders.labels_at(collection.folders or (), reading.class_level)
        if class_numbers(labels, classes)[0].max(initial=-1) < 0:
            raise ArtnError(
                f"{collection.path} has no folder of the model's classes at level "
                f"{reading.class_level}. Correct or remove --class-level."
            )
        collection = replace(collection, labels=labels)
    return placeholders.unless_filled(collection, classes)
