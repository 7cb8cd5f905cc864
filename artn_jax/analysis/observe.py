"""Runs a trained model over both domains, and keeps what the verdict and the report need."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from artn_jax.analysis import scores
from artn_jax.analysis.records import Facts
from artn_jax.data.rows import Inputs, sample_rows, select
from artn_jax.data.task import Examples
from artn_jax.inference.outputs import OperatingPoint, decide
from artn_jax.inference.scoring import score
from artn_jax.progress import progress
from artn_jax.runs.run import Run

# From inputs to their features and class probabilities.
Runner = Callable[[Inputs], tuple[np.ndarray, np.ndarray]]

_SAMPLE = 1000
WIDEST = 5000  # Wider features, as a linear model of words has, are projected to this width.
_BATCH, _MOST_BATCHES, _CHUNK_VALUES = 256, 32, 2**24


@dataclass(frozen=True)
class FeatureSample:
    """A model's features for some rows of each domain."""

    source: np.ndarray
    source_labels: np.ndarray
    target: np.ndarray
    target_rows: np.ndarray


@dataclass(frozen=True)
class HeldOut:
    """A model's answers for the source's held-out examples."""

    probabilities: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Observation:
    probabilities: np.ndarray  # Of every target example.
    sample: FeatureSample
    facts: Facts
    held_out: HeldOut | None = None
    point: OperatingPoint | None = None

    @functools.cached_property
    def predicted(self) -> np.ndarray:
        return np.asarray(decide(self.probabilities, self.point))

    def probability_of(self, answers: np.ndarray) -> np.ndarray:
        """The probability of one class for each example. It is 0 for a class the model lacks."""
        known = answers < self.probabilities.shape[1]
        return np.asarray(self.probabilities[np.arange(len(answers)), answers * known] * known)


def observe(run: Run, target: Inputs | None = None) -> Observation:
    """`target` defaults to the examples that the run adapted to."""
    task = run.task
    return observe_with(
        runner_of(run, "source"),
        runner_of(run, "target"),
        run.results["method"],
        task.source,
        task.source_test,
        task.target if target is None else target,
    )


def runner_of(run: Run, domain: str) -> Runner:
    """Some methods have another path through the network for the source than for the target."""

    def runner(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        features, logits = run.outputs(inputs, domain)
        return features, softmax(logits, axis=1)

    return runner


def observe_with(
    on_source: Runner,
    on_target: Runner,
    method: str,
    source: Examples,
    held_out: Examples | None,
    target: Inputs,
) -> Observation:
    source_rows, target_rows = (sample_rows(len(x), _SAMPLE) for x in (source, target))
    sample = FeatureSample(
        features_of(on_source, select(source.inputs, source_rows)),
        source.labels[source_rows],
        features_of(on_target, select(target, target_rows)),
        target_rows,
    )
    probabilities = probabilities_of(on_target, target)
    classes = probabilities.shape[1]
    on_held_out = atc = answers = None
    if held_out is not None:
        found = probabilities_of(on_source, held_out.inputs)
        on_held_out = score(held_out.labels, found.argmax(1), classes)
        atc = scores.atc(found, held_out.labels, probabilities)
        answers = HeldOut(found, held_out.labels)
    facts = Facts(
        method=method,
        source=on_held_out,
        shares=tuple(scores.class_shares(probabilities.argmax(1), classes).tolist()),
        atc=atc,
        infomax=scores.infomax(probabilities),
        bnm=scores.bnm(probabilities),
        a_distance=scores.a_distance(sample.source, sample.target),
    )
    return Observation(probabilities, sample, facts, answers)


def probabilities_of(runner: Runner, inputs: Inputs) -> np.ndarray:
    return np.concatenate([runner(chunk)[1] for chunk in chunks(inputs)])


def features_of(runner: Runner, inputs: Inputs) -> np.ndarray:
    return np.concatenate([_narrowed(runner(chunk)[0]) for chunk in chunks(inputs)])


def chunks(inputs: Inputs) -> Iterator[Inputs]:
    """Parts small enough that their features fit in memory, with a progress bar if it is slow."""
    batches = np.clip(_CHUNK_VALUES // (_BATCH * np.prod(inputs.shape[1:])), 1, _MOST_BATCHES)
    size = _BATCH * int(batches)
    for start in progress(range(0, len(inputs), size), "Predicting", unit="part"):
        yield select(inputs, np.arange(start, min(start + size, len(inputs))))


def _narrowed(features: np.ndarray) -> np.ndarray:
    """Adds up columns with random signs, which keeps the distances between rows on average."""
    width = features.shape[1]
    if width <= WIDEST:
        return features
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), width)
    columns = np.arange(width)
    return np.asarray(features @ sparse.csr_array((signs, (columns, columns % WIDEST))))
