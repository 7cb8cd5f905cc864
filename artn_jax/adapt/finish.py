"""Turns a trained network into a model to hand over: calibrated, with novelty and summaries."""

from dataclasses import replace

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from scipy import sparse

from artn_jax.adapt import novelty as novelties
from artn_jax.adapt.adapters import Job
from artn_jax.adapt.calibration import find_temperature, tempered
from artn_jax.adapt.choose import Assessed
from artn_jax.adapt.committee import Advice, Problem
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.networks import predict_all
from artn_jax.adapt.source import summarize, with_accuracy, with_kappa
from artn_jax.analysis.observe import WIDEST, features_of
from artn_jax.data.rows import select
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.inference.novelty import UNKNOWN, Novelty
from artn_jax.inference.summaries import Summaries

_OUTPUT = ("params", "classifier", "output")
_NEVER = -1e4  # The logit of a class that a network was not trained on.
_ENOUGH = 20  # Target examples of a class, for its summary to leave the source's out.


def finish(job: Job, found: Assessed, advice: Advice, novelty: Novelty) -> Assessed:
    """The same answers, from a model whose mean confidence is its estimated accuracy."""
    trained, problem, source = found.trained, advice.problem, job.plan.source
    if found.signs is None:
        summaries = source.summaries(problem, trained)
    elif job.plan.vectors:
        summaries = with_accuracy(_of_target(advice, trained.seen.predicted), found.estimate.value)
    else:
        own = _in_own_features(job, found, problem)
        novelty = novelties.fit(own, None, job.hints).novelty
        summaries = summarize(own.source, own.labels, own.class_count, own.kind, None)
        summaries = with_accuracy(summaries, found.estimate.value)

    probabilities, is_novel = trained.seen.probabilities, problem.is_novel
    temperature = find_temperature(probabilities[~is_novel | is_novel.all()], found.estimate.value)
    model = with_output(trained.model, trained.model.classes, temperature)
    summaries = with_kappa(summaries, advice.evidence.kappa)
    model = completed(model, novelty, summaries, job.hints, bool(is_novel.any()))
    probabilities = tempered(probabilities, temperature)
    if model.novelty and model.novelty.doubt.any():
        probabilities = predict_all(model, job.data.raw.target)[0]
    results = trained.results | {
        "temperature": temperature,
        "source_train_examples": 0 if source.is_synthetic else len(source.labels),
        "target_train_examples": len(problem.rows),
    }
    held_out = trained.seen.held_out
    if held_out:
        held_out = replace(held_out, probabilities=tempered(held_out.probabilities, temperature))
    seen = replace(trained.seen, probabilities=probabilities, held_out=held_out)
    return replace(found, trained=replace(trained, model=model, results=results, seen=seen))


def completed(
    model: Model, novelty: Novelty, summaries: Summaries | None, hints: Hints, any_novel: bool
) -> Model:
    """The model, which then scores each example's novelty and can be adapted without a source."""
    if not model.takes_vectors and len(novelty.gain) >= WIDEST:
        if hints.unknown:
            raise ArtnError(f"Unknown classes need a network with under {WIDEST:,} features.")
        return model  # Its features were seen only through a projection.
    doubt = np.zeros(len(model.classes), np.float32)
    if hints.unknown:
        model = with_output(model, hints.answers, temperature=1)
        doubt = np.array([name == UNKNOWN for name in hints.answers], np.float32)
    elif any_novel:  # A novel example keeps its label, and loses its confidence.
        doubt += 1 / len(doubt)
    return replace(model, novelty=replace(novelty, doubt=doubt), summaries=summaries)


def with_output(
    model: Model, classes: tuple[str, ...], temperature: float, offset: float = 0.0
) -> Model:
    """Divides and moves the logits, and adds outputs that are never chosen for any further classes.

    All go into the last layer, so that every export and every earlier reader has them.
    """
    added, flat = len(classes) - len(model.classes), flatten_dict(model.variables)
    kernel, bias = (flat[*_OUTPUT, name] / np.float32(temperature) for name in ("kernel", "bias"))
    flat[*_OUTPUT, "kernel"] = np.pad(kernel, ((0, 0), (0, added)))
    flat[*_OUTPUT, "bias"] = np.pad(bias + np.float32(offset), (0, added), constant_values=_NEVER)
    return replace(model, classes=classes, variables=unflatten_dict(flat))


def _of_target(advice: Advice, predicted: np.ndarray) -> Summaries:
    """An adapted model stands for its target. The moved source fills in the classes it lacks."""
    problem, labels = advice.problem, predicted[advice.rows]
    counts = np.bincount(labels, minlength=problem.class_count)
    rows = problem.some_source_rows()
    rows = rows[counts[problem.labels[rows]] < _ENOUGH]
    moved = advice.move_source(problem.source[rows], problem.domains[rows])
    parts = [moved, problem.target[advice.rows]]
    x = sparse.vstack(parts, format="csr") if sparse.issparse(parts[1]) else np.vstack(parts)
    both = np.concatenate([problem.labels[rows], labels])
    found = summarize(x, both, problem.class_count, problem.kind, problem.numeric)
    return replace(found, counts=np.maximum(counts, found.counts > 0))  # The target's class prior.


def _in_own_features(job: Job, found: Assessed, problem: Problem) -> Problem:
    """A network that learns from raw inputs shares no features with the source-only one."""
    sample = found.trained.seen.sample
    rows = np.union1d(sample.target_rows, job.hints.given_rows)
    return replace(
        problem,
        source=sample.source,
        labels=sample.source_labels,
        weights=np.ones(len(sample.source)),
        target=features_of(found.trained.model.run, select(job.data.raw.target, rows)),
        rows=rows,
        given=job.hints.given[rows],
    )
