"""Turns a trained network into a model to hand over: calibrated, with novelty and summaries."""

from dataclasses import dataclass, replace

import numpy as np

from artn_jax.adapt import calibration, stages, strangers, summarizing
from artn_jax.adapt.attempts import Attempt
from artn_jax.adapt.committee import Estimate, Problem
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.stages import Data, Trained
from artn_jax.analysis.observe import WIDEST, Observation, features_of
from artn_jax.data.rows import select
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.inference.novelty import Novelty
from artn_jax.inference.summaries import Summaries


@dataclass(frozen=True)
class Candidate:
    """A model that could be kept. Its mean confidence on the target is its estimated accuracy."""

    model: Model
    results: dict[str, object]
    seen: Observation
    estimate: Estimate

    @property
    def probabilities(self) -> np.ndarray:
        return self.seen.probabilities


def source_only(plan: Plan, data: Data, hints: Hints, attempt: Attempt) -> Candidate:
    summaries = plan.saved.model.summaries if plan.saved else summarizing.of_source(attempt.problem)
    set_aside = attempt.screening.set_aside
    found = _calibrated(attempt.baseline, attempt.advice.source_only, set_aside)
    model = completed(
        found.model, attempt.screening.novelty, summaries, hints, bool(set_aside.any())
    )
    return _with_model(found, model, data)


def adapted(plan: Plan, data: Data, hints: Hints, attempt: Attempt) -> Candidate:
    trained, novelty = attempt.adapted, attempt.screening.novelty
    if plan.vectors:
        summaries = summarizing.of_target(attempt.problem, attempt.advice, trained.seen.predicted)
    else:
        problem = _in_own_features(attempt, data, hints)
        novelty = strangers.fit(problem, None, hints).novelty
        summaries = summarizing.of_source(problem)
    set_aside = attempt.screening.set_aside
    found = _calibrated(trained, attempt.estimate, set_aside)
    model = completed(found.model, novelty, summaries, hints, bool(set_aside.any()))
    return _with_model(found, model, data)


def completed(
    model: Model, novelty: Novelty, summaries: Summaries | None, hints: Hints, has_strangers: bool
) -> Model:
    if not model.takes_vectors and len(novelty.gain) >= WIDEST:
        if hints.unknown:
            raise ArtnError(f"Unknown classes need a network with under {WIDEST:,} features.")
        return model  # Its features were seen only through a projection.
    return replace(
        strangers.with_novelty(model, novelty, hints, has_strangers), summaries=summaries
    )


def _in_own_features(attempt: Attempt, data: Data, hints: Hints) -> Problem:
    """A network that learns from raw inputs shares no features with the source-only one."""
    sample = attempt.adapted.seen.sample
    rows = np.union1d(sample.target_rows, hints.given_rows)
    return replace(
        attempt.problem,
        source=sample.source,
        labels=sample.source_labels,
        weights=None,
        target=features_of(attempt.adapted.model.run, select(data.raw.target, rows)),
        given=hints.given[rows],
        baseline_accuracy=attempt.estimate.value,
    )


def _calibrated(trained: Trained, estimate: Estimate, set_aside: np.ndarray) -> Candidate:
    probabilities = trained.seen.probabilities
    known = probabilities[~set_aside] if 0 < set_aside.mean() < 1 else probabilities
    temperature = calibration.find_temperature(known, estimate.value)
    return Candidate(
        calibration.with_temperature(trained.model, temperature),
        trained.results | {"temperature": temperature},
        replace(trained.seen, probabilities=calibration.tempered(probabilities, temperature)),
        estimate,
    )


def _with_model(found: Candidate, model: Model, data: Data) -> Candidate:
    seen = found.seen
    if model.novelty and model.novelty.doubt.any():
        seen = replace(seen, probabilities=stages.predict_all(model, data.raw.target)[0])
    return replace(found, model=model, seen=seen)
