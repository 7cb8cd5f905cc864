"""Measures the finished models on a random sample of the target, and doubts misplaced labels.

The sample's labels come here only after `pipeline.adapt` has returned, so they train nothing.
"""

import bisect
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from artn_jax.adapt import sampling
from artn_jax.adapt.choose import Paired, choose, overridden
from artn_jax.adapt.pipeline import Outcome
from artn_jax.adapt.rules import Rules
from artn_jax.adapt.sampling import Stratum
from artn_jax.analysis.records import Measurement

_LEVEL = 0.95
_FEWEST = 10  # Fewer labels can hardly beat chance, even if they are all right.
_BY_CHANCE = 0.05


def measure(
    are_right: Sequence[np.ndarray], shares: np.ndarray, skipped: Sequence[float] = ()
) -> list[Measurement]:
    """For each model, from whether it is right on each labelled example of the sample.

    The same labels choose between the models, which flatters the winner. So the models share the
    5% of error (Bonferroni), and the interval holds whichever of them is kept.

    Args:
        are_right: By model.
        shares: Of those examples, as in `sampling`.
        skipped: The shares of the examples that were passed over.
    """
    level = 1 - (1 - _LEVEL) / len(are_right)
    found = []
    for is_right in are_right:
        strata = sampling.strata_of(is_right, shares)
        low, high = sampling.interval(strata, level)
        worst = sampling.strata_of(np.r_[is_right, np.zeros(len(skipped))], np.r_[shares, skipped])
        floor, more = sampling.interval(worst, level)[0], _more_to_halve(strata, level)
        value = float(np.average(is_right, weights=sampling.weights(shares)))
        found.append(Measurement(low, value, high, len(is_right), more, len(skipped), floor))
    return found


def paired(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> Paired:
    """From whether the source-only and the adapted model are right on each example."""
    won, lost = after & ~before, before & ~after
    deciding, weighted = weights[won | lost], None
    if len(deciding) and np.ptp(deciding) > 0:
        # Uneven weights make the examples worth fewer (Kish's effective sample size).
        scale = deciding.sum() / np.square(deciding).sum()
        weighted = float(scale * weights[won].sum()), float(scale * weights[lost].sum())
    return Paired(len(before), int(won.sum()), int(lost.sum()), weighted)


def checked(
    outcome: Outcome,
    rows: np.ndarray,
    labels: np.ndarray,
    shares: np.ndarray,
    skipped: Sequence[float],
    rules: Rules,
    keep: str,
) -> Outcome:
    """The outcome as the sample's labels decide it, with each model's measured accuracy."""
    models, weights = outcome.assessed, sampling.weights(shares)
    are_right = [model.trained.seen.predicted[rows] == labels for model in models]
    if point := models[-1].trained.model.point:
        weights = weights * point.costs(labels)
    advised = choose(models, rules, paired(are_right[0], are_right[-1], weights))
    measured = tuple(measure(are_right, shares, skipped))
    return replace(outcome, advised=advised, choice=overridden(advised, keep), measured=measured)


def _more_to_halve(strata: tuple[Stratum, ...], level: float) -> int:
    """If the model goes on being right as often."""
    examples = sum(size for _, _, size in strata)
    if len(strata) == 1:
        strata = ((1.0, *strata[0][1:]),)

    def width(more: int) -> float:
        growth = 1 + more / examples
        grown = tuple((share, round(growth * a), round(growth * b)) for share, a, b in strata)
        low, high = sampling.interval(grown, level)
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
