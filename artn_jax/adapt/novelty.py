"""Fits the novelty score, and screens the target for out-of-distribution examples with it.

A novel example is one of no source class, and there is none to learn from. But each known example
shows what one would look like: take its own class away, and it is novel, under the very same shift.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import kmeans_plusplus

from artn_jax.adapt.committee.classes import class_means, class_sums
from artn_jax.adapt.committee.problem import Problem, dense
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.rules import Rules
from artn_jax.data.rows import most_rows, sample_rows
from artn_jax.data.scalers import Scaler, TfIdf, moments
from artn_jax.inference.novelty import (
    LIKELY_UNKNOWN,
    UNKNOWN,
    Novelty,
    outlier_score,
    squared_distances,
)
from artn_jax.inference.summaries import blur

_NEIGHBOURS = 8  # Behind each anchor.
_MOST_ANCHORS = 400
_MOST_ANCHOR_VALUES = 500_000
_FEWEST_TARGETS = 30
_ROUNDS = 4
_TAIL = 0.03  # Of the target, that counts as novel where it holds no group of novel examples.
_MANY = 0.1  # Of the target, that is warned of.


@dataclass(frozen=True)
class NoveltyFit:
    novelty: Novelty
    has_group: bool  # Novel examples lie clearly apart from the known ones.
    # Some class has no likely example in the target, so that group could be this class, changed.
    class_is_missing: bool

    @property
    def has_new_class(self) -> bool:
        return self.has_group and not self.class_is_missing


@dataclass(frozen=True)
class Screening:
    novelty: Novelty
    share: float  # Of the target, that is likely novel.
    is_novel: np.ndarray  # True for the target rows that no model should learn from.
    is_frozen: bool  # Found in a frozen backbone's features, where the score is most reliable.


def screen(
    problem: Problem,
    scaler: Scaler | None,
    hints: Hints,
    is_frozen: bool,
    empty: np.ndarray | None = None,
) -> Screening:
    """In a table, the problem's source should first be moved to where the target lies."""
    found = fit(problem, scaler, hints, empty)

    def are_novel(x: np.ndarray) -> np.ndarray:
        return np.asarray(found.novelty.score(x) > LIKELY_UNKNOWN)

    is_novel, count = problem.is_novel, len(problem.rows)
    # A frozen backbone's features keep a class together under a shift. In a table, or in a new
    # network's features, a group that lies apart is as likely to be a class that moved far.
    if hints.unknown or (is_frozen and found.has_new_class):
        blocks = np.array_split(np.arange(count), count // most_rows(problem.target) + 1)
        is_novel = np.concatenate([are_novel(dense(problem.target, rows)) for rows in blocks])
    share = found.novelty.share_among(problem.some_target())
    return Screening(found.novelty, share, is_novel & (hints.given < 0), is_frozen)


def warnings(screening: Screening, hints: Hints) -> list[str]:
    count = screening.is_novel.sum()
    if hints.unknown and count and not screening.is_frozen:
        return [
            f"{count:,} target examples look new, and get the label 'unknown'. "
            "In data of this kind, a known class that has shifted often looks the same. "
            "Check some of them, and compare with a run with `--no-unknown`."
        ]
    if hints.unknown or (screening.share < _MANY and not count):
        return []
    outcome = "They may be of other classes, or may have shifted far."
    if count:
        outcome = "They were kept out of training, and have a low confidence."
    return [
        f"About {screening.share:.0%} of the target is unlike every class of the source. {outcome} "
        "Their novelty is above 0.5. To give them the label 'unknown', add `--unknown`."
    ]


def fit(
    problem: Problem, scaler: Scaler | None, hints: Hints, empty: np.ndarray | None = None
) -> NoveltyFit:
    """Rows with a given label count as source rows, so that a class which they add is known.

    `empty` is the vector of a row of gaps. It lies apart if it has a text, but is of no new class.
    """
    rows, target = problem.some_source_rows(), problem.some_target()
    is_known = np.array([name != UNKNOWN for name in hints.classes])[problem.given]
    given = np.flatnonzero((problem.given >= 0) & is_known)[: len(target)]
    source = np.vstack([dense(problem.source, rows), dense(problem.target, given)])
    labels = np.concatenate([problem.labels[rows], problem.given[given]])
    rules = problem.rules
    if problem.kind == "measurements":
        space = of_measurements(source, target, problem.numeric)
        if hints.unknown:  # A short reach takes shifted rows for new, which would cost their label.
            rules = replace(rules, anchor_reach=1)
    else:
        space = of_directions(scaler.idf if isinstance(scaler, TfIdf) else np.ones(source.shape[1]))
    found = fit_novelty(space, source, labels, target, problem.seed, rules)
    if empty is not None:
        prototypes = np.vstack([found.novelty.prototypes, space.place(empty)])
        found = replace(found, novelty=replace(found.novelty, prototypes=prototypes))
    # A table's classes often consist of several groups. Then the source itself looks novel too.
    if problem.kind == "measurements" and found.novelty.share_among(source) > _MANY:
        found = replace(found, has_group=False)
    if hints.unknown or found.has_new_class:
        return found
    # Then the target is taken to have shifted, and what is ordinary in it is not novel.
    limit = max(found.novelty.limit, np.quantile(found.novelty.outlying(target), 1 - _TAIL))
    return replace(found, novelty=replace(found.novelty, limit=_number(float(limit))))


def fit_novelty(
    space: Novelty,
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    seed: int,
    rules: Rules,
) -> NoveltyFit:
    """`space` is from `of_directions` or `of_measurements`."""
    labels = np.unique(labels, return_inverse=True)[1]
    novelty, source, target = space, space.place(source), space.place(target)
    if len(target) < _FEWEST_TARGETS:  # Too few to say what is usual, or to hide in an average.
        target = np.vstack([target, source[sample_rows(len(source), 4 * _FEWEST_TARGETS)]])
    means = class_means(source, labels, labels.max() + 1) + blur(source, np.bincount(labels))
    means = _on_sphere(novelty, means)
    novelty = replace(_with_anchors(novelty, target, seed, rules), prototypes=means)
    points = novelty.smooth(target)
    own = outlier_score(novelty.class_distances(source))
    # Where classes overlap, a missing class hardly shows. The source's own spread is the floor.
    least_span = (np.quantile(own, 0.9) - np.quantile(own, 0.25)) + 1e-6

    for _ in range(_ROUNDS - 1):
        distances = novelty.class_distances(points)
        level = _level(distances, least_span, rules)[0]
        known = _examples_of_the_classes(distances.argmin(1), level, rules)
        nearest = distances.argmin(1)[known]
        sizes = np.bincount(nearest, minlength=len(means))[:, None].astype(np.float32)
        seen = (class_sums(target[known], nearest, len(means)) + 2 * means) / (sizes + 2)
        moved = means + rules.target_weight * (_on_sphere(novelty, seen) - means)
        novelty = replace(novelty, prototypes=_on_sphere(novelty, moved))

    distances = novelty.class_distances(points)
    level, usual, span = _level(distances, least_span, rules)
    far = int(np.sum(level > rules.borderline[1]))
    borderline = int(np.sum(level > rules.borderline[0])) - far
    has_group = far >= 2 * borderline + _NEIGHBOURS
    limit = usual + span * (rules.limit_between_groups if has_group else rules.limit_without_group)
    present = np.unique(distances.argmin(1)[level <= rules.limit_between_groups])
    novelty = replace(novelty, usual=_number(usual), limit=_number(limit))
    return NoveltyFit(novelty, has_group, len(present) < len(means))


def _level(
    distances: np.ndarray, least_span: float, rules: Rules
) -> tuple[np.ndarray, float, float]:
    """Each row on the scale from known to novel, and the scale's start and length."""
    found = outlier_score(distances)
    without_own_class = outlier_score(
        np.sort(distances, axis=1)[:, min(distances.shape[1] - 1, 1) :]
    )
    known = np.ones(len(found), bool)
    for _ in range(_ROUNDS):
        usual = float(np.quantile(found[known], 0.25))
        span = max(float(np.median(without_own_class[known])) - usual, least_span)
        level = (found - usual) / span
        known = level <= rules.limit_between_groups
    return level, usual, span


def _examples_of_the_classes(nearest: np.ndarray, level: np.ndarray, rules: Rules) -> np.ndarray:
    """Only a class's closest examples, or a large novel group nearby would capture it."""
    known = np.zeros(len(level), bool)
    for label in np.unique(nearest):
        rows = np.flatnonzero(nearest == label)
        best = rows[np.argsort(level[rows])[:_NEIGHBOURS]]
        known[rows] = level[rows] <= min(
            level[best].mean() + rules.as_close, rules.limit_between_groups
        )
        known[best[level[best] < rules.may_be_the_class]] = True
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


def _with_anchors(novelty: Novelty, target: np.ndarray, seed: int, rules: Rules) -> Novelty:
    count = max(min(len(target) // 4, _MOST_ANCHORS, _MOST_ANCHOR_VALUES // target.shape[1]), 1)
    anchors = kmeans_plusplus(target, count, random_state=seed)[0]
    for _ in range(2):
        nearest = np.argsort(squared_distances(anchors, target), axis=1)[:, :_NEIGHBOURS]
        anchors = target[nearest].mean(1)
    reach = rules.anchor_reach * np.quantile(squared_distances(target, anchors).min(1), 0.9) + 1e-6
    return replace(novelty, anchors=anchors, reach=_number(reach))


def _on_sphere(novelty: Novelty, x: np.ndarray) -> np.ndarray:
    return np.asarray(novelty.on_sphere(x), np.float32)


def _number(value: float) -> np.ndarray:
    return np.array(value, np.float32)
