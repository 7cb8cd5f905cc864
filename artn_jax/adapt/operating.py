"""Sets the operating point of the finished models, and compares them there."""

from dataclasses import replace

import numpy as np

from artn_jax.adapt.choose import Assessed
from artn_jax.adapt.committee import Advice
from artn_jax.adapt.hints import Hints
from artn_jax.analysis.scores import class_shares
from artn_jax.inference.outputs import OperatingPoint, decide
from artn_jax.inference.scoring import score


def at_point(models: list[Assessed], advice: Advice, hints: Hints) -> list[Assessed]:
    """The same models, with the answers, the estimates and the signs that the point gives."""
    if hints.point is None:
        return models
    models = [_with_point(model, hints.point, advice) for model in models]
    signs, point = models[-1].signs, models[-1].trained.model.point
    if signs is None or point is None or point.threshold is None:
        return models
    rows, given = advice.sample.rows, advice.sample.given
    before, after = (model.trained.seen.predicted for model in models)
    # Plain accuracy would favour whichever model raises fewer alarms.
    worth = advice.posterior.probabilities * point.costs(np.arange(advice.sample.class_count))
    worth = np.pad(worth / worth.sum(1).mean(), ((0, 0), (0, 1)))  # `unknown` is never right.
    places = np.arange(len(rows))
    gains = worth[places, after[rows]] - worth[places, before[rows]]
    is_right = decide(advice.left_out, point) == given[given >= 0]
    was_right = (before[rows] == given)[given >= 0]
    signs = replace(
        signs,
        gain=float(gains[(given < 0) | (given >= 0).all()].mean()),
        changed=float(np.mean((before != after)[rows])),
        wins=int(np.sum(is_right & ~was_right)),
        losses=int(np.sum(was_right & ~is_right)),
    )
    return [models[0], replace(models[1], signs=signs)]


def threshold_for(recall: float, scores: np.ndarray, chances: np.ndarray) -> float:
    """The highest threshold that finds this share of the positives.

    `chances` says how likely each example is to be one.
    """
    order = np.argsort(-scores, kind="stable")
    found = np.cumsum(chances[order], dtype=float)
    return float(scores[order][np.searchsorted(found, recall * found[-1] * (1 - 1e-9))])


def _with_point(found: Assessed, point: OperatingPoint, advice: Advice) -> Assessed:
    trained, seen = found.trained, found.trained.seen
    if point.positive >= seen.probabilities.shape[1]:  # Only the adapted model has this class.
        return found
    if point.recall is not None:
        # The target's positives are only guessed, and the source's are not shifted. Each reading
        # can promise too much, so the threshold must satisfy both.
        scores = seen.probabilities[advice.rows, point.positive]
        readings = [(scores, advice.pseudo_labels[:, point.positive])]
        if seen.held_out and (is_positive := seen.held_out.labels == point.positive).any():
            readings.append((seen.held_out.probabilities[:, point.positive], is_positive))
        # A little lower, so that no example lies exactly on it, where rounding would decide.
        lowest = min(threshold_for(point.recall, *x) for x in readings)
        point = replace(point, threshold=float(f"{0.999 * lowest:.4g}"))
    seen, classes = replace(seen, point=point), len(seen.facts.shares)
    facts = replace(seen.facts, shares=tuple(class_shares(seen.predicted, classes).tolist()))
    if held_out := seen.held_out:
        answers = decide(held_out.probabilities, point)
        facts = replace(facts, source=score(held_out.labels, answers, classes))
    model = replace(trained.model, point=point)
    trained = replace(trained, model=model, seen=replace(seen, facts=facts))
    if point.threshold is None:
        return replace(found, trained=trained)
    known = decide(seen.probabilities[:, : advice.sample.class_count], point)
    return replace(found, trained=trained, estimate=advice.estimate(known))
