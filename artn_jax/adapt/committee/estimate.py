"""Turns the candidates' agreement into calibrated probabilities and a range of accuracy."""

from dataclasses import dataclass

import numpy as np

from artn_jax.adapt.calibration import find_temperature, tempered
from artn_jax.adapt.committee.classes import one_hot
from artn_jax.adapt.committee.problem import Problem
from artn_jax.adapt.committee.weights import Ensemble
from artn_jax.analysis.records import Estimate
from artn_jax.inference.scoring import exact_interval


@dataclass(frozen=True)
class Posterior:
    """How likely each class is for each sampled target row."""

    probabilities: np.ndarray
    is_free: np.ndarray  # False for the rows with a given label, which no estimate counts.
    below: float  # How far the range reaches down, as a share of an estimate.
    above: float  # How far it reaches up.
    label_noise: float  # The standard error that the given labels add to an estimate.

    def estimate(self, predicted: np.ndarray) -> Estimate:
        """The accuracy of a model that predicts these classes for the sampled rows."""
        if not self.is_free.any():  # Every row has a label, and `predicted` was made without it.
            hits, rows = int(np.sum(predicted == self.probabilities.argmax(1))), len(predicted)
            least, most = exact_interval(hits, rows)
            return Estimate(least, hits / rows, most)
        classes, probabilities = predicted[self.is_free], self.probabilities[self.is_free]
        value = float(probabilities[np.arange(len(classes)), classes].mean())
        # Where a model departs from the committee, the committee's errors may be its successes.
        departs = float(np.mean(classes != probabilities.argmax(1)))
        noise = np.hypot(np.sqrt(0.25 / len(classes)), self.label_noise)
        low, high = value - np.hypot(self.below * value, noise), value + np.hypot(self.above, noise)
        return Estimate(max(float(low), 0.0), value, min(float(high) + departs / 4, 1.0))


def calibrate(
    ensemble: Ensemble, sample: Problem, source_accuracy: float, left_out: np.ndarray
) -> Posterior:
    """`left_out` holds the leave-one-out answers for the labelled rows."""
    rules, free, answer = sample.rules, sample.given < 0, ensemble.answer + 1e-9
    counted, labels = free | ~free.any(), answer.argmax(1)
    dissent = 1 - float(ensemble.agreement(labels)[counted].mean())
    accuracy = source_accuracy * (1 - rules.cost_of_dissent * dissent)
    below = rules.range_below / np.sqrt(1 + len(left_out) / rules.labels_for_range)
    above = rules.range_above[0] + rules.range_above[1] * (1 - accuracy)
    label_noise = 0.0
    if len(left_out):
        # The labelled rows are harder than most. So what counts is not how many of them were
        # right, but how many more than the committee expected of those very rows.
        expected = tempered(left_out, find_temperature(answer[counted], accuracy)).max(1)
        surprise = np.mean((left_out.argmax(1) == sample.given[~free]) - expected)
        weight = len(left_out) / (len(left_out) + rules.labels_for_half)
        accuracy += weight * float(surprise)
        above = max(np.sqrt(1 - weight) * above, 0.02)
        label_noise = weight * np.sqrt(0.25 / len(left_out))
    probabilities = tempered(answer, find_temperature(answer[counted], min(accuracy, 0.995)))
    probabilities[~free] = one_hot(sample.given[~free], sample.class_count)
    return Posterior(probabilities, free, below, above, label_noise)
