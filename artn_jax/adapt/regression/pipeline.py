"""Trains a source-only and an adapted model of a number, and chooses the one to trust.

Each model is a linear trend and a network that learns what the trend leaves. All numbers here are
encoded by the task's `Quantity`, apart from a model's outputs.
"""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from etils import epath
from flax.traverse_util import flatten_dict, unflatten_dict

from artn_jax.adapt.choose import overridden
from artn_jax.adapt.finish import with_output
from artn_jax.adapt.networks import Workdir, predict_all, runner
from artn_jax.adapt.plan import AUTO, Plan
from artn_jax.adapt.regression import few_labels
from artn_jax.adapt.regression.advice import Advice, advise
from artn_jax.adapt.regression.choose import Signs, choose
from artn_jax.adapt.regression.trend import fit_ridge, fit_trend
from artn_jax.adapt.source import Data
from artn_jax.analysis.observe import features_of
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY, Choice
from artn_jax.data.quantity import Quantity
from artn_jax.data.rows import Inputs, sample_rows, select
from artn_jax.data.scalers import Centring, Scaler, Standardizer
from artn_jax.data.task import Examples, Task
from artn_jax.drift.profiling import profile_of
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.inference.number_scores import NumberScore, number_score
from artn_jax.inference.outputs import Interval
from artn_jax.inference.trend import Trend
from artn_jax.progress import stage
from artn_jax.runs import run, run_folder
from artn_jax.runs.recipes import check_regression
from artn_jax.runs.settings import Settings, baseline_of
from artn_jax.training.frozen import scale_task

_MOST_FEATURES = 4000  # Rows that are run through a network, for its features.
_FEWEST_REFITTED, _WIDEST_REFITTED = 20, 1000  # Rows, and features.
LEVEL = 0.975  # Of each model's intervals on the checks, so that both hold 95% of the time.


@dataclass(frozen=True)
class Regressor:
    model: Model
    results: dict[str, object]
    outputs: np.ndarray  # For the target: the value, and the two ends of its interval.
    measured: NumberScore | None = None  # On the checks.


@dataclass(frozen=True)
class Outcome:
    regressors: dict[str, Regressor]  # The source-only one, and any adapted one.
    advice: Advice
    signs: Signs | None
    advised: Choice
    choice: Choice
    raw: Task

    @property
    def models(self) -> dict[str, Model]:
        return {name: one.model for name, one in self.regressors.items()}

    @property
    def kept(self) -> Regressor:
        return self.regressors[self.choice.kept]

    @property
    def differs(self) -> np.ndarray:
        """Two numbers differ on every row, so no row says more than another."""
        return np.zeros(len(self.raw.target), bool)

    def questions(self, count: int, reserved: Sequence[int] = ()) -> np.ndarray:
        return self.advice.questions(count, reserved)


@dataclass(frozen=True)
class _Job:
    plan: Plan
    data: Data
    quantity: Quantity
    given: np.ndarray  # For each target row, or NaN.
    workdir: Workdir
    quiet: bool

    @property
    def has_vectors(self) -> bool:
        """Or else the candidates see the source-only network's features."""
        is_dense = isinstance(self.data.raw.source.inputs, np.ndarray)
        return is_dense and self.plan.vectors in ("measurements", "embeddings")

    @property
    def has_trend(self) -> bool:
        """A named method must align the whole model, so there all of it is the network."""
        is_plain = self.plan.own.method is None and self.plan.own.extractor is None
        return self.has_vectors and is_plain and self.plan.settings.method in (AUTO, SOURCE_ONLY)

    def train(
        self, settings: Settings, task: Task, scaler: Scaler | None, folder: epath.Path | None
    ) -> run.Run:
        own, prepared = self.plan.own, replace(self.data.prepared, task=scale_task(task, scaler))
        method = own.method if settings is self.plan.settings else None
        with run_folder.claimed(folder, settings) if folder else contextlib.nullcontext():
            return run.fit(settings, prepared, folder, self.quiet, method, own.extractor)

    def errors(self, model: Model, examples: Examples) -> np.ndarray:
        outputs = predict_all(model, examples.inputs)[0][:, 0]
        return np.asarray(self.quantity.encode(examples.labels) - self.quantity.encode(outputs))

    def finished(self, model: Model, done: run.Run, interval: Interval) -> Regressor:
        model, target = replace(model, interval=interval), self.data.raw.target
        outputs = predict_all(model, target)[0]
        model = replace(model, profile=profile_of(model, self.plan.inputs, target))
        results = {key: value for key, value in done.results.items() if "_rmse" not in key}
        return Regressor(model, results, outputs)


