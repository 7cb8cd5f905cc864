"""Predictions for users' files: the CSV, and the figures that labels allow."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from artn_jax import files
from artn_jax.data.readers import own
from artn_jax.data.readers.labels import Labels
from artn_jax.inference.model import Model

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_LARGEST_PRINTED_MATRIX = 40


@dataclass(frozen=True)
class Predictions:
    inputs: list[Any]  # Paths, or row numbers from 0.
    probabilities: np.ndarray
    given: Labels  # The labels that came with the inputs.


def predict_files(
    model: Model,
    locations: Sequence[files.PathLike],
    label_name: str | None = None,
    skip_unreadable: bool = False,
    batch_size: int = 0,
) -> Predictions:
    label_name = label_name or model.preprocessor.label or "label"
    found = own.read(locations, label_name, skip_unreadable)
    collections = [c.with_labels(label_name) for c in found if c.labels]
    inputs = [model.preprocessor.inputs(collection) for collection in collections]
    probabilities = np.concatenate([model.run(x, batch_size)[1] for x in inputs])
    names: list[Any] = [name for collection in collections for name in collection.names]
    if collections[0].kind != "images":
        names = list(range(len(names)))  # Rows count on from one table to the next.
    return Predictions(names, probabilities, [y for c in collections for y in c.labels])


def to_csv(inputs: Sequence[object], probabilities: np.ndarray, classes: Sequence[object]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["input", "label", "confidence"])
    for name, row in zip(inputs, probabilities, strict=True):
        writer.writerow([as_text(name), as_text(classes[row.argmax()]), f"{row.max():.4f}"])
    return text.getvalue()


def as_text(value: object) -> str:
    """Puts an apostrophe before whatever a spreadsheet would run as a formula."""
    text = str(value)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and not _NUMBER.fullmatch(text) else text


def confusion_matrix(true: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts by true class in rows and predicted class in columns. Labels of -1 are left out."""
    pairs = (true.astype(np.int64) * classes + predicted)[true >= 0]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def describe_accuracy(matrix: np.ndarray, classes: Sequence[object]) -> str:
    """Accuracy, each class's figures and the confusion matrix, as text for a terminal."""
    names = ["".join(c if c.isprintable() else "?" for c in str(name)) for name in classes]
    right, true, predicted = matrix.diagonal(), matrix.sum(1), matrix.sum(0)
    width = max(5, *map(len, names))

    def share(part: int, whole: int) -> str:
        return f"{part / whole:9.1%}" if whole else f"{'-':>9}"

    lines = [
        f"Accuracy: {right.sum() / true.sum():.2%} ({right.sum():,} of {true.sum():,})",
        f"Mean recall of the classes: {np.mean(right[true > 0] / true[true > 0]):.2%}",
        "",
        f"{'class':<{width}}  examples  precision     recall",
    ]
    for name, hits, examples, guesses in zip(names, right, true, predicted, strict=True):
        lines += [f"{name:<{width}}  {examples:8}  {share(hits, guesses)}  {share(hits, examples)}"]
    if len(names) <= _LARGEST_PRINTED_MATRIX:
        cell = len(str(matrix.max())) + 1
        lines += ["", "Confusion matrix (rows: true class; columns: predicted, in the same order)"]
        for name, row in zip(names, matrix, strict=True):
            lines += [f"{name:<{width}} " + "".join(f"{count:{cell}}" for count in row)]
        return "\n".join(lines)
    lines += ["", "Confusion matrix, the cells off its diagonal (true -> predicted: count)"]
    cells = sorted(np.argwhere(matrix).tolist(), key=lambda cell: -matrix[tuple(cell)])
    lines += [f"{names[i]} -> {names[j]}: {matrix[i, j]}" for i, j in cells if i != j]
    return "\n".join(lines)
