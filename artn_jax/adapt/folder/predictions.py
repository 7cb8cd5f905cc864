"""A run's stored answers for its target, which a file of only ids and labels is scored against."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
from etils import epath

from artn_jax import files
from artn_jax.adapt.folder.answers import Index, as_typed
from artn_jax.data.readers.meaning.ids import Ids
from artn_jax.errors import ArtnError
from artn_jax.inference.outputs import Number, Output, decide
from artn_jax.inference.predict import PROBABILITY

PREDICTIONS, PROBABILITIES = "predictions.csv", "probabilities.npy"

_MOST_VALUES = 25_000_000  # More probabilities than this are not stored.
_OWN_COLUMNS = ("input", "label", "confidence", "novelty")
_OF_NUMBERS = ("value", "low", "high")


@dataclass(frozen=True)
class Stored:
    index: Index
    labels: list[str]
    confidence: np.ndarray
    probabilities: np.ndarray | None  # Formats 1 and 2 stored none. For a number, its outputs.


def write_probabilities(folder: epath.Path, probabilities: np.ndarray) -> None:
    if probabilities.size <= _MOST_VALUES:
        content = io.BytesIO()
        np.save(content, probabilities.astype(np.float32))
        files.write(folder / PROBABILITIES, content.getvalue())


def id_column(folder: epath.Path) -> str | None:
    """The name of the user's own ids in `predictions.csv`."""
    return _id_among(_frame(folder, rows=0))


def read(folder: epath.Path, output: Output) -> Stored:
    frame = _frame(folder)
    name = _id_among(frame)
    ids = Ids(as_typed(name), list(map(as_typed, frame[name]))) if name else None
    index = Index(list(map(as_typed, frame["input"])), ids)
    path, probabilities = folder / PROBABILITIES, None
    try:
        if isinstance(output, Number):
            return Stored(index, [], np.zeros(0), frame[list(_OF_NUMBERS)].to_numpy(float))
        confidence, labels = (
            frame["confidence"].to_numpy(float),
            list(map(as_typed, frame["label"])),
        )
        if path.exists():
            found = np.load(io.BytesIO(path.read_bytes()))
            own = found[np.arange(len(found)), decide(found, output.point)]
            # `artn predict` may have written the answers for other data over predictions.csv.
            if len(found) == len(frame) and np.allclose(own, confidence, atol=1e-3):
                probabilities, confidence = found, own
    except (ValueError, EOFError, KeyError) as error:
        raise _damaged(folder) from error
    return Stored(index, labels, confidence, probabilities)


def _frame(folder: epath.Path, rows: int | None = None) -> pd.DataFrame:
    try:
        with (folder / PREDICTIONS).open("rb") as file:
            frame = pd.read_csv(file, dtype=str, keep_default_na=False, nrows=rows)
    except ValueError as error:
        raise _damaged(folder) from error
    if "input" not in frame:
        raise _damaged(folder)
    return frame


def _id_among(frame: pd.DataFrame) -> str | None:
    own = ("input", *_OF_NUMBERS) if "confidence" not in frame else _OWN_COLUMNS
    others = (x for x in frame.columns if x not in own and not x.startswith(PROBABILITY))
    return next(others, None)


def _damaged(folder: epath.Path) -> ArtnError:
    return ArtnError(
        f"The predictions in {folder} have been edited or damaged. Repeat the command that made "
        "them, or give a file that has the examples' values too."
    )
