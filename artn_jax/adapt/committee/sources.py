"""Several sources: removes the differences between them, and says which was most useful."""

import numpy as np

from artn_jax.adapt.committee.classes import class_means
from artn_jax.adapt.committee.classifiers import Lesson, logistic
from artn_jax.adapt.committee.sample import Sample


def harmonize(
    x: np.ndarray, labels: np.ndarray, domains: np.ndarray, numeric: np.ndarray
) -> np.ndarray:
    """Gives every source the same offset in each column, and the same scale in numeric ones.

    The sources are compared class by class, so they may have different classes and shares.
    """
    present = np.unique(domains)
    if len(present) == 1:
        return x
    x, count = x.copy(), labels.max() + 1
    for _ in range(3):  # The pooled class means move as the sources do.
        pooled = class_means(x, labels, count)[labels]
        for rows in (domains == domain for domain in present):
            own, wanted = x[rows], pooled[rows]
            within = own - class_means(own, labels[rows], count)[labels[rows]]
            deviation = np.sqrt(wanted.var(0) + _spread(x, labels, domains, count))
            has_scale = numeric & (within.std(0) > 1e-6)
            scale = np.where(has_scale, deviation / (own.std(0) + 1e-12), 1)
            x[rows] = (own - own.mean(0)) * scale + wanted.mean(0)
    return x


def _spread(x: np.ndarray, labels: np.ndarray, domains: np.ndarray, count: int) -> np.ndarray:
    """Each column's variance among the rows of one class in one source."""
    groups = domains * count + labels
    return (x - class_means(x, groups, groups.max() + 1)[groups]).var(0)


def usefulness(
    sample: Sample, source: np.ndarray, target: np.ndarray, labels: np.ndarray, count: int
) -> np.ndarray:
    """How often a model of each source alone predicts what the committee does, as shares of 1."""
    scores = np.zeros(count)
    for domain in np.unique(sample.domains):
        own = sample.domains == domain
        lesson = Lesson(
            source[own], sample.labels[own], sample.weights[own], target, sample.class_count
        )
        scores[domain] = np.mean(logistic(lesson).argmax(1) == labels) + 1e-6
    return scores / scores.sum()
