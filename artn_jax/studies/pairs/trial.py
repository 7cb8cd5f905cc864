"""Runs `adapt` on a target whose labels are taken away, and only then scores it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from artn_jax.adapt import pipeline
from artn_jax.adapt.networks import predict_all
from artn_jax.adapt.plan import Plan, make_plan, plan_from_model
from artn_jax.adapt.request import Options
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.inference.model import Model
from artn_jax.inference.novelty import UNKNOWN
from artn_jax.inference.scoring import score

Row = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """Its arrays are in the order of the plan's target rows."""

    plan: Plan
    outcome: pipeline.Outcome
    truth: np.ndarray  # A class that the model lacks is `unknown` if that is a label, or else -1.
    scored: np.ndarray  # False for the rows whose labels were given.
    seconds: float

    def accuracy(self, predicted: np.ndarray) -> float:
        return 100 * float(np.mean((predicted == self.truth)[self.scored]))

    def row(self) -> Row:
        """The figures that every variant reports. Accuracies are percentages."""
        outcome, kept = self.outcome, self.outcome.kept
        predicted = kept.trained.seen.probabilities.argmax(1)
        confidence, right = kept.trained.seen.probabilities.max(1), predicted == self.truth
        return {
            "examples": int(self.scored.sum()),
            "source_only": self.accuracy(outcome.source_only.trained.seen.probabilities.argmax(1)),
            "adapted": self.accuracy(outcome.adapted.trained.seen.probabilities.argmax(1)),
            "accuracy": self.accuracy(predicted),
            "kept": outcome.choice.kept,
            "verdict": outcome.choice.verdict,
            "low": 100 * kept.estimate.low,
            "estimate": 100 * kept.estimate.value,
            "high": 100 * kept.estimate.high,
            "calibration_error": calibration_error(confidence[self.scored], right[self.scored]),
            "set_aside": 100 * float(outcome.advice.problem.is_novel.mean()),
            "cpu_seconds": self.seconds,
        }

    def unknown_scores(self) -> Row:
        """How well the kept model tells the classes that it lacks, when it labels them."""
        probabilities, novelty = predict_all(
            self.outcome.kept.trained.model, self.outcome.raw.target
        )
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
) -> Trial:
    """`given` are the plan's target rows whose labels training may use."""
    start = time.process_time()
    if isinstance(sources, Model):
        plan, scored = plan_from_model(sources, "memory", _unlabelled(target), options)
    else:
        plan, scored = make_plan(sources, _unlabelled(target), options)
    names = [str(target.labels[row]) for row in scored.order]
    hints = plan.hints({row: names[row] for row in given}, options.target_shares, options.unknown)
    outcome = pipeline.adapt(plan, hints, options.keep)
    truth = class_numbers(names, hints.answers)[0]
    if hints.unknown:
        truth[truth < 0] = hints.answers.index(UNKNOWN)
    return Trial(plan, outcome, truth, hints.given < 0, time.process_time() - start)


def source_model(source: Collection, options: Options) -> Model:
    """A model that has seen no target, as its owner would hand it over."""
    plan, _ = make_plan([source], _unlabelled(source), replace(options, keys=_but_method(options)))
    return pipeline.without_target(plan, plan.hints())


def _but_method(options: Options) -> dict[str, Any]:
    return {key: value for key, value in options.keys.items() if key != "method"}


def _unlabelled(domain: Collection) -> Collection:
    return replace(domain, labels=[None] * len(domain))


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins of confidence."""
    places = np.minimum(confidence * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(places, confidence - right)).sum() / len(right))
