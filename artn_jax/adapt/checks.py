"""Measures the finished models on a random sample of the target, and doubts misplaced labels.

The sample's labels come here only after `pipeline.adapt` has returned, so they train nothing.
"""

import bisect
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from artn_jax.adapt.choose import Paired, choose, overridden
from artn_jax.adapt.committee import Advice
from artn_jax.adapt.pipeline import Outcome
from artn_jax.adapt.rules import Rules
from artn_jax.analysis.records import Measurement
from artn_jax.inference.scoring import exact_interval

_LEVEL = 0.95
_SEED = 1_618  # Not 0, from which the samples that training uses are drawn.
_FEWEST = 10  # Fewer labels can hardly beat chance, even if they are all right.
_BY_CHANCE = 0.05


def extended(sample: Sequence[int], size: int, rows: int, given: Collection[int]) -> list[int]:
    """The sample, filled up to `size` at random from the `rows` whose labels were not `given`.

    The order depends on nothing but the number of rows, so no label or model can sway it.
    """
    order = np.random.default_rng(_SEED).permutation(rows)
    others = order[~np.isin(order, [*sample, *given])]
    return [*sample, *others[: max(size - len(sample), 0)].tolist()]


def questions_beside(advice: Advice, count: int, sample: Collection[int]) -> list[int]:
    """The `count` rows that are most worth labelling, among those outside the sample."""
    asked, reserved = count, set(sample)
    while True:
        found = advice.questions(asked).tolist()
        free = [row for row in found if row not in reserved]
        if len(free) >= count or len(found) < asked:
            return free[:count]
        asked += count - len(free)


def measure(are_right: Sequence[np.ndarray], skipped: int = 0) -> list[Measurement]:
    """For each model, from whether it is right on each labelled example of the sample.

    The same labels choose between the models, which flatters the winner. So the models share the
    5% of error (Bonferroni), and the interval holds whichever of them is kept.
    """
    level = 1 - (1 - _LEVEL) / len(are_right)
    found = []
    for is_right in are_right:
        hits, examples = int(is_right.sum()), len(is_right)
        low, high = exact_interval(hits, examples, level)
        floor = exact_interval(hits, examples + skipped, level)[0]
        more = _more_to_halve(hits, examples, level)
        found.append(Measurement(low, hits / examples, high, examples, more, skipped, floor))
    return found


def paired(before: np.ndarray, after: np.ndarray) -> Paired:
    """From whether the source-only and the adapted model are right on each example."""
    return Paired(len(before), int(np.sum(after & ~before)), int(np.sum(before & ~after)))


def checked(
    outcome: Outcome, rows: np.ndarray, labels: np.ndarray, skipped: int, rules: Rules, keep: str
) -> tuple[Outcome, list[Measurement]]:
    """The outcome as the sample's labels decide it, and each model's accuracy, in their order."""
    models = [outcome.source_only]
    if outcome.adapted is not outcome.source_only:
        models.append(outcome.adapted)
    are_right = [model.trained.seen.predicted[rows] == labels for model in models]
    advised = choose(models, rules, paired(are_right[0], are_right[-1]))
    decided = replace(outcome, advised=advised, choice=overridden(advised, keep))
    return decided, measure(are_right, skipped)


def _more_to_halve(hits: int, examples: int, level: float) -> int:
    """If the model goes on being right as often."""

    def width(more: int) -> float:
        total = examples + more
        low, high = exact_interval(round(hits * total / examples), total, level)
        return high - low

    wanted = width(0) / 2
    return bisect.bisect(range(4 * examples + 20), False, key=lambda more: width(more) <= wanted)


def is_like_chance(labels: np.ndarray, answers: Sequence[np.ndarray]) -> bool:
    """Whether no model's answers agree with the labels more than they would with shuffled ones."""
    if len(labels) < _FEWEST or len(set(labels.tolist())) < 2:
        return False
    for predicted in answers:
        size = max(labels.max(), predicted.max()) + 1
        counts = [np.bincount(x, minlength=size) / len(labels) for x in (labels, predicted)]
        by_chance = bdtrc(np.sum(labels == predicted) - 1, len(labels), counts[0] @ counts[1])
        if by_chance < _BY_CHANCE / len(answers):
            return False
    return True
