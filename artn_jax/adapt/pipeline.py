"""Trains a source-only and an adapted model on a user's data, and chooses the one to trust."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from artn_jax.adapt import adapters, committee, novelty, operating
from artn_jax.adapt.adapters import Adapted, Job
from artn_jax.adapt.choose import Assessed, Signs, choose, overridden
from artn_jax.adapt.committee import Advice, Baseline, Problem
from artn_jax.adapt.committee.problem import sampled
from artn_jax.adapt.committee.views import make_spaces
from artn_jax.adapt.committee.weights import neighbour_kappa
from artn_jax.adapt.finish import completed, finish
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.networks import Trained, Workdir, predict_all
from artn_jax.adapt.plan import AUTO, SHOT, Plan
from artn_jax.adapt.source import SavedSource, as_vectors, with_kappa
from artn_jax.analysis import harm
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY, Choice, Measurement
from artn_jax.data import outliers
from artn_jax.data.rows import select
from artn_jax.data.task import Task
from artn_jax.drift.findings import MEND, judge_inputs
from artn_jax.drift.profiling import some_rows
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.class_names import knows_words, name_vectors
from artn_jax.inference.model import Model
from artn_jax.progress import stage
from artn_jax.runs.settings import baseline_of
from artn_jax.training.devices import Devices


@dataclass(frozen=True)
class Outcome:
    source_only: Assessed
    adapted: Assessed  # The source-only one again, if no adaptation was asked for.
    advice: Advice
    advised: Choice  # By the evidence.
    choice: Choice  # The same, unless `keep` overrode it.
    raw: Task  # The examples as the models' scalers take them.
    warnings: tuple[str, ...]
    measured: tuple[Measurement, ...] = ()  # Of each of `assessed`, once there are checks.

    @property
    def assessed(self) -> list[Assessed]:
        is_one = self.adapted is self.source_only
        return [self.source_only] if is_one else [self.source_only, self.adapted]

    @property
    def models(self) -> dict[str, Model]:
        found = (one.trained.model for one in self.assessed)
        return dict(zip((SOURCE_ONLY, ADAPTED), found, strict=False))

    @property
    def differs(self) -> np.ndarray:
        """Whether the two models answer each target row differently."""
        before, after = (one.trained.seen.predicted for one in (self.source_only, self.adapted))
        return np.asarray(before != after)

    def questions(self, count: int, reserved: Sequence[int] = ()) -> np.ndarray:
        return self.advice.questions(count, reserved)

    @property
    def kept(self) -> Assessed:
        return self.adapted if self.choice.kept == ADAPTED else self.source_only


def adapt(
    plan: Plan,
    hints: Hints | None = None,
    keep: str = "auto",
    workdir: Workdir = Workdir(),  # noqa: B008
    quiet: bool = True,
) -> Outcome:
    """The whole of `artn adapt` but its files. It sees no target label but those in `hints`."""
    hints = hints or plan.hints()
    _check_request(plan, hints, keep)
    job = adapters.prepare(plan, hints, workdir, quiet)
    workdir.begin(job.corrected.digest)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(adapters.compile_ahead, job)  # Any error comes again in training.
        source_only = adapters.source_only(job)
        with stage("Fitting the candidates"):
            problem, baseline = _pose(job, source_only)
            screening, advice = _screen(job, problem, baseline, source_only.model)
            problem = replace(problem, is_novel=screening.is_novel)

    adapted = None
    if plan.adapts and plan.settings.method != AUTO:
        adapted = adapters.by_named_method(job, problem, baseline)
        advice = adapted.advice
    else:
        with stage("Fitting the candidates"):
            advice = advice or committee.advise(problem, baseline)
        if plan.adapts:
            adapted = adapters.by_committee(job, advice)

    models = [Assessed(source_only, advice.estimate(source_only.seen.predicted))]
    if adapted:
        models.append(_assess(job, models[0], adapted))
    with stage("Finishing the models"):
        models = [finish(job, model, advice, screening.novelty) for model in models]
        models = operating.at_point(models, advice, hints)
        models = [_with_profile(job, model) for model in models]
    advised = choose(models, plan.rules)
    warnings = novelty.warnings(screening, hints) + _harm_warnings(job, models, advised)
    choice = overridden(advised, keep)
    return Outcome(models[0], models[-1], advice, advised, choice, job.data.raw, tuple(warnings))


def without_target(plan: Plan, hints: Hints) -> Model:
    """A source-only model, for a plan whose target is the source again."""
    job = adapters.prepare(plan, hints, Workdir(), quiet=True)
    only = job.train(baseline_of(plan.settings), job.data.prepared, None)
    problem = _pose(job, only)[0]
    found = novelty.fit(problem, job.data.scaler, hints, _empty_row(only.model)).novelty
    sample = sampled(problem)
    kappa = neighbour_kappa(sample, make_spaces(sample))
    summaries = with_kappa(plan.source.summaries(problem, only), kappa)
    model = completed(only.model, found, summaries, hints, False)
    return job.profiled(model)


def _with_profile(job: Job, found: Assessed) -> Assessed:
    return replace(found, trained=replace(found.trained, model=job.profiled(found.trained.model)))


def _check_request(plan: Plan, hints: Hints, keep: str) -> None:
    """Refuses what cannot be done, before any example is embedded."""
    Devices.all().local_slots(plan.settings.batch_size)
    if not plan.adapts and (keep == ADAPTED or hints.count):
        raise ArtnError(
            "The method source_only trains no adapted model, so it can neither keep one nor use "
            "target labels. Choose another method."
        )
    added = hints.classes[len(plan.task.classes) :]
    if added and plan.source.is_synthetic and plan.settings.method == SHOT:
        raise ArtnError(
            f"shot keeps a saved model's classifier, so it cannot add the class {some_of(added)}. "
            "Remove those labels, or adapt from the source data."
        )


def _pose(job: Job, source_only: Trained) -> tuple[Problem, Baseline]:
    """The committee's question."""
    plan, hints, model = job.plan, job.hints, source_only.model
    source, weights = plan.source.vectors(job.data.raw, model)
    target, probabilities = as_vectors(job.data.raw.target, model), source_only.seen.probabilities
    if (
        plan.vectors == "measurements"
        and isinstance(source, np.ndarray)
        and isinstance(target, np.ndarray)
    ):
        source, tame = outliers.cleaned(source, target)
        if tame is not target:
            target, probabilities = tame, predict_all(model, tame)[0]
    names = None
    # A saved model has no text tower, and fine-tuning leaves the space that the towers share.
    if plan.vectors and not plan.source.is_synthetic and knows_words(plan.settings.model):
        names = name_vectors(plan.settings.model, [str(name) for name in hints.classes])
    problem = committee.make_problem(
        source,
        plan.source.labels,
        target,
        len(hints.classes),
        plan.vectors or "embeddings",
        weights=weights,
        domains=plan.source.origins,
        sides=plan.source.sides,
        given=hints.given,
        target_prior=hints.shares,
        numeric=plan.numeric,
        names=names,
        is_synthetic=plan.source.is_synthetic,
        most_kappa=plan.source.most_kappa,
        seed=plan.settings.seed,
        rules=plan.rules,
    )

    def classify(x: np.ndarray) -> np.ndarray:
        return model.predict_embedded(x).probabilities

    return problem, Baseline(probabilities, plan.source.accuracy(source_only), classify)


