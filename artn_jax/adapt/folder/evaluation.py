"""Scores a run's kept model on labelled files, beside the run's other model."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt.folder import predictions, rounds
from artn_jax.adapt.folder.answers import answers_in, as_typed
from artn_jax.adapt.folder.sheets import INPUT
from artn_jax.adapt.scoring import example_digest
from artn_jax.analysis.observe import chunks
from artn_jax.analysis.records import LeftOut
from artn_jax.data.readers.formats import json_lines, parquet, workbooks
from artn_jax.data.readers.formats.names import LABEL_NAMES, Labels, fold
from artn_jax.data.readers.formats.tables import Table
from artn_jax.data.readers.formats.text_files import format_suffix
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.labels import class_numbers, unknown_message
from artn_jax.data.readers.meaning.quantities import read_values
from artn_jax.data.readers.options import Reading
from artn_jax.data.rows import Inputs
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.model import Model
from artn_jax.inference.number_scores import NumberScore, number_score
from artn_jax.inference.outputs import decide
from artn_jax.inference.predict import read_inputs
from artn_jax.inference.probability_scores import Calibration, Ranking, calibration, ranking
from artn_jax.inference.scoring import Cell, Score, confusion, exact_interval, score, with_unknown
from artn_jax.runs.run_folder import BASELINE

logger = logging.getLogger(__name__)


_LARGEST_LIST = 32_000_000  # Bytes. A larger table is not read twice to see if it is only labels.
_TABLES = (".csv", ".tsv", *json_lines.SUFFIXES, *parquet.SUFFIXES, *workbooks.SUFFIXES)


@dataclass(frozen=True)
class Evaluation:
    classes: tuple[str, ...]
    scores: dict[str, Score]  # By the model's name for a user. The kept one is first.
    left_out: LeftOut
    # The rest are the kept model's.
    confusion: tuple[Cell, ...]
    calibration: Calibration
    ranking: Ranking | None  # None if only its likeliest class is known.

    @property
    def kept(self) -> Score:
        return next(iter(self.scores.values()))


@dataclass(frozen=True)
class NumberEvaluation:
    scores: dict[str, NumberScore]  # As in `Evaluation`.
    left_out: LeftOut


@dataclass(frozen=True)
class _Answered:
    """Labelled examples, and what a run's models say of them."""

    kept: Model
    labels: Labels
    is_given: np.ndarray  # The run was trained on the label.
    answers: dict[str, np.ndarray]  # By model, the kept one first: classes, or a number's outputs.
    confidence: np.ndarray
    probabilities: np.ndarray | None


def evaluate_files(
    locations: Sequence[files.PathLike], path: files.PathLike, reading: Reading, batch_size: int = 0
) -> list[Evaluation | NumberEvaluation]:
    """One for each run. Examples whose labels any of them was given for training are left out."""
    found = [_answered(location, path, reading, batch_size) for location in locations]
    if len({one.kept.output.is_number for one in found}) > 1:
        raise ArtnError("Some of these runs predict a class, and some a number. Give one kind.")
    if len({len(one.labels) for one in found}) == 1:
        is_given = np.any([one.is_given for one in found], axis=0)
        found = [replace(one, is_given=is_given) for one in found]
    if found[0].kept.output.is_number:
        return [_of_numbers(one, path) for one in found]
    return [_of_classes(one, path) for one in found]


def given_to(folder: epath.Path) -> Sequence[rounds.Answer]:
    """The labels that a run was trained on. A copy of its `model/` alone knows none."""
    run = _run_of(folder)
    return rounds.read(run, rounds.finished(run) or 0).answers


def _run_of(folder: epath.Path) -> epath.Path:
    return folder.parent if folder.name == "model" else folder


def _answered(
    location: files.PathLike, path: files.PathLike, reading: Reading, batch_size: int
) -> _Answered:
    folder, kept = files.resolve(location), Model.load(location)
    run, given = _run_of(folder), given_to(folder)
    if only_labels := _only_labels(Path(path).expanduser(), run, kept, reading):
        return _looked_up(*only_labels, run, kept, given, reading)
    (data,) = read_inputs(kept, [path], reading)
    return _predicted(data, _models(folder, kept), given, batch_size)