def adapt(
    plan: Plan,
    given: np.ndarray | None = None,
    keep: str = "auto",
    workdir: Workdir = Workdir(),  # noqa: B008
    quiet: bool = True,
) -> Outcome:
    """It sees no target label but those `given`, which are in the user's units, or NaN."""
    quantity, count = plan.task.quantity, len(plan.task.target)
    given = np.full(count, np.nan) if given is None else given
    assert quantity is not None
    check_regression(plan.settings)
    if not plan.adapts and (keep == ADAPTED or not np.isnan(given).all()):
        raise ArtnError(
            "The method source_only trains no adapted model, so it can neither keep one nor use "
            "target labels. Choose another method."
        )
    data = plan.prepare()
    job = _Job(plan, data, quantity, given, workdir, quiet)
    workdir.begin(data.prepared.digest)

    baseline, usual = _source_only(job)
    with stage("Fitting the candidates"):
        advice = _advise(job, baseline.model)
    regressors, signs = {SOURCE_ONLY: baseline}, None
    if plan.adapts:
        is_named = plan.settings.method != AUTO or plan.own.method is not None
        regressors[ADAPTED], errors = (_by_method if is_named else _by_advice)(job, advice, usual)
        rows = advice.labelled
        before = quantity.encode(given[rows]) - quantity.encode(baseline.outputs[rows, 0])
        signs = Signs(advice.correction, count, is_named, before**2 - errors**2)
    advised = choose(signs)
    return Outcome(regressors, advice, signs, advised, overridden(advised, keep), data.raw)


def checked(outcome: Outcome, rows: np.ndarray, truth: np.ndarray, keep: str) -> Outcome:
    """The outcome as a random sample's labels decide it, with each model's measured errors."""
    regressors = {
        name: replace(one, measured=number_score(truth, one.outputs[rows], LEVEL))
        for name, one in outcome.regressors.items()
    }
    squares = [np.square(one.outputs[rows, 0] - truth) for one in regressors.values()]
    advised = choose(outcome.signs, squares[0] - squares[-1])
    choice = overridden(advised, keep)
    return replace(outcome, regressors=regressors, advised=advised, choice=choice)


def _source_only(job: _Job) -> tuple[Regressor, Interval]:
    """The model, and the interval that the source's errors give."""
    plan, raw, workdir = job.plan, job.data.raw, job.workdir
    settings = baseline_of(plan.settings) if plan.adapts else plan.settings
    folder = workdir.baseline if plan.adapts else workdir.adapted
    if job.has_trend:
        x, y = np.asarray(raw.source.inputs), job.quantity.encode(raw.source.labels)
        trend = fit_trend(x, y, _numeric(job, x), raw.source.weights)
        task = _of_residuals(raw, x, y - trend.predict(x), raw.source.weights)
        done = job.train(settings, task, job.data.scaler, folder)
        network = _refitted(done.model, task.source)
        model = _joined(job, network, trend, _trust(job, network, trend))
    else:
        done = job.train(settings, raw, job.data.scaler, folder)
        model = done.model
    errors = job.errors(model, raw.source_test or raw.source)
    usual = Interval(few_labels.half_width(errors) or 2 * float(np.abs(errors).max()), False)
    rows = np.flatnonzero(~np.isnan(job.given))
    errors = (
        job.errors(model, Examples(select(raw.target, rows), job.given[rows]))
        if len(rows)
        else rows
    )
    return job.finished(model, done, _interval(errors, usual)), usual


def _advise(job: _Job, baseline: Model) -> Advice:
    raw, rows = job.data.raw, np.arange(len(job.data.raw.source))
    if job.has_vectors:
        x, z = np.asarray(raw.source.inputs), np.asarray(raw.target)
    else:
        rows = sample_rows(len(rows), _MOST_FEATURES)
        x, z = (
            features_of(runner(baseline), v) for v in (select(raw.source.inputs, rows), raw.target)
        )
    y, given = job.quantity.encode(raw.source.labels[rows]), job.quantity.encode(job.given)
    weights = None if raw.source.weights is None else raw.source.weights[rows]
    return advise(x, y, z, _numeric(job, x), weights, given, job.plan.settings.seed)


def _by_advice(job: _Job, advice: Advice, usual: Interval) -> tuple[Regressor, np.ndarray]:
    """A model that follows the candidates' answer, and its leave-one-out errors."""
    z, answer = select(job.data.raw.target, advice.rows), advice.answer
    trend = advice.trend if job.has_trend else None
    task = _of_residuals(
        job.data.raw, z, answer - trend.predict(np.asarray(z)) if trend else answer
    )
    assert task.quantity is not None
    task = replace(task, target=z, soft_labels=task.quantity.encode(task.source.labels)[:, None])
    scaler = job.workdir.scaler or _scaler_for(job, z)
    done = job.train(job.plan.settings, task, scaler, job.workdir.adapted)
    model = _joined(job, _refitted(done.model, task.source), trend)
    errors, rows = np.zeros(0), advice.labelled
    if len(rows):  # The network's own slips count, but not what it gained from each row's label.
        errors = job.errors(model, Examples(select(job.data.raw.target, rows), job.given[rows]))
        errors = errors + answer[np.searchsorted(advice.rows, rows)] - advice.left_out
    return job.finished(model, done, _interval(errors, usual)), errors


