"""The ways of adapting: a network that learns the committee's answer, or a named method."""

import contextlib
import logging
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import numpy as np
from etils import epath

from artn_jax.adapt import committee, shift, update
from artn_jax.adapt.committee import Advice, Baseline, Problem
from artn_jax.adapt.committee.classes import one_hot, with_classes
from artn_jax.adapt.committee.problem import most_answered
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.networks import Trained, Workdir
from artn_jax.adapt.plan import AUTO, Plan
from artn_jax.adapt.source import Data, SavedSource
from artn_jax.analysis.translations import picture_of
from artn_jax.data.rows import Inputs, SparseRows, joined, sample_rows, select, take
from artn_jax.data.scalers import Centring, Discriminants, Scaler, Standardizer
from artn_jax.data.task import Examples, Task
from artn_jax.drift.profiling import profile_of
from artn_jax.errors import some_of
from artn_jax.inference.model import Model
from artn_jax.progress import stage
from artn_jax.runs import run, run_folder
from artn_jax.runs.settings import Settings, baseline_of
from artn_jax.training.frozen import scale_task

logger = logging.getLogger(__name__)

_SCALER_ROWS = 2000  # Of each domain.
_SMALL_BYTES = 2**26  # Compiling ahead copies the source, and saves little of a larger job.


@dataclass(frozen=True)
class Job:
    """What every way of adapting starts from."""

    plan: Plan
    hints: Hints
    data: Data
    corrected: run.Prepared  # For a named method: `data.prepared`, with moved columns corrected.
    workdir: Workdir
    quiet: bool

    def train(
        self, settings: Settings, prepared: run.Prepared, folder: epath.Path | None
    ) -> Trained:
        """Trains or resumes, and then runs the model that would be saved over the target."""
        own = self.plan.own
        method = own.method if settings is self.plan.settings else None
        with run_folder.claimed(folder, settings) if folder else contextlib.nullcontext():
            done = run.fit(settings, prepared, folder, self.quiet, method, own.extractor)
        seen = self.plan.source.observe(done, self.data.raw.target)
        return Trained(done.model, dict(done.results), seen, picture_of(done))

    def profiled(self, model: Model) -> Model:
        """The model, with what `artn check` needs to know of the target."""
        return replace(model, profile=profile_of(model, self.plan.inputs, self.data.raw.target))


class Adapted(NamedTuple):
    trained: Trained
    advice: Advice
    # Its class for each target row. A network's answer for a row whose label it was trained on
    # says nothing of its accuracy, so those rows have what it would have said without the label.
    answers: np.ndarray


def prepare(plan: Plan, hints: Hints, workdir: Workdir, quiet: bool) -> Job:
    data = plan.prepare()
    is_named = plan.adapts and plan.settings.method != AUTO
    corrected = _with_corrected_columns(plan, data.prepared) if is_named else data.prepared
    return Job(plan, hints, data, corrected, workdir, quiet)


def source_only(job: Job) -> Trained:
    source, raw = job.plan.source, job.data.raw
    if isinstance(source, SavedSource):
        model = _updated(job, source) if source.origins.any() else source.model
        return source.as_it_is(model, raw.target, raw.source_test)
    if not job.plan.adapts:
        return job.train(job.plan.settings, job.data.prepared, job.workdir.adapted)
    return job.train(baseline_of(job.plan.settings), job.data.prepared, job.workdir.baseline)


def compile_ahead(job: Job) -> None:
    """Compiles the network that `by_committee` will train, before its pseudo-labels exist.

    Zeros stand in for them. If their shape turns out to differ, training compiles again. With
    several devices it does nothing, since two threads could reach them in different orders.
    """
    plan, task = job.plan, job.data.prepared.task
    is_plain = plan.own.method is None and plan.own.extractor is None
    will_train = plan.settings.method == AUTO and job.workdir.scaler is None
    x = task.source.inputs
    is_small = bool(plan.vectors) and isinstance(x, np.ndarray) and x.nbytes <= _SMALL_BYTES
    if not (will_train and is_plain and is_small) or jax.device_count() > 1:
        return
    count, classes = most_answered(job.hints.given), job.hints.classes
    target, labels = select(task.target, np.arange(count)), np.zeros((count, len(classes)))
    task = replace(task, target=target, classes=classes, soft_labels=labels)
    run.compile_for(plan.settings, replace(job.data.prepared, task=task))


def by_committee(job: Job, advice: Advice) -> Adapted:
    """Puts the committee's answer into one network, which can be saved and exported."""
    # The digest stays that of the user's data, from which this task follows.
    prepared = replace(job.data.prepared, task=_pseudo_labelled(job, advice))
    trained = job.train(job.plan.settings, prepared, job.workdir.adapted)
    return Adapted(trained, advice, advice.without_own_label(trained.seen.predicted))


def by_named_method(job: Job, problem: Problem, baseline: Baseline) -> Adapted:
    """Trains a method that adapts by itself, such as DART. Its model then joins the committee."""
    settings, workdir, hints = job.plan.settings, job.workdir, job.hints
    prepared = _without(job.corrected, problem.is_novel)
    trained = job.train(settings, prepared, workdir.unaided if hints.count else workdir.adapted)
    votes = with_classes(trained.seen.probabilities, len(hints.classes))
    if hints.count:
        trained = job.train(settings, _with_given_labels(job, problem.is_novel), workdir.adapted)
        votes = np.where(hints.given[:, None] >= 0, votes, trained.seen.probabilities)
    with stage("Fitting the candidates"):
        advice = committee.advise(problem, baseline, {"adapted network": votes})
    return Adapted(trained, advice, votes.argmax(1))