def _of_numbers(found: _Answered, path: files.PathLike) -> NumberEvaluation:
    truth = np.array(found.labels, float)
    if np.isnan(truth).all():
        raise ArtnError(f"{path} has no labels. Name their column with --label-column.")
    left_out = LeftOut(int(np.sum(np.isnan(truth) & ~found.is_given)), 0, int(found.is_given.sum()))
    truth[found.is_given], scores = np.nan, {}
    for name, outputs in found.answers.items():
        if (one := number_score(truth, outputs)) is None:
            raise _all_given(path)
        scores[name] = one
    return NumberEvaluation(scores, left_out)


def _all_given(path: files.PathLike) -> ArtnError:
    return ArtnError(f"The model was trained on every label in {path}. Give other examples.")


def _of_classes(found: _Answered, path: files.PathLike) -> Evaluation:
    kept = found.kept
    labels, classes = class_labels(found.labels, path, kept), tuple(map(str, kept.classes))
    if labels.max(initial=-1) < 0:
        others = sorted(set(filter(None, found.labels)))
        has = f"the labels {some_of(others)}" if others else "no labels"
        raise ArtnError(
            f"{path} has {has}, and the model's classes are {some_of(classes)}. Give "
            "class folders or a labelled list, or name a table's labels with --label-column."
        )
    has_label = np.array([label is not None for label in found.labels])
    left_out = LeftOut.count(labels, has_label, found.is_given)
    labels[found.is_given] = -1
    scores = {}
    for name, answers in found.answers.items():
        if (one := score(labels, answers, len(classes))) is None:
            raise _all_given(path)
        scores[name] = one
    counts, answers = labels >= 0, next(iter(found.answers.values()))
    positive = kept.point.positive if kept.point else None
    return Evaluation(
        classes,
        scores,
        left_out,
        confusion(labels, answers),
        calibration(found.confidence[counts], (answers == labels)[counts]),
        None
        if found.probabilities is None
        else ranking(labels[counts], found.probabilities[counts], positive),
    )


def as_json(found: Evaluation | NumberEvaluation) -> dict[str, Any]:
    """What `--json` writes."""
    if isinstance(found, NumberEvaluation):
        models = {name: dataclasses.asdict(one) for name, one in found.scores.items()}
        left_out = dataclasses.asdict(found.left_out)
        return next(iter(models.values())) | {"left_out": left_out, "models": models}

    def share(hits: int, examples: int) -> dict[str, float] | None:
        if not examples:
            return None
        low, high = exact_interval(hits, examples)
        return {"low": low, "value": hits / examples, "high": high}

    def of_model(one: Score) -> dict[str, Any]:
        return {
            "accuracy": share(sum(one.class_hits), one.examples),
            "mean_recall": one.mean_recall,
        }

    kept, ranks = found.kept, found.ranking
    classes = {
        name: {
            "examples": kept.class_examples[at],
            "precision": share(kept.class_hits[at], kept.class_guesses[at]),
            "recall": share(kept.class_hits[at], kept.class_examples[at]),
            "auc": ranks and ranks.aucs[at],
            "average_precision": ranks and ranks.average_precisions[at],
        }
        for at, name in enumerate(found.classes)
    }
    return of_model(kept) | {
        "examples": kept.examples,
        "left_out": dataclasses.asdict(found.left_out),
        "auc": ranks and ranks.auc,
        "average_precision": ranks and ranks.average_precision,
        "positive": found.classes[ranks.positive] if ranks and ranks.positive is not None else None,
        "calibration": dataclasses.asdict(found.calibration),
        "classes": classes,
        "models": {name: of_model(one) for name, one in found.scores.items()},
    }


def _predicted(
    data: Collection, models: dict[str, Model], given: Sequence[rounds.Answer], batch_size: int
) -> _Answered:
    kept = next(iter(models.values()))
    inputs, answers = kept.preprocessor.inputs(data), {}
    for name, model in models.items():
        parts = (model.predict_read(chunk, batch_size) for chunk in chunks(inputs))
        found = np.concatenate([part.probabilities for part in parts])
        # Another model of the run may lack a class that was added later.
        numbers = class_numbers(list(map(str, model.classes)), kept.classes)[0]
        answers[name] = found if kept.output.is_number else numbers[decide(found, model.point)]
        if model is kept:
            probabilities = found
    confidence = probabilities[np.arange(len(inputs)), decide(probabilities, kept.point)]
    is_given = are_given(given, data.names, inputs)
    return _Answered(kept, data.labels, is_given, answers, confidence, probabilities)


