"""Puts the committee's question, and takes bounded samples of it."""

from typing import cast

import numpy as np

from artn_jax.adapt.committee.records import Kind, Matrix, Problem
from artn_jax.adapt.committee.sample import some_of_each_class
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.stages import Data, Trained
from artn_jax.analysis.observe import features_of
from artn_jax.data.rows import Inputs, as_matrix
from artn_jax.inference.class_names import knows_words, name_vectors

_MOST_ROWS = 3000
_MOST_VALUES = 10_000_000


def make_problem(plan: Plan, data: Data, baseline: Trained, hints: Hints) -> Problem:
    """A network that is trained end to end has no vectors, so its features stand in for them."""

    def runner(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        return baseline.model.run(inputs)

    def classify(x: np.ndarray) -> np.ndarray:
        return baseline.model.predict_embedded(x).probabilities

    def vectors(inputs: Inputs) -> Matrix:
        return as_matrix(inputs) if plan.vectors else features_of(runner, inputs)

    if plan.saved:
        source, accuracy = as_matrix(plan.saved.made_up.inputs), plan.saved.accuracy
    else:
        held_out = baseline.seen.facts.source
        source, accuracy = vectors(data.raw.source.inputs), held_out.accuracy if held_out else None
    return Problem(
        source=source,
        labels=plan.source_labels,
        target=vectors(data.raw.target),
        class_count=len(hints.classes),
        kind=cast(Kind, plan.vectors or "embeddings"),
        baseline=with_classes(baseline.seen.probabilities, len(hints.classes)),
        baseline_accuracy=accuracy,
        numeric=plan.numeric,
        weights=None if plan.saved and not plan.vectors else data.raw.source.weights,
        domains=plan.origins if len(plan.source_names) > 1 else None,
        given=hints.given if len(hints.given_rows) else None,
        shares=hints.shares,
        classify=classify if plan.vectors else None,
        names=_name_vectors(plan, hints),
        made_up=plan.saved is not None,
        seed=plan.settings.seed,
    )


def _name_vectors(plan: Plan, hints: Hints) -> np.ndarray | None:
    """A saved model has no text tower, and fine-tuning leaves the space that the towers share."""
    architecture = plan.settings.model
    if plan.saved or not plan.vectors or not knows_words(architecture):
        return None
    return name_vectors(architecture, [str(name) for name in hints.classes])


def with_classes(probabilities: np.ndarray, count: int) -> np.ndarray:
    """A model gives no probability to a class that was added after it was trained."""
    added = count - probabilities.shape[1]
    return np.pad(probabilities, ((0, 0), (0, added))) if added else probabilities


def most_rows(x: Matrix | Inputs) -> int:
    """How many of these rows are worth making dense."""
    return int(np.clip(_MOST_VALUES // np.prod(x.shape[1:]), 100, _MOST_ROWS))


def dense(x: Matrix, rows: np.ndarray) -> np.ndarray:
    """Some rows, with NaN for whatever is not a finite number."""
    part = x[rows]
    values = np.asarray(part if isinstance(part, np.ndarray) else part.toarray(), np.float32)
    return np.where(np.isfinite(values), values, np.nan)


def bounded_rows(x: Matrix, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A sample that has every class, without the rows that weigh nothing."""
    rows = np.arange(len(labels)) if weights is None else np.flatnonzero(weights > 0)
    return some_of_each_class(np.random.default_rng(0).permutation(rows), labels, most_rows(x))


def bounded(
    x: Matrix, labels: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    rows = bounded_rows(x, labels, weights)
    return dense(x, rows), labels[rows]
