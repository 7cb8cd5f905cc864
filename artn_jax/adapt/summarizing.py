"""Gives a model summaries of its classes, so that it can later be adapted without its source."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from artn_jax.adapt.committee import Advice, Problem
from artn_jax.adapt.committee.records import Kind, Matrix
from artn_jax.adapt.problem import bounded, bounded_rows
from artn_jax.inference.summaries import Gaussians, Summaries, WordRates

_ENOUGH = 20  # Target examples of a class, for the source's to be left out.


def summarize(
    x: Matrix, labels: np.ndarray, classes: int, kind: Kind, numeric: np.ndarray | None
) -> Summaries:
    counts = np.bincount(labels, minlength=classes)
    if kind == "counts":
        return WordRates.fit(x, labels, classes)
    if kind == "measurements" and numeric is None:
        numeric = np.ones(x.shape[1], bool)
    found = Gaussians.fit(*bounded(x, labels), classes, numeric if kind == "measurements" else None)
    return replace(found, counts=counts)


def of_source(problem: Problem) -> Summaries:
    used = slice(None) if problem.weights is None else problem.weights > 0
    x, labels = problem.source[used], problem.labels[used]
    found = summarize(x, labels, problem.class_count, problem.kind, problem.numeric)
    return with_accuracy(found, problem.baseline_accuracy)


def of_target(problem: Problem, advice: Advice, predicted: np.ndarray) -> Summaries:
    """An adapted model stands for its target. The moved source fills in the classes it lacks."""
    labels = predicted[advice.rows]
    is_scarce = np.bincount(labels, minlength=problem.class_count) < _ENOUGH
    rows = bounded_rows(problem.source, problem.labels, problem.weights)
    rows = rows[is_scarce[problem.labels[rows]]]
    domains = None if problem.domains is None else problem.domains[rows]
    parts = [advice.move_source(problem.source[rows], domains), problem.target[advice.rows]]
    x = sparse.vstack(parts, format="csr") if sparse.issparse(parts[1]) else np.vstack(parts)
    both = np.concatenate([problem.labels[rows], labels])
    found = summarize(x, both, problem.class_count, problem.kind, problem.numeric)
    # The classes keep the target's shares.
    counts = np.maximum(np.bincount(labels, minlength=problem.class_count), found.counts > 0)
    return with_accuracy(replace(found, counts=counts), advice.estimate_for(predicted).value)


def with_accuracy(summaries: Summaries, accuracy: float | None) -> Summaries:
    return replace(summaries, accuracy=np.array(np.nan if accuracy is None else accuracy, "f4"))
