"""Classifiers that learn from the source's rows, and give class probabilities for the target's.

Each takes the sample, and the two domains in some view.
"""

import warnings
from dataclasses import replace

import numpy as np
from scipy import linalg, sparse
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from artn_jax.adapt.committee.classes import (
    class_means,
    class_sums,
    one_hot,
    place_in_class,
    with_prior,
)
from artn_jax.adapt.committee.problem import Problem
from artn_jax.analysis.scores import class_shares
from artn_jax.shallow.moments import unit_length

_MANY_CLASSES = 50  # Beyond this, logistic regression and trees cost too much.
_ROUNDS = 8
_NEIGHBOURS = 8


def logistic(sample: Problem, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    c = 1.0 if sample.kind == "measurements" else sample.rules.c_for_embeddings
    # Scaling the rows' weights is the same as setting C, which scikit-learn is replacing.
    weighted = replace(sample, weights=c * sample.weights)
    return _answer(LogisticRegression(max_iter=60, tol=1e-3), weighted, source, target)


def trees(sample: Problem, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    model = ExtraTreesClassifier(50, min_samples_leaf=2, random_state=sample.seed)
    return _answer(model, sample, source, target)


def importances(sample: Problem, source: np.ndarray) -> np.ndarray:
    """How much each column tells the source's classes apart, by trees where those can be had."""
    if sample.kind != "measurements" or sample.class_count > _MANY_CLASSES:
        return np.ones(source.shape[1])
    model = ExtraTreesClassifier(50, min_samples_leaf=5, random_state=sample.seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(source, sample.labels, sample_weight=sample.weights)
    return model.feature_importances_ + 1e-9  # On a tiny source, no tree has a split.


def clusters(
    sample: Problem,
    source: np.ndarray,
    target: np.ndarray,
    start: np.ndarray | None = None,
    shrinkage: float = 0.3,
    neighbours: int = _NEIGHBOURS,
) -> np.ndarray:
    """Gaussian classes, self-trained on a growing, most confident share of each predicted class.

    The domains share the class means, so whatever separates a class's two halves counts as spread
    within the class, and the model learns to ignore it. Given labels are held fixed.

    Args:
        start: An earlier answer to go on from.
        shrinkage: How far the covariance is moved towards a multiple of the identity.
        neighbours: How many of its nearest rows each row shares its answer with.
    """
    count, given, known = sample.class_count, sample.given, np.flatnonzero(sample.given >= 0)
    graph, weight = neighbour_graph(target, neighbours), sample.rules.neighbour_weight
    source_sums, source_squares = class_sums(source, sample.labels, count), source.T @ source
    source_sizes = np.bincount(sample.labels, minlength=count)
    prior = np.bincount(sample.labels, sample.weights, count)
    prior = np.where(prior > 0, prior, np.bincount(given[known], minlength=count))

    def refit(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        x = target[rows]
        sizes = (source_sizes + np.bincount(labels, minlength=count)).astype(np.float32)
        means = (source_sums + class_sums(x, labels, count)) / np.maximum(sizes, 1)[:, None]
        covariance = (source_squares + x.T @ x - (means.T * sizes) @ means) / sizes.sum()
        return _gaussian_answer(target, means, covariance, prior * (sizes > 0), shrinkage)

    def smoothed(answer: np.ndarray) -> np.ndarray:
        result = answer.copy()
        result[known] = fixed = one_hot(given[known], count)
        for _ in range(3):
            result = (1 - weight) * answer + weight * (graph @ result)
            result[known] = fixed
        return result

    answer = smoothed(refit(known, given[known]) if start is None else start)
    for done in range(_ROUNDS):
        rows = _most_confident(answer, (done + 1) / _ROUNDS)
        answer = smoothed(refit(rows, answer[rows].argmax(1)))
    return answer


def naive_bayes(
    sample: Problem, source: sparse.csr_array, target: sparse.csr_array, start: np.ndarray
) -> np.ndarray:
    """For word counts. Self-training from `start` teaches it the words that only the target has."""
    # Left free, the larger class would take every new word, and in the end every row.
    answer, prior = start, class_shares(start.argmax(1), sample.class_count)
    for share in (0.3, 0.5, 0.7, 0.9, 1.0):
        rows = _most_confident(answer, share)
        labels = np.r_[sample.labels, answer[rows].argmax(1)]
        members = sparse.csr_array(
            (1 / np.bincount(labels)[labels], (labels, np.arange(len(labels)))),
            shape=(sample.class_count, len(labels)),
        )
        means = (members @ sparse.vstack([source, target[rows]])).toarray()
        means += 0.1 * means.mean(0) + 0.2 * means.mean() + 1e-12
        scores = target @ np.log(means / means.sum(1, keepdims=True)).T
        scores -= scores.mean(1, keepdims=True)
        answer = softmax(2 * scores / (scores.std() + 1e-9), axis=1).astype(np.float32)
        answer = with_prior(answer, prior)
    return answer


def neighbour_graph(
    x: np.ndarray, count: int = _NEIGHBOURS, sides: np.ndarray | None = None
) -> sparse.csr_array:
    """A matrix that averages over each row's nearest others by cosine.

    With `sides`, as in `Problem`, they are on another side than the row, and so not its copies.
    """
    count = min(count, len(x) // 10)  # In a tiny target, neighbours are of other classes.
    if count == 0:
        return sparse.eye_array(len(x), dtype=np.float32, format="csr")
    unit, nearest = unit_length(x), np.empty((len(x), count), int)
    for start in range(0, len(x), 512):
        distances = -unit[start : start + 512] @ unit.T
        np.fill_diagonal(distances[:, start:], np.inf)
        if sides is not None:
            distances += 4 * (sides[start : start + 512, None] == sides)
        nearest[start : start + 512] = np.argpartition(distances, count - 1)[:, :count]
    values = np.full(nearest.size, 1 / count, np.float32)
    starts = np.arange(0, nearest.size + 1, count)
    return sparse.csr_array((values, nearest.ravel(), starts), shape=(len(x), len(x)))


def _most_confident(answer: np.ndarray, share: float) -> np.ndarray:
    """The rows that make up that share of each predicted class."""
    order = np.argsort(-answer.max(1), kind="stable")
    labels = answer.argmax(1)[order]
    return order[place_in_class(labels) < share * np.bincount(labels)[labels]]


def _answer(
    model: LogisticRegression | ExtraTreesClassifier,
    sample: Problem,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    labels, count = sample.labels, sample.class_count
    if count > _MANY_CLASSES or np.ptp(labels) == 0:  # Linear discriminant analysis.
        means = class_means(source, labels, count)
        within, prior = source - means[labels], np.bincount(labels, sample.weights, count)
        return _gaussian_answer(target, means, within.T @ within / len(within), prior, 0.5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A vote needs no last digit.
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(source, labels, sample_weight=sample.weights)
    answer = np.zeros((len(target), count), np.float32)
    answer[:, model.classes_] = model.predict_proba(target)
    return answer


def _gaussian_answer(
    x: np.ndarray, means: np.ndarray, covariance: np.ndarray, prior: np.ndarray, shrinkage: float
) -> np.ndarray:
    """Class probabilities. A class with a prior of 0 is never predicted."""
    ridge = shrinkage * max(np.trace(covariance) / len(covariance), 0) + 1e-3
    covariance = (1 - shrinkage) * covariance + ridge * np.eye(len(covariance), dtype=x.dtype)
    slopes = linalg.cho_solve(linalg.cho_factor(covariance), means.T)
    scores = x @ slopes - (means.T * slopes).sum(0) / 2
    scores += np.log(prior, out=np.full(len(prior), -1e9), where=prior > 0)
    if len(means) > 1:
        # In many dimensions the model is certain of everything. It is cooled until the middle
        # row's best class leads by odds of e^4, so that neighbours can still outvote a row.
        second, best = np.partition(scores, -2)[:, -2:].T
        scores /= np.clip(np.median(best - second) / 4, 1, 1e4)
    return softmax(scores, axis=1).astype(np.float32)
