"""The ways of adapting: by the committee, by a named method, or not at all."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from artn_jax.adapt import choice, committee, named, stages, strangers
from artn_jax.adapt.committee import Advice, Estimate, Problem
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.plan import AUTO, Plan
from artn_jax.adapt.problem import bounded_rows, make_problem, with_classes
from artn_jax.adapt.stages import Data, Trained
from artn_jax.adapt.strangers import Screening
from artn_jax.adapt.student import student_task
from artn_jax.adapt.workdir import Workdir
from artn_jax.analysis import harm
from artn_jax.analysis.records import SOURCE_ONLY, Choice
from artn_jax.errors import some_of
from artn_jax.progress import stage
from artn_jax.runs.settings import baseline_of

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attempt:
    """What one way of adapting came to."""

    baseline: Trained
    adapted: Trained
    problem: Problem
    screening: Screening
    advice: Advice
    estimate: Estimate  # Of the adapted model.
    choice: Choice
    corrected: bool  # Whether the adapted model corrects the target's columns.


def attempt(plan: Plan, data: Data, hints: Hints, workdir: Workdir, quiet: bool) -> Attempt:
    if plan.settings.method == AUTO:
        return _by_committee(plan, data, hints, workdir, quiet)
    if adapts(plan):
        return _by_named_method(plan, data, hints, workdir, quiet)
    return _without_adapting(plan, data, hints, workdir, quiet)


def adapts(plan: Plan) -> bool:
    return plan.own.method is not None or plan.settings.method != SOURCE_ONLY


def compare(plan: Plan, baseline: Trained, adapted: Trained, corrected: bool) -> harm.Comparison:
    shares, examples = plan.source_shares.tolist(), len(plan.task.target)
    return harm.Comparison(baseline.seen.facts, adapted.seen.facts, shares, examples, corrected)


def _by_committee(plan: Plan, data: Data, hints: Hints, workdir: Workdir, quiet: bool) -> Attempt:
    workdir.begin(plan.settings, data.prepared.digest)
    baseline = _baseline(plan, data, workdir, quiet)
    with stage("Fitting the candidates"):
        problem, screening, advice = _screened(plan, data, baseline, hints)
        advice = advice or committee.advise(problem)
        # The digest stays that of the user's data, from which this task follows.
        prepared = replace(data.prepared, task=student_task(plan, data, advice, hints))
    student = stages.train(plan, plan.settings, prepared, data.raw.target, workdir.adapted, quiet)
    estimate, chosen = advice.estimate_for(student.seen.predicted), choice.from_advice(advice)
    return Attempt(baseline, student, problem, screening, advice, estimate, chosen, True)


def _by_named_method(
    plan: Plan, data: Data, hints: Hints, workdir: Workdir, quiet: bool
) -> Attempt:
    settings, target = plan.settings, data.raw.target
    prepared, moved = named.recalibrated(plan, data)
    workdir.begin(settings, prepared.digest)
    if moved:
        logger.info(f"The target's scale or zero point differs in: {some_of(moved)}.")
    baseline = _baseline(plan, data, workdir, quiet)
    with stage("Looking for unknown classes"):
        problem, screening, _ = _screened(plan, data, baseline, hints)
    plain = named.without_strangers(prepared, screening.set_aside)
    if len(hints.given_rows):
        # A network's answers for rows that it was trained on say nothing of its accuracy.
        unaided = stages.train(plan, settings, plain, target, workdir.unaided, quiet)
        prepared = named.with_given_labels(prepared, hints, screening.set_aside)
        adapted = stages.train(plan, settings, prepared, target, workdir.adapted, quiet)
        honest = with_classes(unaided.seen.probabilities, len(hints.classes))
        votes = np.where(hints.given[:, None] >= 0, honest, adapted.seen.probabilities)
    else:
        adapted = stages.train(plan, settings, plain, target, workdir.adapted, quiet)
        votes = adapted.seen.probabilities
    with stage("Fitting the candidates"):
        advice = committee.judge(problem, votes)
    decide = choice.for_named_method if plan.vectors else choice.for_end_to_end
    corrected = bool(moved)
    chosen = decide(advice, compare(plan, baseline, adapted, corrected), hints)
    return Attempt(baseline, adapted, problem, screening, advice, advice.adapted, chosen, corrected)


def _without_adapting(
    plan: Plan, data: Data, hints: Hints, workdir: Workdir, quiet: bool
) -> Attempt:
    settings, target = plan.settings, data.raw.target
    workdir.begin(settings, data.prepared.digest)
    if plan.saved:
        only = stages.as_saved(plan, target)
    else:
        only = stages.train(plan, settings, data.prepared, target, workdir.adapted, quiet)
    with stage("Fitting the candidates"):
        problem, screening, advice = _screened(plan, data, only, hints)
        advice = advice or committee.advise(problem)
    estimate = advice.source_only
    return Attempt(only, only, problem, screening, advice, estimate, choice.NOT_ASKED, False)


def _baseline(plan: Plan, data: Data, workdir: Workdir, quiet: bool) -> Trained:
    if plan.saved:
        return stages.as_saved(plan, data.raw.target)
    settings = baseline_of(plan.settings)
    return stages.train(plan, settings, data.prepared, data.raw.target, workdir.baseline, quiet)


def _screened(
    plan: Plan, data: Data, baseline: Trained, hints: Hints
) -> tuple[Problem, Screening, Advice | None]:
    """The problem with its strangers marked, and its advice if that was found on the way."""
    problem = seen = make_problem(plan, data, baseline, hints)
    advice = None
    if problem.kind == "measurements":
        # Until a table's columns are corrected, every row of the target may look strange.
        advice = committee.advise(problem)
        rows = bounded_rows(problem.source, problem.labels, problem.weights)
        moved = advice.move_source(problem.source[rows], plan.origins[rows])
        seen = replace(problem, source=moved, labels=problem.labels[rows], weights=None)
    screening = strangers.screen(seen, data.scaler, hints)
    if screening.set_aside.any():
        return replace(problem, strangers=screening.set_aside), screening, None
    return problem, screening, advice
