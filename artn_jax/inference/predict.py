"""Predictions for users' files, and the CSV that holds them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from artn_jax import files
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.ids import Ids
from artn_jax.data.readers.meaning.model_inputs import parts_for_model, read_for_model
from artn_jax.data.readers.options import Reading
from artn_jax.data.rows import Inputs
from artn_jax.inference.model import Model, Prediction
from artn_jax.inference.outputs import Classes, Columns, Output
from artn_jax.progress import stage

PROBABILITY = "probability_"  # Before a class's name, in the header.

_DEFAULTS = Reading()
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


@dataclass(frozen=True)
class Part:
    """Some examples of a file, and the model's prediction for them."""

    examples: Collection
    names: list[Any]  # Paths, or row numbers from 0.
    inputs: Inputs
    prediction: Prediction


def read_inputs(
    model: Model, locations: Sequence[files.PathLike], reading: Reading = _DEFAULTS
) -> list[Collection]:
    """Reads files as the kind of data that a model takes, and logs what is doubtful in them."""
    preprocessor, reading = model.preprocessor, replace(reading, regression=model.output.is_number)
    return read_for_model(
        locations, reading, preprocessor.kind, preprocessor.schema(), model.classes
    )


def predict_parts(
    model: Model, collections: Iterable[Collection], batch_size: int = 0
) -> Iterator[Part]:
    before = 0  # Rows count on from one table to the next.
    for one in collections:
        with stage("Predicting"):
            inputs = model.preprocessor.check(model.preprocessor.inputs(one), model.input_shape)
            found = model.predict_read(inputs, batch_size)
        names = [name + before if isinstance(name, int) else name for name in one.names]
        before += one.row_count or len(one)
        yield Part(one, names, inputs, found)


def read_in_parts(
    model: Model, locations: Sequence[files.PathLike], reading: Reading, fills: bool = False
) -> Iterator[Collection]:
    """As `read_inputs`, but a large table comes in parts, so that it never fills the memory.

    `fills` gives a table the columns that it lacks, as empty ones, and lists them in `unshared`.
    """
    preprocessor, reading = model.preprocessor, replace(reading, regression=model.output.is_number)
    return parts_for_model(
        locations, reading, preprocessor.kind, preprocessor.schema(), model.classes, fills
    )


def to_csv(
    inputs: Sequence[object],
    outputs: np.ndarray,
    output: Output,
    novelty: np.ndarray | None = None,
    ids: Ids | None = None,
    with_probabilities: bool = False,
    with_header: bool = True,
) -> str:
    """`novelty` is left empty for a model of classes that cannot tell it."""
    table: Columns = {"input": (x if isinstance(x, int) else as_text(x) for x in inputs)}
    table |= output.columns(outputs, as_text)
    by_class: Columns = {}
    if isinstance(output, Classes):
        scores = [""] * len(outputs) if novelty is None else map("{:.4f}".format, novelty.tolist())
        table["novelty"] = scores
        by_class = {
            f"{PROBABILITY}{name}": map("{:.6g}".format, column)
            for name, column in zip(output.names, outputs.T, strict=True)
            if with_probabilities
        }
    if ids is not None:
        is_taken = fold(ids.name) in table or ids.name in by_class
        table["id" if is_taken else as_text(ids.name)] = map(as_text, ids.values)
    table |= by_class
    text = io.StringIO()
    writer = csv.writer(text)
    if with_header:
        writer.writerow(table)
    writer.writerows(zip(*table.values(), strict=True))
    return text.getvalue()


def csv_parts(
    parts: Iterable[Part], output: Output, with_probabilities: bool = False
) -> Iterator[str]:
    """One CSV for them all. The first part decides whether it has a column of ids."""
    name = None
    for place, part in enumerate(parts):
        ids, found = part.examples.ids, part.prediction
        name = name if place else ids and ids.name
        if name and part.examples.table and name in part.examples.table and not ids:
            ids = Ids(name, part.examples.table.text(name) or [])
        ids = Ids(name, ids.values if ids else [""] * len(part.names)) if name else None
        outputs = found.probabilities
        yield to_csv(part.names, outputs, output, found.novelty, ids, with_probabilities, not place)


def as_text(value: object) -> str:
    """Puts an apostrophe before whatever a spreadsheet would run as a formula."""
    text = str(value)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and not _NUMBER.fullmatch(text) else text
