"""Fits the score that tells strangers, which are examples of no source class, from the others.

There is no example of a stranger to learn from. But each known example shows what one would look
like: take its own class away, and it is a stranger to the rest, under the very same shift.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import kmeans_plusplus

from artn_jax.adapt.committee.classes import class_means, class_sums
from artn_jax.data.rows import sample_rows
from artn_jax.data.scalers import moments
from artn_jax.inference.novelty import Novelty, squared_distances, strangeness
from artn_jax.inference.summaries import blur

_NEIGHBOURS = 8  # Behind each anchor.
_MOST_ANCHORS = 400
_MOST_ANCHOR_VALUES = 500_000
_REACH = 0.2  # Of the squared distance within which nine in ten examples have an anchor.
_FEWEST_TARGETS = 30
_ROUNDS = 4
_TARGETS_SAY = 0.8  # In where a class is, once the target has examples of it.

# These are on a scale from a typical known example, at 0, to a typical stranger, at 1.
_BORDERLINE = (0.45, 0.75)
_BETWEEN_GROUPS = 0.6  # The limit, if strangers form a group of their own.
_WITHOUT_GROUP = 1.1  # The limit, if the known examples merely trail off.
_AS_CLOSE = 0.15  # So far beyond a class's nearest examples, others still stand for it.
_MAY_BE_THE_CLASS = 0.8  # A class's nearest examples stand for it, even when they are this far.


@dataclass(frozen=True)
class NoveltyFit:
    novelty: Novelty
    has_group: bool  # Strangers lie clearly apart from the known examples.
    # Some class has no likely example in the target, so that group could be this class, changed.
    class_is_missing: bool


def fit_novelty(
    space: Novelty, source: np.ndarray, labels: np.ndarray, target: np.ndarray, seed: int
) -> NoveltyFit:
    """`space` is from `of_directions` or `of_measurements`."""
    labels = np.unique(labels, return_inverse=True)[1]
    novelty, source, target = space, space.place(source), space.place(target)
    if len(target) < _FEWEST_TARGETS:  # Too few to say what is usual, or to hide in an average.
        target = np.vstack([target, source[sample_rows(len(source), 4 * _FEWEST_TARGETS)]])
    means = class_means(source, labels, labels.max() + 1) + blur(source, np.bincount(labels))
    means = _on_sphere(novelty, means)
    novelty = replace(_with_anchors(novelty, target, seed), prototypes=means)
    points = novelty.smooth(target)
    own = strangeness(novelty.class_distances(source))
    # Where classes overlap, a missing class hardly shows. The source's own spread is the floor.
    least_span = (np.quantile(own, 0.9) - np.quantile(own, 0.25)) + 1e-6

    for _ in range(_ROUNDS - 1):
        distances = novelty.class_distances(points)
        level = _level(distances, least_span)[0]
        known = _examples_of_the_classes(distances.argmin(1), level)
        nearest = distances.argmin(1)[known]
        sizes = np.bincount(nearest, minlength=len(means))[:, None].astype(np.float32)
        seen = (class_sums(target[known], nearest, len(means)) + 2 * means) / (sizes + 2)
        moved = means + _TARGETS_SAY * (_on_sphere(novelty, seen) - means)
        novelty = replace(novelty, prototypes=_on_sphere(novelty, moved))

    distances = novelty.class_distances(points)
    level, usual, span = _level(distances, least_span)
    far = int(np.sum(level > _BORDERLINE[1]))
    borderline = int(np.sum(level > _BORDERLINE[0])) - far
    has_group = far >= 2 * borderline + _NEIGHBOURS
    limit = usual + span * (_BETWEEN_GROUPS if has_group else _WITHOUT_GROUP)
    present = np.unique(distances.argmin(1)[level <= _BETWEEN_GROUPS])
    novelty = replace(novelty, usual=_number(usual), limit=_number(limit))
    return NoveltyFit(novelty, has_group, len(present) < len(means))


def _level(distances: np.ndarray, least_span: float) -> tuple[np.ndarray, float, float]:
    """Each row on the scale from known to stranger, and the scale's start and length."""
    found = strangeness(distances)
    without_own_class = strangeness(np.sort(distances, axis=1)[:, min(distances.shape[1] - 1, 1) :])
    known = np.ones(len(found), bool)
    for _ in range(_ROUNDS):
        usual = float(np.quantile(found[known], 0.25))
        span = max(float(np.median(without_own_class[known])) - usual, least_span)
        level = (found - usual) / span
        known = level <= _BETWEEN_GROUPS
    return level, usual, span


def _examples_of_the_classes(nearest: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Only a class's closest examples, or a large group of strangers nearby would capture it."""
    known = np.zeros(len(level), bool)
    for label in np.unique(nearest):
        rows = np.flatnonzero(nearest == label)
        best = rows[np.argsort(level[rows])[:_NEIGHBOURS]]
        known[rows] = level[rows] <= min(level[best].mean() + _AS_CLOSE, _BETWEEN_GROUPS)
        known[best[level[best] < _MAY_BE_THE_CLASS]] = True
    return known


def of_directions(gain: np.ndarray) -> Novelty:
    """The space for features and word counts, whose columns are weighed by `gain`."""
    return _space(np.zeros(len(gain)), gain, is_direction=True)


def of_measurements(source: np.ndarray, target: np.ndarray, numeric: np.ndarray) -> Novelty:
    """The space for a table. `numeric` is false for the columns that mark a category."""
    centre, deviation = moments(source)
    is_used = (deviation > 1e-7 * np.abs(centre)) & (np.isnan(target).mean(0) < 0.9)
    gain = np.where(numeric, 1 / np.where(is_used, deviation, 1), 2) * is_used
    return _space(centre, gain, is_direction=False)


def _space(centre: np.ndarray, gain: np.ndarray, is_direction: bool) -> Novelty:
    unset = _number(0)
    return Novelty(
        centre=centre.astype(np.float32),
        gain=gain.astype(np.float32),
        is_direction=_number(is_direction),
        anchors=unset,
        reach=unset,
        prototypes=unset,
        usual=unset,
        limit=unset,
        doubt=unset,
    )


def _with_anchors(novelty: Novelty, target: np.ndarray, seed: int) -> Novelty:
    count = max(min(len(target) // 4, _MOST_ANCHORS, _MOST_ANCHOR_VALUES // target.shape[1]), 1)
    anchors = kmeans_plusplus(target, count, random_state=seed)[0]
    for _ in range(2):
        nearest = np.argsort(squared_distances(anchors, target), axis=1)[:, :_NEIGHBOURS]
        anchors = target[nearest].mean(1)
    reach = _REACH * np.quantile(squared_distances(target, anchors).min(1), 0.9) + 1e-6
    return replace(novelty, anchors=anchors, reach=_number(reach))


def _on_sphere(novelty: Novelty, x: np.ndarray) -> np.ndarray:
    return np.asarray(novelty.on_sphere(x), np.float32)


def _number(value: float) -> np.ndarray:
    return np.array(value, np.float32)