def _screen(
    job: Job, problem: Problem, baseline: Baseline, model: Model
) -> tuple[novelty.Screening, Advice | None]:
    """Finds the novel rows, and returns any advice that was found on the way and still holds."""
    advice = None
    if problem.kind == "measurements":
        # Until a table's columns are corrected, every row of the target may look novel.
        advice, rows = committee.advise(problem, baseline), problem.some_source_rows()
        moved = advice.move_source(problem.source[rows], problem.domains[rows])
        problem = replace(
            problem, source=moved, labels=problem.labels[rows], weights=np.ones(len(rows))
        )
    is_frozen = job.plan.vectors == "embeddings"
    screening = novelty.screen(problem, job.data.scaler, job.hints, is_frozen, _empty_row(model))
    return screening, None if screening.is_novel.any() else advice


def _empty_row(model: Model) -> np.ndarray | None:
    row = model.preprocessor.empty_row()
    return None if row is None else np.asarray(model.embed(row))


def _assess(job: Job, source_only: Assessed, adapted: Adapted) -> Assessed:
    """Gathers the signs from the adapted network's own answers, which are what a user gets."""
    plan, hints, advice = job.plan, job.hints, adapted.advice
    before, after = source_only.trained.seen.predicted, adapted.answers
    estimate, rows = advice.estimate(after), advice.sample.rows
    was_right, is_right = ((x == hints.given)[rows] for x in (before, after))
    is_named = plan.settings.method != AUTO
    signs = Signs(
        pair=harm.Comparison(
            source_only.trained.seen.facts,
            adapted.trained.seen.facts,
            plan.source_prior.tolist(),
            len(before),
            is_corrected=not is_named or job.corrected is not job.data.prepared,
        ),
        gain=estimate.value - source_only.estimate.value,
        changed=float(np.mean((before != after)[rows])),
        support=advice.support(before, after),
        is_shifted=advice.evidence.is_shifted and not advice.is_uninformed,
        is_broken=advice.evidence.is_broken and _is_confirmed(job),
        self_trained_weight=advice.self_trained_weight,
        prior_ambiguity=advice.prior_ambiguity(before, after),
        labels=hints.count,
        wins=int(np.sum(is_right & ~was_right)),
        losses=int(np.sum(was_right & ~is_right)),
        target_prior=None if hints.shares is None else hints.shares.tolist(),
        is_named_method=is_named,
        is_end_to_end=plan.vectors is None,
        adds_classes=len(hints.classes) > len(plan.task.classes),
        source_is_saved=plan.source.is_synthetic,
        source_is_guessed=plan.source.is_guessed,
    )
    return Assessed(adapted.trained, estimate, signs)


def _is_confirmed(job: Job) -> bool:
    """Beside made-up rows, any skewed column can look broken. A saved model's profile knows."""
    source, rows = job.plan.source, some_rows(job.plan.inputs)
    if not isinstance(source, SavedSource) or source.is_guessed:
        return True
    model = replace(source.model, profile=source.profile)
    found = judge_inputs(model, select(job.plan.inputs, rows), select(job.data.raw.target, rows))
    return any(one.kind == "unit" and one.action == MEND for one in found.findings)


def _harm_warnings(job: Job, models: list[Assessed], advised: Choice) -> list[str]:
    signs = models[-1].signs
    before, after = (model.trained.seen.facts for model in (models[0], models[-1]))
    is_corrected = bool(signs and signs.pair.is_corrected and advised.kept == ADAPTED)
    prior, examples = job.plan.source_prior.tolist(), len(job.hints.given)
    return harm.harm_warnings(harm.Comparison(before, after, prior, examples, is_corrected))
