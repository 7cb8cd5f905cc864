"""Turns the candidates' agreement into calibrated probabilities and a range of accuracy."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from artn_jax.adapt.committee.classes import one_hot
from artn_jax.adapt.committee.evidence import Evidence
from artn_jax.adapt.committee.records import Estimate
from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.weighing import Panel

_COST_OF_DISSENT = 0.6
_LABELS_FOR_HALF = 30  # With this many, the labels say as much as the candidates' agreement.


@dataclass(frozen=True)
class Belief:
    """How likely each class is for the sampled target rows that have no given label."""

    rows: np.ndarray
    probabilities: np.ndarray
    below: float  # How far the range reaches down from the estimate.
    above: float

    def estimate_for(self, predicted: np.ndarray) -> Estimate:
        """`predicted` has a class for every target row."""
        if not len(self.rows):
            return Estimate(0.0, 0.5, 1.0)
        classes = np.asarray(predicted)[self.rows]
        is_class = (classes >= 0) & (classes < self.probabilities.shape[1])
        chances = self.probabilities[np.arange(len(classes)), classes * is_class] * is_class
        value = float(chances.mean())
        # Where a model departs from the committee, the committee's errors may be its successes.
        departs = float(np.mean(classes != self.probabilities.argmax(1)))
        noise = np.sqrt(0.25 / len(classes))
        low, high = value - np.hypot(self.below, noise), value + np.hypot(self.above, noise)
        return Estimate(max(float(low), 0.0), value, min(float(high) + departs / 4, 1.0))


def believe(
    panel: Panel, sample: Sample, evidence: Evidence, unseen: np.ndarray | None
) -> tuple[np.ndarray, Belief]:
    """Soft labels for the sampled rows, and the belief. `unseen` is as `use_labels` returns it."""
    free, answer = sample.given < 0, panel.answer
    labels = answer.argmax(1)
    backing = panel.backing(labels)
    dissent = 1 - float(backing[free].mean() if free.any() else 1)
    accuracy = evidence.source_accuracy * (1 - _COST_OF_DISSENT * dissent)
    # The weights may have gone to the wrong votes, so the range also heeds those that have none.
    any_dissent = 1 - float(panel.levelled().backing(labels).mean())
    below, above = 0.06 + 0.6 * any_dissent, 0.03 + 0.55 * (1 - accuracy)
    if unseen is not None and free.any():
        # The labelled rows are harder than most. So what counts is not how many of them were
        # right, but how many more than the committee expected of those very rows.
        expected = _raised(unseen, _power_for(answer[free], accuracy)).max(1)
        surprise = np.mean((unseen.argmax(1) == sample.given[~free]) - expected)
        say = len(unseen) / (len(unseen) + _LABELS_FOR_HALF)
        accuracy += say * float(surprise)
        below, above = (max(np.sqrt(1 - say) * x, 0.02) for x in (below, above))
    soft = _raised(answer, _power_for(answer[free] if free.any() else answer, min(accuracy, 0.995)))
    soft[~free] = one_hot(sample.given[~free], sample.class_count)
    return soft, Belief(sample.rows[free], soft[free], below, above)


def _raised(answer: np.ndarray, power: float) -> np.ndarray:
    return softmax(np.log(answer + 1e-9) * power, axis=1)


def _power_for(answer: np.ndarray, accuracy: float) -> float:
    """The power that sharpens or flattens the answer until its mean confidence is `accuracy`."""
    some = answer[:: max(1, answer.size // 200_000)]
    low, high = 0.05, 20.0
    for _ in range(14):
        middle = (low * high) ** 0.5
        if _raised(some, middle).max(1).mean() < accuracy:
            low = middle
        else:
            high = middle
    return low
