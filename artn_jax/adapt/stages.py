"""What every way of adapting shares: preparing the data, and training one network."""

import contextlib
from dataclasses import dataclass

import numpy as np
from etils import epath

from artn_jax.adapt.plan import Plan
from artn_jax.analysis.observe import Observation, observe_with, runner_of
from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import Scaler
from artn_jax.data.task import Task
from artn_jax.inference.model import Model
from artn_jax.runs import run, run_folder
from artn_jax.runs.settings import Settings
from artn_jax.training.frozen import scale_task


@dataclass(frozen=True)
class Trained:
    """A network after training, without its training data."""

    model: Model
    results: dict[str, object]
    seen: Observation


@dataclass(frozen=True)
class Data:
    """A plan's examples, after any frozen backbone."""

    raw: Task  # What a scaler takes. For a network trained end to end, the inputs themselves.
    scaler: Scaler | None
    prepared: run.Prepared  # `raw`, scaled as the source needs.


def prepare(plan: Plan) -> Data:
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

    def on_target(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        found = done.model.predict_embedded(inputs)
        return found.features, found.probabilities

    task, name = done.task, done.results["method"]
    on_source = runner_of(done, "source")
    seen = observe_with(on_source, on_target, name, task.source, task.source_test, target)
    counts = {"source_train_examples": len(plan.task.source), "target_train_examples": len(target)}
    return Trained(done.model, {**done.results, **counts}, seen)
