"""Trains a source-only and an adapted model on a user's data, and chooses the one to trust."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from artn_jax.adapt import calibration, choice, committee, named, stages
from artn_jax.adapt.committee import Advice, Estimate
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.plan import AUTO, Plan
from artn_jax.adapt.problem import make_problem, with_classes
from artn_jax.adapt.source_rows import imbalance_warnings
from artn_jax.adapt.stages import Data, Trained
from artn_jax.adapt.student import student_task
from artn_jax.adapt.workdir import Workdir
from artn_jax.analysis import harm
from artn_jax.analysis.observe import Observation
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY, Choice
from artn_jax.data.task import Task
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.model import Model
from artn_jax.progress import stage
from artn_jax.runs.settings import baseline_of
from artn_jax.training.devices import Devices

logger = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class Outcome:
    source_only: Candidate
    adapted: Candidate  # The source-only one again, if no adaptation was asked for.
    advice: Advice
    advised: Choice  # By the evidence.
    choice: Choice  # The same, unless `keep` overrode it.
    raw: Task  # The examples as the models' scalers take them.
    warnings: tuple[str, ...]

    @property
    def kept(self) -> Candidate:
        return self.adapted if self.choice.kept == ADAPTED else self.source_only


@dataclass(frozen=True)
class _Attempt:
    """What one way of adapting came to."""

    baseline: Trained
    adapted: Trained
    advice: Advice
    estimate: Estimate  # Of the adapted model.
    choice: Choice
    corrected: bool  # Whether the adapted model corrects the target's columns.


def adapt(
    plan: Plan,
    hints: Hints | None = None,
    keep: str = "auto",
    workdir: Workdir = Workdir(),  # noqa: B008
    quiet: bool = True,
) -> Outcome:
    """It reads no target label but those in `hints`."""
    hints = hints or plan.hints()
    check_request(plan, hints, keep)
    data = stages.prepare(plan)
    if plan.settings.method == AUTO:
        attempt = _by_committee(plan, data, hints, workdir, quiet)
    elif _adapts(plan):
        attempt = _by_named_method(plan, data, hints, workdir, quiet)
    else:
        attempt = _without_adapting(plan, data, hints, workdir, quiet)

    advised = attempt.choice
    if len(hints.classes) > len(plan.task.classes):
        advised = choice.with_new_classes(advised)
    source_only = adapted = _calibrated(attempt.baseline, attempt.advice.source_only)
    if attempt.adapted is not attempt.baseline:
        adapted = _calibrated(attempt.adapted, attempt.estimate)
    corrected = attempt.corrected and advised.kept == ADAPTED
    warnings = harm.harm_warnings(_compare(plan, attempt.baseline, attempt.adapted, corrected))
    warnings += imbalance_warnings(plan.task)
    chosen = choice.overridden(advised, keep)
    return Outcome(source_only, adapted, attempt.advice, advised, chosen, data.raw, tuple(warnings))


def check_request(plan: Plan, hints: Hints, keep: str) -> None:
    """Refuses what cannot be done, before any example is embedded."""
    Devices.all().local_slots(plan.settings.batch_size)
    if not _adapts(plan) and (keep == ADAPTED or len(hints.given_rows)):
        raise ArtnError(
            "The method source_only trains no adapted model, so it can neither keep one nor use "
            "target labels. Choose another method."
        )


def _by_committee(plan: Plan, data: Data, hints: Hints, workdir: Workdir, quiet: bool) -> _Attempt:
    workdir.begin(plan.settings, data.prepared.digest)
    baseline = _train_baseline(plan, data, workdir, quiet)
    with stage("Fitting the candidates"):
        advice = committee.advise(make_problem(plan, data, baseline, hints))
        # The digest stays that of the user's data, from which this task follows.
        prepared = replace(data.prepared, task=student_task(plan, data, advice, hints))
    student = stages.train(plan, plan.settings, prepared, data.raw.target, workdir.adapted, quiet)
    estimate = advice.estimate_for(student.seen.predicted)
    return _Attempt(baseline, student, advice, estimate, choice.from_advice(advice), True)


def _by_named_method(
    plan: Plan, data: Data, hints: Hints, workdir: Workdir, quiet: bool
) -> _Attempt:
    settings, target = plan.settings, data.raw.target
    prepared, moved = named.recalibrated(plan, data)
    workdir.begin(settings, prepared.digest)
    if moved:
        logger.info(f"The target's scale or zero point differs in: {some_of(moved)}.")
    if len(hints.given_rows):
        # A network's answers for rows that it was trained on say nothing of its accuracy.
        unaided = stages.train(plan, settings, prepared, target, workdir.unaided, quiet)
        prepared = named.with_given_labels(prepared, hints)
        adapted = stages.train(plan, settings, prepared, target, workdir.adapted, quiet)
        honest = with_classes(unaided.seen.probabilities, len(hints.classes))
        votes = np.where(hints.given[:, None] >= 0, honest, adapted.seen.probabilities)
    else:
        adapted = stages.train(plan, settings, prepared, target, workdir.adapted, quiet)
        votes = adapted.seen.probabilities
    baseline = _train_baseline(plan, data, workdir, quiet)
    with stage("Fitting the candidates"):
        advice = committee.judge(make_problem(plan, data, baseline, hints), votes)
    decide = choice.for_named_method if plan.vectors else choice.for_end_to_end
    chosen = decide(advice, _compare(plan, baseline, adapted, bool(moved)), hints)
    return _Attempt(baseline, adapted, advice, advice.adapted, chosen, bool(moved))


def _without_adapting(
    plan: Plan, data: Data, hints: Hints, workdir: Workdir, quiet: bool
) -> _Attempt:
    workdir.begin(plan.settings, data.prepared.digest)
    only = stages.train(plan, plan.settings, data.prepared, data.raw.target, workdir.adapted, quiet)
    with stage("Fitting the candidates"):
        advice = committee.advise(make_problem(plan, data, only, hints))
    return _Attempt(only, only, advice, advice.source_only, choice.NOT_ASKED, False)


def _adapts(plan: Plan) -> bool:
    return plan.own.method is not None or plan.settings.method != SOURCE_ONLY


def _train_baseline(plan: Plan, data: Data, workdir: Workdir, quiet: bool) -> Trained:
    settings = baseline_of(plan.settings)
    return stages.train(plan, settings, data.prepared, data.raw.target, workdir.baseline, quiet)


def _compare(plan: Plan, baseline: Trained, adapted: Trained, corrected: bool) -> harm.Comparison:
    shares, examples = plan.source_shares.tolist(), len(plan.task.target)
    return harm.Comparison(baseline.seen.facts, adapted.seen.facts, shares, examples, corrected)


def _calibrated(trained: Trained, estimate: Estimate) -> Candidate:
    temperature = calibration.find_temperature(trained.seen.probabilities, estimate.value)
    probabilities = calibration.tempered(trained.seen.probabilities, temperature)
    return Candidate(
        calibration.with_temperature(trained.model, temperature),
        trained.results | {"temperature": temperature},
        replace(trained.seen, probabilities=probabilities),
        estimate,
    )
