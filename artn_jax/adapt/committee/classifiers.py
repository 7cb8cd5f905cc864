"""Classifiers that learn from labelled rows and answer for the target."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from artn_jax.adapt.committee.classes import class_means, one_hot
from artn_jax.adapt.committee.records import Kind

MANY_CLASSES = 50  # Beyond this, logistic regression and trees cost too much.


@dataclass(frozen=True)
class Lesson:
    """What a classifier is given. It answers with probabilities, [target rows, classes]."""

    source: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    target: np.ndarray
    class_count: int
    seed: int = 0
    start: np.ndarray | None = None  # An earlier answer, for self-training to go on from.
    given: np.ndarray | None = None  # Target labels for self-training to hold fixed; -1 for none.
    freedom: float = 0.3  # Logistic regression's C.


def freedom_for(kind: Kind) -> float:
    """An embedding spreads its signal thinly over many columns, so a linear model is held tight."""
    return 0.3 if kind == "measurements" else 0.003


Classifier = Callable[[Lesson], np.ndarray]


def logistic(lesson: Lesson) -> np.ndarray:
    if lesson.class_count > MANY_CLASSES:
        return gaussian(lesson)
    return _answer(LogisticRegression(C=lesson.freedom, max_iter=60, tol=1e-3), lesson)


def trees(lesson: Lesson) -> np.ndarray:
    if lesson.class_count > MANY_CLASSES:
        return gaussian(lesson)
    return _answer(ExtraTreesClassifier(50, min_samples_leaf=2, random_state=lesson.seed), lesson)


def gaussian(lesson: Lesson) -> np.ndarray:
    """Gaussian classes with one shared covariance (linear discriminant analysis)."""
    means = class_means(lesson.source, lesson.labels, lesson.class_count)
    within = lesson.source - means[lesson.labels]
    prior = np.bincount(lesson.labels, lesson.weights, lesson.class_count)
    return gaussian_answer(lesson.target, means, within.T @ within / len(within), prior, 0.5)


def gaussian_answer(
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


def _answer(model: LogisticRegression | ExtraTreesClassifier, lesson: Lesson) -> np.ndarray:
    count = lesson.target.shape[0]
    if len(np.unique(lesson.labels)) == 1:
        return one_hot(np.full(count, lesson.labels[0]), lesson.class_count)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A vote needs no last digit.
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(lesson.source, lesson.labels, sample_weight=lesson.weights)
    answer = np.zeros((count, lesson.class_count), np.float32)
    answer[:, model.classes_] = model.predict_proba(lesson.target)
    return answer
