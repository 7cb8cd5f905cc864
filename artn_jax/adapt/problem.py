"""Puts the committee's question."""

from typing import cast

import numpy as np

from artn_jax.adapt.committee.records import Kind, Matrix, Problem
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.stages import Data, Trained
from artn_jax.analysis.observe import features_of
from artn_jax.data.rows import Inputs, as_matrix


def make_problem(plan: Plan, data: Data, baseline: Trained, hints: Hints) -> Problem:
    """A network that is trained end to end has no vectors, so its features stand in for them."""

    def runner(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        return baseline.model.run(inputs)

    def classify(x: np.ndarray) -> np.ndarray:
        return baseline.model.predict_embedded(x).probabilities

    def vectors(inputs: Inputs) -> Matrix:
        return as_matrix(inputs) if plan.vectors else features_of(runner, inputs)

    held_out = baseline.seen.facts.source
    return Problem(
        source=vectors(data.raw.source.inputs),
        labels=data.raw.source.labels,
        target=vectors(data.raw.target),
        class_count=len(hints.classes),
        kind=cast(Kind, plan.vectors or "embeddings"),
        baseline=with_classes(baseline.seen.probabilities, len(hints.classes)),
        baseline_accuracy=held_out.accuracy if held_out else None,
        numeric=plan.numeric,
        weights=data.raw.source.weights,
        domains=plan.origins if len(plan.source_names) > 1 else None,
        given=hints.given if len(hints.given_rows) else None,
        shares=hints.shares,
        classify=classify if plan.vectors else None,
        seed=plan.settings.seed,
    )


def with_classes(probabilities: np.ndarray, count: int) -> np.ndarray:
    """A model gives no probability to a class that was added after it was trained."""
    added = count - probabilities.shape[1]
    return np.pad(probabilities, ((0, 0), (0, added))) if added else probabilities
