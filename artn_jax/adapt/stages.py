"""What every way of adapting shares: preparing the data, and training one network."""

import contextlib
from dataclasses import dataclass

import numpy as np
from etils import epath

from artn_jax.adapt.plan import Plan
from artn_jax.analysis.observe import Observation, Runner, chunks, observe_with, runner_of
from artn_jax.analysis.records import SOURCE_ONLY
from artn_jax.analysis.translations import picture_of
from artn_jax.data.rows import Inputs, as_matrix
from artn_jax.data.scalers import Scaler
from artn_jax.data.task import Task
from artn_jax.inference.embedder import trunk_of
from artn_jax.inference.model import Model
from artn_jax.models.network import is_embedded
from artn_jax.runs import run, run_folder
from artn_jax.runs.settings import Settings
from artn_jax.training.frozen import scale_task


@dataclass(frozen=True)
class Trained:
    """A network after training, without its training data."""

    model: Model
    results: dict[str, object]
    seen: Observation
    translations: str | None = None  # As in `Summary`.


@dataclass(frozen=True)
class Data:
    """A plan's examples, after any frozen backbone."""

    raw: Task  # What a scaler takes. For a network trained end to end, the inputs themselves.
    scaler: Scaler | None
    prepared: run.Prepared  # `raw`, scaled as the source needs.


def prepare(plan: Plan) -> Data:
    if plan.saved:
        model = plan.saved.model
        prepared = run.Prepared(
            scale_task(plan.task, model.scaler),
            model.input_shape,
            trunk_of(model.variables) if is_embedded(model.architecture) else {},
            plan.saved.digest,
            start=model.variables if plan.settings.method == "shot" else None,
        )
        return Data(plan.task, model.scaler, prepared)
    prepared = run.prepare(plan.settings, scale_task(plan.task, plan.scaler))
    return Data(prepared.features or plan.task, prepared.task.scaler, prepared)


def train(
    plan: Plan,
    settings: Settings,
    prepared: run.Prepared,
    target: Inputs,
    folder: epath.Path | None,
    quiet: bool,
) -> Trained:
    """Trains or resumes, and then runs the model that will be saved over the raw `target`."""
    method = plan.own.method if settings is plan.settings else None
    with run_folder.claimed(folder, settings) if folder else contextlib.nullcontext():
        done = run.fit(settings, prepared, folder, quiet, method, plan.own.extractor)

    task, name, on_target = done.task, done.results["method"], _runner(done.model)
    if plan.saved and not plan.vectors:
        seen = _observe_saved(plan, on_target, name, target)
    else:
        on_source = runner_of(done, "source")
        seen = observe_with(on_source, on_target, name, task.source, task.source_test, target)
    return Trained(done.model, {**done.results, **_counts(plan)}, seen, picture_of(done))


def as_saved(plan: Plan, target: Inputs) -> Trained:
    """The saved model that a plan starts from, in the place of a source-only one."""
    assert plan.saved is not None
    seen = _observe_saved(plan, _runner(plan.saved.model), SOURCE_ONLY, target)
    return Trained(plan.saved.model, {"method": SOURCE_ONLY, **_counts(plan)}, seen)


def predict_all(model: Model, embedded: Inputs) -> tuple[np.ndarray, np.ndarray | None]:
    """Probabilities and novelty, without holding every example's features at once."""
    probabilities, scores = [], []
    for chunk in chunks(embedded):
        found = model.predict_embedded(chunk)
        probabilities.append(found.probabilities)
        if found.novelty is not None:
            scores.append(found.novelty)
    return np.concatenate(probabilities), np.concatenate(scores) if scores else None


def _runner(model: Model) -> Runner:
    def runner(embedded: Inputs) -> tuple[np.ndarray, np.ndarray]:
        found = model.predict_embedded(embedded)
        return found.features, found.probabilities

    return runner


def _observe_saved(plan: Plan, runner: Runner, name: str, target: Inputs) -> Observation:
    """A whole network's made-up source is features already. SHOT leaves them valid."""
    assert plan.saved is not None

    def as_features(made_up: Inputs) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(as_matrix(made_up)), np.empty(0)

    on_source = runner if plan.vectors else as_features
    return observe_with(on_source, runner, name, plan.saved.made_up, None, target)


def _counts(plan: Plan) -> dict[str, int]:
    source = 0 if plan.saved else len(plan.task.source)
    return {"source_train_examples": source, "target_train_examples": len(plan.task.target)}
