"""Small problems whose right answers are known."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from artn_jax.adapt.committee import Baseline, make_problem


def blobs(sizes, seed, width=12, apart=2.0):
    """Gaussian classes, whose means are the same for every seed."""
    means = np.random.default_rng(0).normal(size=(len(sizes), width)) * apart
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return (means[labels] + rng.normal(size=(len(labels), width))).astype(np.float32), labels


def pose(source, labels, target, kind="measurements", class_count=None, **fields):
    """A problem, and logistic regression as its source-only model."""
    count = class_count or labels.max() + 1
    filled = (x if kind == "counts" else np.nan_to_num(x) for x in (source, target))
    model = LogisticRegression(max_iter=500).fit(next(filled), labels)
    probabilities = np.zeros((target.shape[0], count))
    probabilities[:, model.classes_] = model.predict_proba(next(filled))
    return make_problem(source, labels, target, count, kind, **fields), Baseline(probabilities)


def answers(advice):
    return advice.pseudo_labels.argmax(1)


def accuracy(advice, labels):
    return np.mean(answers(advice) == labels[advice.rows])


def baseline_accuracy(baseline, labels):
    return np.mean(baseline.probabilities.argmax(1) == labels)


def drifted(x, seed=0):
    """Every column has another gain and offset."""
    rng = np.random.default_rng(seed)
    return x * np.exp(rng.normal(0, 0.5, x.shape[1])) + rng.normal(0, 5, x.shape[1])