def _by_method(job: _Job, advice: Advice, usual: Interval) -> tuple[Regressor, np.ndarray]:
    """A method that adapts by itself, such as ARTN. Any labels then take off its mean error."""
    raw, rows, workdir = job.data.raw, advice.labelled, job.workdir
    done = job.train(job.plan.settings, raw, job.data.scaler, workdir.adapted)
    model, errors = done.model, np.zeros(0)
    if len(rows):
        errors = job.errors(model, Examples(select(raw.target, rows), job.given[rows]))
        offset = errors.sum() / (len(rows) + 1)  # As if one more label had no error.
        model = with_output(model, model.classes, 1, float(offset))
        errors = errors - (errors.sum() - errors) / len(rows)
    return job.finished(model, done, _interval(errors, usual)), errors


def _interval(errors: np.ndarray, usual: Interval) -> Interval:
    """From errors on the target, if there are enough."""
    found = few_labels.half_width(errors)
    return usual if found is None else Interval(float(found), True)


def _numeric(job: _Job, x: np.ndarray) -> np.ndarray:
    numeric = job.plan.numeric
    return np.ones(x.shape[1], bool) if numeric is None or not job.has_vectors else numeric


def _of_residuals(
    raw: Task, x: Inputs, residuals: np.ndarray, weights: np.ndarray | None = None
) -> Task:
    """The network learns them at a deviation of 1, however little the trend has left."""
    quantity = Quantity(0.0, float(np.sqrt(np.mean(np.square(residuals)))) + 1e-6)
    source = Examples(x, residuals.astype(float), weights)
    return replace(raw, source=source, source_test=None, quantity=quantity)


def _refitted(network: Model, learned: Examples) -> Model:
    """The last layer by ridge regression. Training's noise draws every answer toward the mean."""
    rows = sample_rows(len(learned), _MOST_FEATURES)
    if network.architecture.classifier or len(rows) < _FEWEST_REFITTED:
        return network
    flat, output = flatten_dict(network.variables), ("params", "classifier", "output")
    if len(flat[*output, "kernel"]) > _WIDEST_REFITTED:
        return network
    found = network.predict_embedded(select(learned.inputs, rows))
    left = (learned.labels[rows] - found.probabilities[:, 0]) / _deviation(network)
    weights = np.ones(len(rows)) if learned.weights is None else learned.weights[rows]
    ridge = fit_ridge(found.features.astype(float), left, weights + 1e-9)
    flat[*output, "kernel"] = (flat[*output, "kernel"] + ridge.slopes[:, None]).astype(np.float32)
    flat[*output, "bias"] = (flat[*output, "bias"] + ridge.intercept).astype(np.float32)
    return replace(network, variables=unflatten_dict(flat))


def _deviation(network: Model) -> float:
    """Of the residuals that it learned."""
    return float(network.preprocessing["quantity"]["deviation"])


def _trust(job: _Job, network: Model, trend: Trend) -> float:
    """How much of the network's part is borne out on held-out rows. In a spectrum it is little."""
    if (held_out := job.data.raw.source_test) is None:
        return 1.0
    x = np.asarray(held_out.inputs)
    left = job.quantity.encode(held_out.labels) - trend.predict(x)
    found = predict_all(network, x)[0][:, 0]
    return float(np.clip(found @ left / (found @ found + 1e-12), 1e-3, 1))


def _joined(job: _Job, network: Model, trend: Trend | None, trust: float = 1.0) -> Model:
    """One model in the user's units, from a network of residuals and their trend."""
    model = with_output(network, network.classes, 1 / (trust * _deviation(network)))
    return replace(
        model,
        variables=model.variables | ({"trend": dataclasses.asdict(trend)} if trend else {}),
        preprocessing=model.preprocessing | {"quantity": dataclasses.asdict(job.quantity)},
    )


def _scaler_for(job: _Job, target: Inputs) -> Scaler | None:
    """The source's knows nothing of the target's units."""
    scaler = job.data.scaler
    if not isinstance(target, np.ndarray) or len(target) < 10:
        return scaler
    if isinstance(scaler, Standardizer):
        return type(scaler).fit(target, _numeric(job, target), robust=True)
    return Centring.fit(target) if isinstance(scaler, Centring) else scaler
