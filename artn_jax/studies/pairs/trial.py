"""Runs `adapt` on a target whose labels are taken away, and only then scores it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from artn_jax.adapt import pipeline
from artn_jax.adapt.options import Options
from artn_jax.adapt.plan import Plan, make_plan
from artn_jax.data.readers.collection import Collection
from artn_jax.data.readers.labels import class_numbers

Row = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """Its arrays are in the order of the plan's target rows."""

    plan: Plan
    outcome: pipeline.Outcome
    truth: np.ndarray  # -1 for a class that the model does not have.
    scored: np.ndarray  # False for the rows whose labels were given.
    seconds: float

    def accuracy(self, predicted: np.ndarray) -> float:
        return 100 * float(np.mean((predicted == self.truth)[self.scored]))

    def row(self) -> Row:
        """The figures that every variant reports. Accuracies are percentages."""
        outcome, kept = self.outcome, self.outcome.kept
        predicted = kept.probabilities.argmax(1)
        confidence, right = kept.probabilities.max(1), predicted == self.truth
        return {
            "examples": int(self.scored.sum()),
            "source_only": self.accuracy(outcome.source_only.probabilities.argmax(1)),
            "adapted": self.accuracy(outcome.adapted.probabilities.argmax(1)),
            "accuracy": self.accuracy(predicted),
            "kept": outcome.choice.kept,
            "verdict": outcome.choice.verdict,
            "low": 100 * kept.estimate.low,
            "estimate": 100 * kept.estimate.value,
            "high": 100 * kept.estimate.high,
            "calibration_error": calibration_error(confidence[self.scored], right[self.scored]),
            "cpu_seconds": self.seconds,
        }


def run_trial(
    sources: Sequence[Collection], target: Collection, options: Options, given: Sequence[int] = ()
) -> Trial:
    """`given` are the plan's target rows whose labels training may use."""
    start = time.process_time()
    plan = make_plan(sources, replace(target, labels=[None] * len(target)), options)
    names = [str(target.labels[row]) for row in plan.target_order]
    hints = plan.hints({row: names[row] for row in given}, options.target_shares)
    outcome = pipeline.adapt(plan, hints, options.keep)
    truth = class_numbers(names, hints.classes)[0]
    return Trial(plan, outcome, truth, hints.given < 0, time.process_time() - start)


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins of confidence."""
    places = np.minimum(confidence * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(places, confidence - right)).sum() / len(right))
