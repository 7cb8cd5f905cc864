"""Trains a source-only and an adapted model on a user's data, and chooses the one to trust."""

from dataclasses import dataclass

import numpy as np

from artn_jax.adapt import attempts, choice, finishing, stages, strangers, summarizing
from artn_jax.adapt.committee import Advice
from artn_jax.adapt.finishing import Candidate
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.problem import make_problem
from artn_jax.adapt.source_rows import imbalance_warnings
from artn_jax.adapt.workdir import Workdir
from artn_jax.analysis import harm
from artn_jax.analysis.records import ADAPTED, Choice
from artn_jax.data.task import Task
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.model import Model
from artn_jax.progress import stage
from artn_jax.runs.settings import baseline_of
from artn_jax.training.devices import Devices


@dataclass(frozen=True)
class Outcome:
    source_only: Candidate
    adapted: Candidate  # The source-only one again, if no adaptation was asked for.
    advice: Advice
    advised: Choice  # By the evidence.
    choice: Choice  # The same, unless `keep` overrode it.
    raw: Task  # The examples as the models' scalers take them.
    set_aside: np.ndarray  # True for the target rows that seem to be of no class.
    warnings: tuple[str, ...]
    translations: str | None = None  # As in `Summary`.

    @property
    def kept(self) -> Candidate:
        return self.adapted if self.choice.kept == ADAPTED else self.source_only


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
    attempt = attempts.attempt(plan, data, hints, workdir, quiet)

    advised = attempt.choice
    if plan.saved and plan.saved.model.summaries is None and not len(hints.given_rows):
        advised = choice.without_summaries(advised)
    if len(hints.classes) > len(plan.task.classes):
        advised = choice.with_new_classes(advised)
    with stage("Finishing the models"):
        source_only = adapted = finishing.source_only(plan, data, hints, attempt)
        if attempt.adapted is not attempt.baseline:
            adapted = finishing.adapted(plan, data, hints, attempt)
    corrected = attempt.corrected and advised.kept == ADAPTED
    pair = attempts.compare(plan, attempt.baseline, attempt.adapted, corrected)
    warnings = strangers.warnings(attempt.screening, hints) + harm.harm_warnings(pair)
    if not plan.saved:
        warnings += imbalance_warnings(plan.task)
    return Outcome(
        source_only=source_only,
        adapted=adapted,
        advice=attempt.advice,
        advised=advised,
        choice=choice.overridden(advised, keep),
        raw=data.raw,
        set_aside=attempt.screening.set_aside,
        warnings=tuple(warnings),
        translations=attempt.adapted.translations,
    )


def without_target(plan: Plan, hints: Hints) -> Model:
    """A source-only model, for a plan whose target is the source again."""
    data, settings = stages.prepare(plan), baseline_of(plan.settings)
    only = stages.train(plan, settings, data.prepared, data.raw.target, None, quiet=True)
    problem = make_problem(plan, data, only, hints)
    novelty = strangers.fit(problem, data.scaler, hints).novelty
    return finishing.completed(only.model, novelty, summarizing.of_source(problem), hints, False)


def check_request(plan: Plan, hints: Hints, keep: str) -> None:
    """Refuses what cannot be done, before any example is embedded."""
    Devices.all().local_slots(plan.settings.batch_size)
    if not attempts.adapts(plan) and (keep == ADAPTED or len(hints.given_rows)):
        raise ArtnError(
            "The method source_only trains no adapted model, so it can neither keep one nor use "
            "target labels. Choose another method."
        )
    added = hints.classes[len(plan.task.classes) :]
    if added and plan.saved and plan.settings.method == "shot":
        raise ArtnError(
            f"shot keeps a saved model's classifier, so it cannot add the class {some_of(added)}. "
            "Remove those labels, or adapt from the source data."
        )
