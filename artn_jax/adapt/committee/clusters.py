"""Self-training that moves Gaussian classes onto the target's own clusters."""

import numpy as np
from scipy import sparse

from artn_jax.adapt.committee.classes import class_sums, one_hot
from artn_jax.adapt.committee.classifiers import Lesson, gaussian_answer
from artn_jax.adapt.committee.sample import place_in_class
from artn_jax.shallow.moments import unit_length

_ROUNDS = 8
_NEIGHBOURS = 8
_NEIGHBOURS_SAY = 0.7


def self_trained(
    lesson: Lesson, shrinkage: float = 0.3, neighbours: int = _NEIGHBOURS
) -> np.ndarray:
    """Refits on the source and on a growing, most confident share of each predicted class.

    The domains share the class means, so whatever separates a class's two halves counts as spread
    within the class, and the model learns to ignore it.
    """
    source, target, count = lesson.source, lesson.target, lesson.class_count
    given = np.full(len(target), -1) if lesson.given is None else lesson.given
    graph = neighbour_graph(target, neighbours)
    source_sums, source_squares = class_sums(source, lesson.labels, count), source.T @ source
    source_sizes = np.bincount(lesson.labels, minlength=count)
    prior = np.bincount(lesson.labels, lesson.weights, count)
    prior = np.where(prior > 0, prior, np.bincount(given[given >= 0], minlength=count))

    def refit(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        x = target[rows]
        sizes = (source_sizes + np.bincount(labels, minlength=count)).astype(np.float32)
        means = (source_sums + class_sums(x, labels, count)) / np.maximum(sizes, 1)[:, None]
        covariance = (source_squares + x.T @ x - (means.T * sizes) @ means) / sizes.sum()
        return gaussian_answer(target, means, covariance, prior * (sizes > 0), shrinkage)

    known = np.flatnonzero(given >= 0)
    first = refit(known, given[known]) if lesson.start is None else lesson.start
    answer = smoothed(first, graph, given)
    for done in range(_ROUNDS):
        rows = most_confident(answer, (done + 1) / _ROUNDS)
        answer = smoothed(refit(rows, answer[rows].argmax(1)), graph, given)
    return answer


def neighbour_graph(x: np.ndarray, count: int = _NEIGHBOURS) -> sparse.csr_array:
    """A matrix that averages over each row's nearest others by cosine."""
    count = min(count, len(x) // 10)  # In a tiny target, neighbours are of other classes.
    if count == 0:
        return sparse.eye_array(len(x), dtype=np.float32, format="csr")
    unit, nearest = unit_length(x), np.empty((len(x), count), int)
    for start in range(0, len(x), 512):
        distances = -unit[start : start + 512] @ unit.T
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest[start : start + 512] = np.argpartition(distances, count - 1)[:, :count]
    values = np.full(nearest.size, 1 / count, np.float32)
    starts = np.arange(0, nearest.size + 1, count)
    return sparse.csr_array((values, nearest.ravel(), starts), shape=(len(x), len(x)))


def smoothed(answer: np.ndarray, graph: sparse.csr_array, given: np.ndarray) -> np.ndarray:
    """Mixes each row's probabilities with its neighbours', and holds given labels fixed."""
    known = given >= 0
    fixed = one_hot(given[known], answer.shape[1])
    result = answer.copy()
    result[known] = fixed
    for _ in range(3):
        result = (1 - _NEIGHBOURS_SAY) * answer + _NEIGHBOURS_SAY * (graph @ result)
        result[known] = fixed
    return result


def most_confident(answer: np.ndarray, share: float) -> np.ndarray:
    """The rows that make up that share of each predicted class."""
    order = np.argsort(-answer.max(1), kind="stable")
    labels = answer.argmax(1)[order]
    return order[place_in_class(labels) < share * np.bincount(labels)[labels]]
