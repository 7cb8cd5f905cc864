"""Predictions for users' files, and the CSV that holds them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from artn_jax import files
from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.ids import Ids
from artn_jax.data.readers.meaning.model_inputs import read_for_model
from artn_jax.data.readers.options import Reading
from artn_jax.inference.model import Model
from artn_jax.progress import stage

PROBABILITY = "probability_"  # Before a class's name, in the header.

_DEFAULTS = Reading()
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


@dataclass(frozen=True)
class Predictions:
    inputs: list[Any]  # Paths, or row numbers from 0.
    probabilities: np.ndarray
    given: Labels  # The labels that came with the inputs.
    novelty: np.ndarray | None = None
    ids: Ids | None = None


def read_inputs(
    model: Model, locations: Sequence[files.PathLike], reading: Reading = _DEFAULTS
) -> list[Collection]:
    """Reads files as the kind of data that a model takes, and logs what is doubtful in them."""
    preprocessor = model.preprocessor
    return read_for_model(
        locations, reading, preprocessor.kind, preprocessor.schema(), model.classes
    )


def predict_files(
    model: Model,
    locations: Sequence[files.PathLike],
    reading: Reading = _DEFAULTS,
    batch_size: int = 0,
) -> Predictions:
    collections = read_inputs(model, locations, reading)
    with stage("Predicting"):
        found = [model.predict(model.preprocessor.inputs(one), batch_size) for one in collections]

    names: list[Any] = []
    before = 0  # Rows count on from one table to the next.
    for collection in collections:
        names += [name + before if isinstance(name, int) else name for name in collection.names]
        before += collection.row_count or len(collection)
    given = [label for collection in collections for label in collection.labels]
    ids = _joined_ids(collections)
    probabilities = np.concatenate([prediction.probabilities for prediction in found])
    scores = [prediction.novelty for prediction in found if prediction.novelty is not None]
    return Predictions(names, probabilities, given, np.concatenate(scores) if scores else None, ids)


def to_csv(
    inputs: Sequence[object],
    probabilities: np.ndarray,
    classes: Sequence[object],
    novelty: np.ndarray | None = None,
    ids: Ids | None = None,
    with_probabilities: bool = False,
) -> str:
    """`novelty` is left empty for a model that cannot tell it."""
    names = list(map(as_text, classes))
    best = probabilities.argmax(1)
    table: dict[str, Iterable[object]] = {
        "input": (x if isinstance(x, int) else as_text(x) for x in inputs),
        "label": (names[number] for number in best.tolist()),
        "confidence": (f"{x:.4f}" for x in probabilities.max(1).tolist()),
        "novelty": [""] * len(best) if novelty is None else (f"{x:.4f}" for x in novelty.tolist()),
    }
    by_class = {
        f"{PROBABILITY}{name}": map("{:.6g}".format, column)
        for name, column in zip(classes, probabilities.T, strict=True)
        if with_probabilities
    }
    if ids is not None:
        is_taken = fold(ids.name) in table or ids.name in by_class
        table["id" if is_taken else as_text(ids.name)] = map(as_text, ids.values)
    table |= by_class
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(table)
    writer.writerows(zip(*table.values(), strict=True))
    return text.getvalue()


def _joined_ids(collections: Sequence[Collection]) -> Ids | None:
    names = [collection.ids.name for collection in collections if collection.ids]
    if not names:
        return None
    parts = [one.ids.values if one.ids else [""] * len(one) for one in collections]
    return Ids(names[0], [value for part in parts for value in part])


def as_text(value: object) -> str:
    """Puts an apostrophe before whatever a spreadsheet would run as a formula."""
    text = str(value)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and not _NUMBER.fullmatch(text) else text
