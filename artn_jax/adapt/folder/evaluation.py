"""Scores a run's kept model on labelled files, beside the run's other model."""

import logging
from dataclasses import dataclass

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt.folder import rounds
from artn_jax.adapt.scoring import example_digest
from artn_jax.analysis.observe import chunks
from artn_jax.analysis.records import LeftOut
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.labels import class_numbers, unknown_message
from artn_jax.data.readers.options import Reading
from artn_jax.data.rows import Inputs
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.model import Model
from artn_jax.inference.predict import read_inputs
from artn_jax.inference.scoring import Cell, Score, confusion, score, with_unknown
from artn_jax.runs.run_folder import BASELINE

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    classes: tuple[str, ...]
    scores: dict[str, Score]  # By the model's name for a user. The kept one is first.
    confusion: tuple[Cell, ...]  # The kept model's.
    left_out: LeftOut

    @property
    def kept(self) -> Score:
        return next(iter(self.scores.values()))


def evaluate_files(
    location: files.PathLike, path: files.PathLike, reading: Reading, batch_size: int = 0
) -> Evaluation:
    """Examples whose labels the run was given for training are left out."""
    folder, kept = files.resolve(location), Model.load(location)
    (data,) = read_inputs(kept, [path], reading)
    labels = _labels(data, kept)
    inputs = kept.preprocessor.inputs(data)
    is_given = _given(folder, data, inputs)
    has_label = np.array([label is not None for label in data.labels])
    left_out = LeftOut.count(labels, has_label, is_given)
    labels[is_given] = -1

    scores, answers = {}, []
    classes = tuple(map(str, kept.classes))
    for name, model in _models(folder, kept).items():
        parts = [model.run(chunk, batch_size)[1].argmax(1) for chunk in chunks(inputs)]
        # Another model of the run may lack a class that was added later.
        answers.append(class_numbers(list(map(str, model.classes)), classes)[0][np.hstack(parts)])
        found = score(labels, answers[-1], len(classes))
        if found is None:
            raise ArtnError(f"The model was trained on every label in {path}. Give other examples.")
        scores[name] = found
    return Evaluation(classes, scores, confusion(labels, answers[0]), left_out)


def _labels(data: Collection, model: Model) -> np.ndarray:
    labels, unknown = class_numbers(data.labels, model.classes)
    if labels.max() < 0:
        has = f"the labels {some_of(unknown)}" if unknown else "no labels"
        raise ArtnError(
            f"{data.path} has {has}, and the model's classes are {some_of(model.classes)}. Give "
            "class folders or a labelled list, or name a table's labels with --label-column."
        )
    if model.novelty and model.labels_unknown:
        return with_unknown(labels, data.labels, unknown, int(model.novelty.doubt.argmax()))
    if unknown:
        logger.warning(unknown_message(data.path, unknown))
    return labels


def _models(folder: epath.Path, kept: Model) -> dict[str, Model]:
    if (folder / rounds.ADAPTED_MODEL / "model.json").exists():
        adapted = Model.load(folder / rounds.ADAPTED_MODEL)
        if adapted.classes == kept.classes:
            return {"source only (kept)": kept, "adapted": adapted}
    elif (folder / BASELINE / "model" / "model.json").exists():
        return {"adapted (kept)": kept, "source only": Model.load(folder / BASELINE)}
    return {"kept": kept}


def _given(folder: epath.Path, data: Collection, inputs: Inputs) -> np.ndarray:
    """True for the examples whose labels the run was given."""
    if folder.name == "model":
        folder = folder.parent
    answers = rounds.read(folder, rounds.finished(folder) or 0).answers
    if not answers:
        return np.zeros(len(inputs), bool)
    digests = [example_digest(inputs, row) for row in range(len(inputs))]
    # The target's own file names them exactly. In any other, only their content tells.
    named = {(answer.input, answer.digest) for answer in answers}
    exact = np.array([pair in named for pair in zip(map(str, data.names), digests, strict=True)])
    if exact.sum() == len(answers):
        return exact
    return np.isin(digests, [answer.digest for answer in answers])