def _only_labels(
    path: Path, run: epath.Path, model: Model, reading: Reading
) -> tuple[Table, str] | None:
    """The table and its column of labels, if its other columns only name the run's examples."""
    if not (run / predictions.PREDICTIONS).exists() or format_suffix(path) not in _TABLES:
        return None
    if not path.is_file() or path.stat().st_size > _LARGEST_LIST:
        return None
    try:
        table = opening.read_table(path, reading)
    except ArtnError:  # The readers of inputs say why.
        return None
    schema = model.preprocessor.schema()
    usual = [reading.label_column] if reading.label_column else [schema.label, *LABEL_NAMES]
    label = next((name for name in usual if name and name in table), None)
    others = {fold(name) for name in table.names if name} - {fold(label or "")}
    if label is None or not 0 < len(others) <= 2 or others & set(map(fold, schema.names)):
        return None
    has_paths = not all(name.isdecimal() for name in table.text(INPUT) or () if name)
    if has_paths and model.preprocessor.kind == "images":
        return None  # It lists images, which need not be the target's.
    keys = {INPUT, fold(as_typed(predictions.id_column(run) or INPUT))}
    return (table, label) if others <= keys else None


def _looked_up(
    table: Table,
    label: str,
    run: epath.Path,
    model: Model,
    given: Sequence[rounds.Answer],
    reading: Reading,
) -> _Answered:
    stored, classes = predictions.read(run, model.output), list(map(str, model.classes))
    labels = answers_in(table, stored.index, classes, label).labels
    logger.info(f"{table.path} has only labels, so they are joined to the run's predictions.csv.")
    rows, trained = np.array(list(labels), int), {answer.input for answer in given}
    is_given = np.array([stored.index.names[row] in trained for row in rows], bool)
    if model.output.is_number and stored.probabilities is not None:
        values = read_values(list(labels.values()), table.path, reading)
        outputs = {"kept": stored.probabilities[rows]}
        return _Answered(model, list(map(str, values)), is_given, outputs, np.zeros(0), None)
    answers = class_numbers(stored.labels, classes)[0][rows]
    if (answers < 0).any():
        raise ArtnError(
            f"{run / predictions.PREDICTIONS} is not this model's. Repeat its `artn adapt`."
        )
    confidence, probabilities = stored.confidence[rows], None
    if stored.probabilities is not None:
        probabilities = stored.probabilities[rows]
    elif len(classes) == 2:
        second = np.where(answers == 1, confidence, 1 - confidence)
        probabilities = np.c_[1 - second, second]
    names = list(labels.values())
    return _Answered(model, names, is_given, {"kept": answers}, confidence, probabilities)


def class_labels(names: Labels, path: files.PathLike, model: Model) -> np.ndarray:
    """Each label's place among the model's classes, or -1."""
    labels, unknown = class_numbers(names, model.classes)
    if labels.max(initial=-1) < 0:
        return labels
    if model.novelty and model.labels_unknown:
        return with_unknown(labels, names, unknown, int(model.novelty.doubt.argmax()))
    if unknown:
        logger.warning(unknown_message(path, unknown))
    return labels


def _models(folder: epath.Path, kept: Model) -> dict[str, Model]:
    if (folder / rounds.ADAPTED_MODEL / "model.json").exists():
        adapted = Model.load(folder / rounds.ADAPTED_MODEL)
        if adapted.classes == kept.classes:
            return {"source only (kept)": kept, "adapted": adapted}
    elif (folder / BASELINE / "model" / "model.json").exists():
        return {"adapted (kept)": kept, "source only": Model.load(folder / BASELINE)}
    return {"kept": kept}


def are_given(
    answers: Sequence[rounds.Answer], names: Sequence[object], inputs: Inputs
) -> np.ndarray:
    """True for the examples whose labels the run was given."""
    if not answers:
        return np.zeros(len(inputs), bool)
    digests = [example_digest(inputs, row) for row in range(len(inputs))]
    # The target's own file names them exactly. In any other, only their content tells.
    named = {(answer.input, answer.digest) for answer in answers}
    exact = np.array([pair in named for pair in zip(map(str, names), digests, strict=True)])
    if exact.sum() == len(answers):
        return exact
    return np.isin(digests, [answer.digest for answer in answers])
