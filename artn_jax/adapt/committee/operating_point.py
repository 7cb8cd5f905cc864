"""Keeps a round of labels from giving up a rare class's recall, unless the labels show the need.

Both rules give a factor for each class, by which the corrected probabilities are multiplied.
"""

import numpy as np

from artn_jax.adapt.committee.classes import normalized
from artn_jax.adapt.committee.problem import Problem


def class_weights(sample: Problem) -> np.ndarray:
    """The factor by which the source's weights have raised each class's probability in a vote."""
    if sample.target_prior is not None:  # The votes were held to that prior, whatever the weights.
        return np.ones(sample.class_count)
    shares = np.bincount(sample.labels, sample.weights, sample.class_count) / sample.weights.sum()
    return np.divide(shares, sample.source_prior, out=np.ones_like(shares), where=shares > 0)


def needed_weights(sample: Problem, natural: np.ndarray) -> np.ndarray:
    """The class weights for an answer that has none, as far as the target still needs them.

    They lift a class no further than to its weighted share of the source. A class that has become
    common would otherwise take every row.
    """
    weights = class_weights(sample)
    enough = weights * sample.source_prior / natural.mean(0)
    return np.asarray(np.clip(enough, np.minimum(weights, 1), np.maximum(weights, 1)))


def rare_class_floor(
    sample: Problem, before: np.ndarray, after: np.ndarray, left_out: np.ndarray
) -> np.ndarray:
    """Keeps the rare classes predicted as often as before, unless the labels refute that answer.

    A few labels often hold hardly any of a rare class by chance, and a fit to them then drops it.
    The rare classes count as one, since each alone has too few labels for a test.

    Args:
        sample: The problem, with its given labels.
        before: The answer without the labels.
        after: The answer with them. Both have the class weights, and need not add up to 1.
        left_out: What `after` is for the labelled rows, each without its own label.
    """
    prior, known = sample.source_prior, sample.given >= 0
    rare = (prior > 0) & (prior < sample.rules.rare_share / np.count_nonzero(prior))
    share = rare[before.argmax(1)].mean()
    if (
        share == 0
        or _are_rarer(sample, before, rare)
        or _is_beaten(sample, before[known], left_out)
    ):
        return np.ones(len(prior))
    odds_against = after[:, ~rare].max(1) / after[:, rare].max(1)
    return np.where(rare, max(np.quantile(odds_against, share), 1), 1)


def _are_rarer(sample: Problem, answer: np.ndarray, rare: np.ndarray) -> bool:
    """Whether the labels hold clearly fewer of these classes than expected of those very rows."""
    known = sample.given >= 0
    chances = normalized(answer[known] / class_weights(sample))[:, rare].sum(1)
    missing = chances.sum() - rare[sample.given[known]].sum()
    # The 1 is for an answer that is sure of every row, which one stray label would refute.
    error = np.sqrt(np.sum(chances * (1 - chances)) + 1)
    return bool(missing > sample.rules.clearly_rarer * error)


def _is_beaten(sample: Problem, old: np.ndarray, new: np.ndarray) -> bool:
    """A sign test of two answers for the labelled rows."""
    was_right, is_right = (x.argmax(1) == sample.given[sample.given >= 0] for x in (old, new))
    lead, differing = is_right.sum() - was_right.sum(), np.sum(was_right != is_right)
    return bool(lead >= sample.rules.decisive_lead * np.sqrt(max(differing, 1)))
