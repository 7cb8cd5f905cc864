"""Runs a trained model over both domains, and keeps what the verdict and the report need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from artn_jax.analysis import scores
from artn_jax.data.rows import Inputs
from artn_jax.runs.run import Run

_SAMPLE = 1000


@dataclass(frozen=True)
class Observation:
    probabilities: np.ndarray  # Of every target example.
    # For a sample of each domain:
    source_features: np.ndarray
    source_labels: np.ndarray
    source_probabilities: np.ndarray
    target_features: np.ndarray
    target_rows: np.ndarray
    facts: dict[str, Any]  # None of these uses a target label.

    @property
    def predicted(self) -> np.ndarray:
        return np.asarray(self.probabilities.argmax(1))


def observe(run: Run, target: Inputs | None = None) -> Observation:
    """`target` defaults to the examples that the run adapted to."""
    task = run.task
    target = task.target if target is None else target
    source_rows, target_rows = (sample_rows(len(x), _SAMPLE) for x in (task.source, target))
    source_features, source_logits = run.outputs(task.source.inputs, "source", source_rows)
    features, logits = run.outputs(target, "target")
    probabilities, estimate = softmax(logits, axis=1), None
    if task.source_test is not None:
        rows = sample_rows(len(task.source_test), 2 * _SAMPLE)
        held_out = softmax(run.outputs(task.source_test.inputs, "source", rows)[1], axis=1)
        estimate = scores.atc(held_out, task.source_test.labels[rows], probabilities)
    facts = {
        "method": run.results["method"],
        "source_accuracy": run.results["source_accuracy"],
        "source_test_examples": run.results["source_test_examples"],
        "atc": estimate,
        "infomax": scores.infomax(probabilities),
        "bnm": scores.bnm(probabilities),
        "a_distance": scores.a_distance(source_features, features[target_rows]),
        "shares": scores.class_shares(probabilities.argmax(1), len(task.classes)).tolist(),
    }
    return Observation(
        probabilities,
        source_features,
        task.source.labels[source_rows],
        softmax(source_logits, axis=1),
        features[target_rows],
        target_rows,
        facts,
    )


def sample_rows(count: int, limit: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(count)[:limit])
