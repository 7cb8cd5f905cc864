"""What can be measured without target labels: how hard the source is, and whether it moved."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from artn_jax.adapt.committee import views
from artn_jax.adapt.committee.candidates import Family
from artn_jax.adapt.committee.classes import class_shares
from artn_jax.adapt.committee.classifiers import Lesson, freedom_for, logistic, trees
from artn_jax.adapt.committee.clusters import neighbour_graph
from artn_jax.adapt.committee.records import Problem
from artn_jax.adapt.committee.sample import Sample, place_in_class
from artn_jax.adapt.committee.spaces import Space, lost_columns

_FALSE_ALARMS = 0.001  # For each of the two tests of a shift.
_MOST_COMPARED = 1000  # Rows of each domain.


@dataclass(frozen=True)
class Evidence:
    shifted: bool  # The target can be told from the source.
    damaged: bool  # Some column of the target is plainly in another unit, or missing.
    clustered: float  # From 0, where the source's classes overlap, to 1, where they lie apart.
    source_accuracy: float  # What a good model scores on held-out source rows.
    deficits: dict[Family, float]  # How far each family falls short of the best, beyond chance.


def gather(problem: Problem, sample: Sample, space: Space) -> Evidence:
    source, target = views.unchanged(space, sample, sample.source_shares)
    scores = _held_out_scores(source, sample)
    if problem.baseline_accuracy is not None:
        if problem.made_up:  # Such rows are easier than real ones, and flatter linear models.
            scores = {}
        scores["network"] = (
            problem.baseline_accuracy,
            int(np.clip(len(problem.labels) / 10, 1, 2000)),
        )
    deficits: dict[Family, float] = {"network": 0.0, "linear": 0.0, "trees": 0.0}
    for family, (accuracy, rows) in scores.items():
        for other, other_rows in scores.values():
            mean = (accuracy + other) / 2
            chance = 2 * np.sqrt(mean * (1 - mean) * (1 / rows + 1 / other_rows))
            deficits[family] = max(deficits[family], other - accuracy - chance)
    damaged = bool(views.broken_columns(space, sample).any())
    if sample.kind == "measurements":
        damaged |= lost_columns(np.asarray(sample.source), np.asarray(sample.target)).any().item()
    good = [score for family, score in scores.items() if deficits[family] == 0]
    accuracies, sizes = np.transpose(good or [(1 / sample.class_count, 1)])
    return Evidence(
        shifted=_differ(source, target, sample, problem.made_up),
        damaged=damaged,
        clustered=_clustered(source, sample),
        source_accuracy=float(np.average(accuracies, weights=sizes)),
        deficits=deficits | {"clusters": deficits["linear"], "words": 0.0},
    )


def _held_out_scores(source: np.ndarray, sample: Sample) -> dict[Family, tuple[float, int]]:
    """Accuracy on every third row of each class, and the number of those rows."""
    held = place_in_class(sample.labels) % 3 == 1
    if not held.any():
        return {}
    labels, weights = sample.labels, sample.weights
    lesson = Lesson(
        source[~held],
        labels[~held],
        weights[~held],
        source[held],
        sample.class_count,
        freedom=freedom_for(sample.kind),
    )
    natural = sample.weights_for(sample.source_shares)[held]

    def score(answer: np.ndarray) -> tuple[float, int]:
        return float(np.average(answer.argmax(1) == labels[held], weights=natural)), len(answer)

    return {"linear": score(logistic(lesson)), "trees": score(trees(lesson))}


def _clustered(source: np.ndarray, sample: Sample) -> float:
    """From how often neighbours share a class, beyond chance (Cohen's kappa)."""
    graph = neighbour_graph(source).tocoo()
    others = graph.row != graph.col
    if not others.any():
        return 0.0
    same = np.mean((sample.labels[graph.row] == sample.labels[graph.col])[others])
    chance = np.sum(class_shares(sample.labels, sample.class_count) ** 2)
    return float(np.interp((same - chance) / (1 - chance + 1e-9), (0.5, 0.75), (0, 1)))


def _differ(source: np.ndarray, target: np.ndarray, sample: Sample, made_up: bool) -> bool:
    """Whether some column's mean moved, or rows have too many neighbours from their own domain."""
    # The sample has extra rows of rare classes, which would look like a shift.
    chances = sample.weights_for(sample.source_shares, floor=0)
    kept = np.random.default_rng(sample.seed).random(len(source)) < chances / chances.max()
    source = source[kept]
    both = np.vstack([source, target])
    error = both.std(0) * np.sqrt(1 / len(source) + 1 / len(target)) + 1e-6
    moves = np.abs(source.mean(0) - target.mean(0)) / error
    if made_up:  # Such rows add noise of their own, and neighbours can always tell them apart.
        return bool(moves.max() / np.sqrt(2) > stats.norm.isf(_FALSE_ALARMS / 2 / len(moves)))
    if moves.max() > stats.norm.isf(_FALSE_ALARMS / 2 / len(moves)):
        return True
    count = min(len(source), len(target), _MOST_COMPARED)
    rng = np.random.default_rng(sample.seed)
    both = np.vstack([rng.permutation(source)[:count], rng.permutation(target)[:count]])
    both = rng.permutation(np.c_[both, np.repeat([-1, 1], count)])  # Ties must favour neither.
    graph, sides = neighbour_graph(both[:, :-1].astype(np.float32)), both[:, -1]
    shuffled = [rng.permutation(sides) for _ in range(50)]
    by_chance = np.array([side @ (graph @ side) for side in shuffled])
    excess = sides @ (graph @ sides) - by_chance.mean()
    return bool(excess > stats.norm.isf(_FALSE_ALARMS) * by_chance.std() + 1e-6)