def _updated(job: Job, source: SavedSource) -> Model:
    """The saved model after it has learned from newly labelled files, if that made it better."""
    old, raw = source.model, job.data.raw
    task = scale_task(update.task_of(source, raw), old.scaler)
    prepared = replace(job.data.prepared, task=task, start=old.variables)
    new = job.train(job.plan.settings, prepared, job.workdir.baseline).model
    best = update.chosen(old, new, raw.source_test)
    if best is old:
        logger.info("Held-out new rows show no clear gain, so the saved model stays as it was.")
    return best


def _pseudo_labelled(job: Job, advice: Advice) -> Task:
    """The source as it would look in the target, and the target with the committee's labels.

    The source keeps alive the classes and regions that this target lacks.
    """
    raw, source = job.data.raw, job.plan.source

    def moved(examples: Examples, origins: np.ndarray) -> Examples:
        # Moving each column by itself would wreck the fine balance that discriminants rest on.
        if not isinstance(examples.inputs, np.ndarray) or isinstance(
            job.data.scaler, Discriminants
        ):
            return examples
        return replace(examples, inputs=np.asarray(advice.move_source(examples.inputs, origins)))

    labelled, target = raw.source, raw.target
    if isinstance(advice.problem.source, np.ndarray):  # There, wild values have been tamed.
        labelled, target = (
            replace(labelled, inputs=advice.problem.source),
            np.asarray(advice.problem.target),
        )
    task = Task(
        moved(labelled, source.origins),
        select(target, advice.rows),
        moved(raw.source_test, source.held_out_origins) if raw.source_test else None,
        classes=job.hints.classes,
        preprocessor=raw.preprocessor,
        soft_labels=advice.pseudo_labels,
    )
    return scale_task(task, job.workdir.scaler or _refitted(job.data.scaler, task, advice.sample))


def _refitted(scaler: Scaler | None, task: Task, sample: Problem) -> Scaler | None:
    """The source's scaler knows nothing of the target's units. That of word counts saw both."""
    if not isinstance(scaler, Standardizer | Centring) or isinstance(task.target, SparseRows):
        return scaler
    if isinstance(scaler, Discriminants):
        return scaler
    domains: list[Inputs] = [task.source.inputs, task.target]
    x = np.concatenate([take(one, sample_rows(len(one), _SCALER_ROWS)) for one in domains])
    return Centring.fit(x) if isinstance(scaler, Centring) else type(scaler).fit(x, sample.numeric)


def _with_corrected_columns(plan: Plan, prepared: run.Prepared) -> run.Prepared:
    """Gives a table's target a scaler of its own, if any of its columns moved."""
    source, target, scaler = plan.task.source, plan.task.target, plan.scaler
    if (
        not isinstance(scaler, Standardizer)
        or isinstance(scaler, Discriminants)
        or plan.numeric is None
    ):
        return prepared
    if not isinstance(source.inputs, np.ndarray) or not isinstance(target, np.ndarray):
        return prepared
    scaler, found = shift.target_scaler(
        source.inputs, source.labels, target, scaler, plan.numeric, plan.rules
    )
    if not found.moved.any():
        return prepared
    moved = np.array(plan.column_names(len(plan.numeric)))[found.moved]
    logger.info(f"The target's scale or zero point differs in: {some_of(moved.tolist())}.")
    task = replace(prepared.task, target=scaler.apply_to(target), scaler=scaler)
    return plan.with_data_digest(replace(run.prepare(plan.settings, task), start=prepared.start))


def _without(prepared: run.Prepared, is_novel: np.ndarray) -> run.Prepared:
    if not is_novel.any() or is_novel.all():
        return prepared
    target = select(prepared.task.target, np.flatnonzero(~is_novel))
    return replace(prepared, task=replace(prepared.task, target=target))


def _with_given_labels(job: Job, is_novel: np.ndarray) -> run.Prepared:
    """Adds the target rows whose labels were given to the source, and leaves novel rows out."""
    prepared, hints, share = job.corrected, job.hints, job.plan.rules.named_given_share
    task, source = prepared.task, prepared.task.source
    if prepared.start is not None:  # SHOT reads no source, so the labels go with the target.
        rows = np.flatnonzero(~is_novel)
        rows = np.r_[rows, np.repeat(hints.given_rows, round(share * len(rows) / hints.count))]
        labels = one_hot(hints.given[rows], len(task.classes)) * (hints.given[rows, None] >= 0)
        task = replace(task, target=select(task.target, rows), soft_labels=labels)
        return replace(prepared, task=task)
    rows = np.repeat(hints.given_rows, max(round(share * len(source) / hints.count), 1))
    both = Examples(
        joined(source.inputs, select(task.target, rows)),
        np.r_[source.labels, hints.given[rows]],
        None if source.weights is None else np.r_[source.weights, np.ones(len(rows), np.float32)],
    )
    task = replace(task, source=both, classes=hints.classes)
    return _without(replace(prepared, task=task), is_novel)
