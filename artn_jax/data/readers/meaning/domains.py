"""Finds the labels and the classes of what was read, and says what that was."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from artn_jax import files
from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.data.readers.meaning import columns, labelling, opening
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.join import join
from artn_jax.data.readers.meaning.labels import class_numbers, find_classes, spelling_warnings
from artn_jax.data.readers.meaning.not_classes import check_classes
from artn_jax.data.readers.meaning.survey import check_names
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, some_of
from artn_jax.progress import stage

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Domains:
    source: Collection  # All of the sources, in order.
    origins: np.ndarray  # The number of the source that each of its rows is from.
    target: Collection
    label_name: str | None
    classes: tuple[str, ...]
    labels: np.ndarray  # The source's class numbers, with -1 for none.
    target_labels: np.ndarray  # The same, and -1 for a class that the source lacks.
    unknown: list[str]  # The names of those classes.
    notes: list[str]  # What was read, for the user.
    warnings: list[str]


def label_domains(
    sources: Sequence[Collection], target: Collection, classes: Sequence[str] | None = None
) -> Domains:
    """`classes` fixes the classes and their order. By default they are those of the sources."""
    _check_options(sources, target)
    with stage("Looking at what was read"):
        labelled = labelling.label_sources(sources, target)
        source = join(labelled)
        deliberate = all(one.labels_given or one.folders is not None for one in labelled)
        is_declared = fold(source.label_name or "label") in map(fold, source.reading.categorical)
        warnings = [] if deliberate or is_declared else check_classes(source.labels, source.path)
        classes = tuple(classes or find_classes(source.labels, source.path, deliberate))
        header = (labelled[0].header or labelled[0].content.names) if source.kind == "table" else ()
        target = labelling.label_known(target, source.label_name, classes, header)
        labels = class_numbers(source.labels, classes)[0]
        target_labels, unknown = class_numbers(target.labels, classes)

        counts = np.bincount(labels[labels >= 0], minlength=len(classes))
        sizes = [f"{len(one):,} examples from {one.path}" for one in (*labelled, target)]
        named = [f"{name} ({count:,})" for name, count in zip(classes, counts, strict=True)]
        notes = [f"Read {', '.join(sizes[:-1])}, and {sizes[-1]}.", *source.notes, *target.notes]
        notes.append(f"{len(classes):,} classes: {some_of(named, 40)}.")
        warnings += [*source.warnings, *target.warnings]
        if not source.labels_given:
            warnings += spelling_warnings(source.labels, classes, deliberate)
        warnings += _count_warnings(source, labels, counts, classes)
        if source.kind == "table":
            notes += source.survey.describe()
            warnings += source.survey.warnings
            if target.kind == "table":
                warnings += columns.mismatches(target.content, source.survey.columns)
    if unknown and target.folders is not None and target_labels.max() < 0:
        notes.append(f"No folder in {target.path} is named after a class, so it has no labels.")
        unknown = []
    origins = np.repeat(np.arange(len(labelled)), [len(one) for one in labelled])
    notes, warnings = list(dict.fromkeys(notes)), list(dict.fromkeys(warnings))
    return Domains(
        source=source,
        origins=origins,
        target=target,
        label_name=source.label_name,
        classes=classes,
        labels=labels,
        target_labels=target_labels,
        unknown=unknown,
        notes=notes,
        warnings=warnings,
    )


def split_labels(collection: Collection) -> tuple[Collection, Labels]:
    """The examples with no trace of their labels, and the labels.

    The collection is one that `label_domains` or `read_for_model` gave. Paths stay as they are,
    since they name the examples, so files from class folders still need `content_order`.
    """
    return collection.without_labels(), collection.labels


def read_for_model(
    locations: Sequence[files.PathLike],
    reading: Reading,
    label_name: str | None,
    classes: Sequence[object] = (),
    header: Sequence[str] = (),
    expected: Sequence[str] = (),
) -> list[Collection]:
    """Inputs for a finished model, with the labels that they have.

    `header` is that of its source, if it was saved. `expected` are the columns that it takes.
    """
    name = reading.label_column or label_name or "label"
    found = []
    for collection in opening.read(locations, replace(reading, label_column=name)):
        collection = labelling.with_header(replace(collection, reading=reading), expected)
        collection = labelling.label_known(collection, label_name, classes, header)
        for note in collection.notes:
            logger.info(note)
        for warning in collection.warnings:
            logger.warning(warning)
        if len(collection):
            found.append(collection)
    if not found:
        raise ArtnError(f"{locations[0]} holds no readable image. Convert them to PNG or JPEG.")
    return found


def _check_options(sources: Sequence[Collection], target: Collection) -> None:
    reading = sources[0].reading
    tables = [one.table for one in (*sources, target)]
    labels = fold(sources[0].label_name or "label")
    if any(tables):
        check_names([table for table in tables if table], reading)
    elif reading.ignore or reading.numeric or set(map(fold, reading.categorical)) - {labels}:
        options = " and ".join(reading.named_columns())
        raise ArtnError(f"{sources[0].path} has no named columns. Remove {options}.")
    for one in (*sources, target):
        if not len(one):
            raise ArtnError(f"{one.path} holds no readable image. Convert it to PNG or JPEG.")


def _count_warnings(
    source: Collection, labels: np.ndarray, counts: np.ndarray, classes: Sequence[str]
) -> list[str]:
    warnings = []
    unlabelled = labels < 0
    if source.kind == "table" and unlabelled.any():
        unlabelled &= ~source.content.empty_rows()
    if unlabelled.any():
        warnings.append(f"{unlabelled.sum():,} source example(s) have no label, and are left out.")
    if counts.max() > 10 and (lone := [classes[i] for i in np.flatnonzero(counts == 1).tolist()]):
        warnings.append(
            f"Only one source example has the class {some_of(lone)}. Is it a typing slip?"
        )
    return warnings
