"""Trains on a target whose labels are taken away, and only then scores it.

Every call that a suite of classes makes into `adapt` is here.
"""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from etils import epath
from sklearn.metrics import roc_auc_score

from artn_jax.adapt import pipeline
from artn_jax.adapt.networks import predict_all
from artn_jax.adapt.plan import AUTO, OwnParts, Plan, make_plan, plan_from_model
from artn_jax.adapt.request import Options
from artn_jax.adapt.rules import RULES, Rules
from artn_jax.adapt.scoring import Target
from artn_jax.analysis.observe import probabilities_of, runner_of
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.data.readers.options import Reading
from artn_jax.data.rows import Inputs
from artn_jax.data.task import Task
from artn_jax.inference.model import Model
from artn_jax.inference.novelty import UNKNOWN
from artn_jax.inference.scoring import score
from artn_jax.methods.method import Method
from artn_jax.methods.table import library_name
from artn_jax.runs import run
from artn_jax.runs.settings import Keys, Settings
from artn_jax.studies.jobs import Row


@dataclass(frozen=True)
class Trial:
    """Its arrays are in the order of the plan's target rows."""

    plan: Plan
    outcome: pipeline.Outcome
    truth: np.ndarray  # A class that the model lacks is `unknown` if that is a label, or else -1.
    scored: np.ndarray  # False for the rows whose labels were given.
    seconds: float

    @property
    def target(self) -> Inputs:
        """As the models' scalers take it."""
        return self.outcome.raw.target

    def rows_to_label(self, count: int) -> list[int]:
        """As for `to_label.csv`, but with no rows set aside for checks."""
        return list(self.outcome.advice.questions(count).tolist())

    def accuracy(self, predicted: np.ndarray) -> float:
        return 100 * float(np.mean((predicted == self.truth)[self.scored]))

    def row(self) -> Row:
        """The figures that every variant reports. Accuracies are percentages."""
        outcome, kept = self.outcome, self.outcome.kept
        predicted = kept.trained.seen.probabilities.argmax(1)
        confidence, right = kept.trained.seen.probabilities.max(1), predicted == self.truth
        return {
            "examples": int(self.scored.sum()),
            "source_only": self.accuracy(outcome.source_only.trained.seen.predicted),
            "adapted": self.accuracy(outcome.adapted.trained.seen.predicted),
            "accuracy": self.accuracy(predicted),
            "kept": outcome.choice.kept,
            "verdict": outcome.choice.verdict,
            "low": 100 * kept.estimate.low,
            "estimate": 100 * kept.estimate.value,
            "high": 100 * kept.estimate.high,
            "calibration_error": calibration_error(confidence[self.scored], right[self.scored]),
            "set_aside": 100 * float(outcome.advice.problem.is_novel.mean()),
            "advises_unknown": int(any("add `--unknown`" in text for text in outcome.warnings)),
            "cpu_seconds": self.seconds,
        }

    def unknown_scores(self) -> Row:
        """How well the kept model tells the classes that it lacks, when it labels them."""
        probabilities, novelty = predict_all(self.outcome.kept.trained.model, self.target)
        classes = probabilities.shape[1]
        found = score(self.truth, probabilities.argmax(1), classes)
        assert found is not None
        *recalls, novel = found.recalls
        assert novel is not None
        known = np.mean([recall for recall in recalls if recall is not None])
        return {
            "auroc": 100 * float(roc_auc_score(self.truth == classes - 1, novelty)),
            "h_score": 100 * float(2 * known * novel / (known + novel + 1e-12)),
        }


def run_trial(
    sources: Sequence[Collection] | Model,
    target: Collection,
    options: Options,
    given: Sequence[int] = (),
    rules: Rules = RULES,
) -> Trial:
    """`given` are the plan's target rows whose labels training may use."""
    start = time.process_time()
    if isinstance(sources, Model):
        plan, read = plan_from_model(sources, "memory", _unlabelled(target), options)
    else:
        plan, read = make_plan(sources, _unlabelled(target), options)
    plan, names = replace(plan, rules=rules), _label_names(target, read)
    hints = plan.hints({row: names[row] for row in given}, options.target_shares, options.unknown)
    outcome = pipeline.adapt(plan, hints, options.keep)
    truth = class_numbers(names, hints.answers)[0]
    if hints.unknown:
        truth[truth < 0] = hints.answers.index(UNKNOWN)
    return Trial(plan, outcome, truth, hints.given < 0, time.process_time() - start)


@dataclass(frozen=True)
class Training:
    """One method on one pair, with the network and the settings that `adapt` would choose."""

    plan: Plan
    prepared: run.Prepared
    truth: np.ndarray  # By the task's target rows; -1 for a class that the source lacks.

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    @property
    def method(self) -> Method | None:
        """The user's own, if any."""
        return self.plan.own.method

    @property
    def warnings(self) -> Sequence[str]:
        return self.plan.warnings

    @property
    def is_auto(self) -> bool:
        return self.settings.method == AUTO

    def accuracy(self, settings: Settings, folder: epath.Path) -> float:
        """Of the method's network at its last step. For `auto`, of the model that it keeps."""
        if self.is_auto:
            kept = pipeline.adapt(replace(self.plan, settings=settings)).kept
            probabilities = kept.trained.seen.probabilities
        else:
            done = run.fit(settings, self.prepared, folder, not sys.stderr.isatty(), self.method)
            probabilities = probabilities_of(runner_of(done, "target"), done.task.target)
        return 100 * float(np.mean(probabilities.argmax(1) == self.truth))


def plan_training(
    source: Collection, target: Collection, method: Method | str, keys: Keys, reading: Reading
) -> Training:
    """A method that is wholly the user's gets the settings of DANN, as most of the library's do."""
    own = None if isinstance(method, str) else method
    name = method if isinstance(method, str) else library_name(method) or "dann"
    options = Options(keys={"evaluations": 0} | keys | {"method": name}, reading=reading)
    plan, read = make_plan([source], _unlabelled(target), options, own=OwnParts(own))
    truth = class_numbers(_label_names(target, read), plan.task.classes)[0]
    data = plan.prepare()
    return Training(plan, data.prepared, truth)


def measurements(
    source: Collection, target: Collection, options: Options
) -> tuple[Task, np.ndarray] | None:
    """The task that `adapt` sees and the labels that score it, if it is a dense table of those."""
    if source.kind not in ("table", "vectors"):
        return None
    plan, read = make_plan([source], _unlabelled(target), options)
    x = plan.task.target
    if plan.vectors != "measurements" or not isinstance(x, np.ndarray) or x.ndim != 2:
        return None
    return plan.task, class_numbers(_label_names(target, read), plan.task.classes)[0]


def source_model(source: Collection, options: Options) -> Model:
    """A model that has seen no target, as its owner would hand it over."""
    plan, _ = make_plan([source], _unlabelled(source), replace(options, keys=_but_method(options)))
    return pipeline.without_target(plan, plan.hints())


def _label_names(target: Collection, read: Target) -> list[str]:
    """In the order of the task's rows."""
    return [str(target.labels[row]) for row in read.order]


def _but_method(options: Options) -> dict[str, Any]:
    return {key: value for key, value in options.keys.items() if key != "method"}


def _unlabelled(domain: Collection) -> Collection:
    return replace(domain, labels=[None] * len(domain))


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins of confidence."""
    places = np.minimum(confidence * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(places, confidence - right)).sum() / len(right))
