"""One whole run: from settings and a task to a run folder with a model and results."""

import functools
import os
import time
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.data.batches import Feed
from artn_jax.data.benchmarks import tasks
from artn_jax.data.neighbours import mix_with_neighbours
from artn_jax.data.rows import Inputs
from artn_jax.data.task import Task
from artn_jax.errors import ArtnError
from artn_jax.inference.embedder import Embedder
from artn_jax.inference.model import Model
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.layers import SOURCE_STATS, Mode
from artn_jax.models.network import head_only
from artn_jax.models.pretrained import load_pretrained, weights_file
from artn_jax.runs import loop, run_folder
from artn_jax.runs.settings import Settings
from artn_jax.training import evaluate, hosts
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.forward import target_mode
from artn_jax.training.frozen import embed_task
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState, create_state

_MONITORED_EXAMPLES = 1000


@dataclass(frozen=True)
class Prepared:
    """A task as the trained layers see it: for a wholly frozen backbone, as its features."""

    task: Task
    input_shape: tuple[int, ...]  # Before embedding.
    trunk: dict[str, Any]  # The frozen backbone's variables.
    digest: str


@dataclass(frozen=True)
class Run:
    """A finished run."""

    results: dict[str, Any]
    model: Model
    task: Task  # As prepared.
    recipe: Recipe
    state: TrainState

    def outputs(self, inputs: Inputs, domain: str, rows: np.ndarray | None = None) -> Any:
        return evaluate.outputs(self.recipe, self.state.variables, inputs, domain, rows)


def train(
    settings: Settings, workdir: files.PathLike, task: Task | None = None, quiet: bool = False
) -> Run:
    """Trains in `workdir`, or resumes there. The task defaults to the benchmark in `settings`."""
    folder = files.resolve(workdir)
    Devices.all().local_slots(settings.batch_size)  # Fails before any data is read.
    with run_folder.claimed(folder, settings):
        run = fit(settings, hosts.leader_first(lambda: prepare(settings, task)), folder, quiet)
        if hosts.is_leader():
            run.model.save(folder / "model")
            files.write_json(folder / "results.json", run.results)  # Last: it marks the end.
        return run


def prepare(settings: Settings, task: Task | None = None) -> Prepared:
    task = task or load_task(settings)
    shape = task.source.inputs.shape[1:]
    _check_inputs(settings, shape)
    parts = (task.source.inputs, task.source.labels, task.target)
    content = [np.ascontiguousarray(x) if isinstance(x, np.ndarray) else x.digest for x in parts]
    digest = files.digest([*content, repr(task.classes)])
    if not is_embedded(settings):
        return Prepared(task, shape, {}, digest)
    embedder = Embedder(settings.model, settings.data.normalize, shape)
    return Prepared(embed_task(task, embedder), shape, embedder.variables, digest)


def fit(settings: Settings, prepared: Prepared, folder: epath.Path, quiet: bool = False) -> Run:
    """Trains in a folder that the caller has claimed. The caller saves the model and results."""
    task, devices = prepared.task, Devices.all(settings.parallel)
    _cache_compilations(devices)
    recipe = make_recipe(settings, len(task.classes), devices)
    feed = _feed(settings, task, devices.local_slots(settings.batch_size))
    state = initial_state(recipe, task.source.inputs.shape[1:], settings.seed)
    hosts.leader_first(lambda: run_folder.record(folder, settings, prepared.digest))

    monitor = functools.partial(_monitor, recipe, task)
    started = time.perf_counter()
    state = loop.fit(recipe, settings, state, feed, devices, folder, monitor, quiet)
    seconds = time.perf_counter() - started

    results = _results(recipe, settings, state, task, devices)
    if hosts.is_leader():
        speeds = [row["examples_per_second"] for row in run_folder.read_metrics(folder)]
        if (folder / "results.json").exists():
            seconds = files.read_json(folder / "results.json")["seconds"]
        results |= {"examples_per_second": float(np.median(speeds or [0])), "seconds": seconds}
    variables = _prediction_variables(recipe, state, prepared.trunk, task)
    preprocessing = task.preprocessor.to_json() | {"normalize": settings.data.normalize}
    if task.scaler:
        preprocessing["scaler"] = task.scaler.name
    model = Model(settings.model, task.classes, prepared.input_shape, preprocessing, variables)
    return Run(results, model, task, recipe, state)


def load_task(settings: Settings) -> Task:
    """The benchmark that `settings.data` names."""
    crop = settings.data.crop or BACKBONES[settings.model.backbone].crop
    return tasks.load_task(replace(settings.data, crop=crop))


def is_embedded(settings: Settings) -> bool:
    return settings.model.frozen_stages < 0 and settings.model.backbone != "mlp"


def make_recipe(settings: Settings, classes: int, devices: Devices) -> Recipe:
    architecture, normalization = settings.model, settings.data.normalize
    if is_embedded(settings):
        architecture, normalization = head_only(architecture), "none"
    on_cpu, dtype = devices.platform == "cpu", architecture.dtype
    if dtype == "auto":
        dtype = "float32" if on_cpu or not BACKBONES[architecture.backbone].weights else "bfloat16"
    return Recipe(
        architecture,
        settings.objective,
        settings.optimizer,
        settings.augment,
        normalization,
        classes,
        settings.steps,
        Mode(dtype=dtype, cpu_ops=on_cpu, axis_name=devices.axis_name),
    )


def _cache_compilations(devices: Devices) -> None:
    # A CPU's compiled code is tied to its instruction set, so it is cached only on request.
    if devices.platform != "cpu" and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        jax.config.update("jax_compilation_cache_dir", str(files.cache_dir() / "compiled"))


def _check_inputs(settings: Settings, shape: tuple[int, ...]) -> None:
    name = settings.model.backbone
    backbone = BACKBONES[name]
    if len(shape) == 1 and (backbone.smallest_image or settings.data.normalize != "none"):
        raise ArtnError("These inputs are vectors. Use the backbone mlp, and data.normalize=none.")
    if len(shape) > 1 and shape[0] < max(backbone.smallest_image, 2):
        raise ArtnError(f"{name} needs a data.size of at least {max(backbone.smallest_image, 2)}.")
    if (backbone.weights or settings.data.normalize == "imagenet") and shape[-1] != 3:
        raise ArtnError("Pretrained backbones and their normalization need data.channels=3.")


def initial_state(recipe: Recipe, shape: tuple[int, ...], seed: int) -> TrainState:
    state = to_host(create_state(recipe, shape, seed))
    path = weights_file(recipe.architecture)
    if path is None:
        return state
    stats = load_pretrained(state.variables, recipe.architecture.backbone, path)
    params = stats.pop("params")
    frozen = {name: params.pop(name) for name in state.frozen}
    return replace(state, params=params, frozen=frozen, stats=stats)


def _feed(settings: Settings, task: Task, slots: range) -> Feed:
    objective, teacher = settings.objective, None
    if objective.consistency and objective.neighbours and len(task.target.shape) == 2:
        teacher = mix_with_neighbours(np.asarray(task.target), objective.neighbours)
    target = task.target if objective.uses_target else None
    return Feed(task.source, target, settings.seed, settings.batch_size, slots, teacher)


def _monitor(recipe: Recipe, task: Task, state: TrainState) -> dict[str, float]:
    accuracies = _accuracies(recipe, task, state, _MONITORED_EXAMPLES).items()
    return {name: value for name, value in accuracies if "accuracy" in name and value is not None}


def _accuracies(
    recipe: Recipe, task: Task, state: TrainState, limit: int | None = None
) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for domain, examples in (("source", task.source_test), ("target", task.target_test)):
        correct = count = 0
        if examples is not None:
            correct, count = evaluate.count_correct(
                recipe, state.variables, examples, domain, limit
            )
        result[f"{domain}_accuracy"] = correct / count if count else None
        result[f"{domain}_test_examples"] = count
    return result


def _results(
    recipe: Recipe, settings: Settings, state: TrainState, task: Task, devices: Devices
) -> dict[str, Any]:
    return {
        "method": settings.method,
        "step": int(state.step),
        **_accuracies(recipe, task, state),
        "source_train_examples": len(task.source),
        "target_train_examples": len(task.target),
        "devices": f"{len(devices.devices)} x {devices.devices[0].device_kind}",
    }


def _prediction_variables(
    recipe: Recipe, state: TrainState, trunk: dict[str, Any], task: Task
) -> dict[str, Any]:
    """The target path alone: no tower, discriminator, or statistics of the other domain."""
    params = {
        name: state.params[name] for name in ("extractor", "classifier") if name in state.params
    }
    stats = state.stats.get(SOURCE_STATS, {})
    stats = stats | state.stats.get(target_mode(recipe.objective, recipe.mode).statistics, {})
    stats = {name: stats[name] for name in ("trunk", "extractor") if name in stats}
    variables = {
        "params": params | state.frozen | trunk.get("params", {}),
        SOURCE_STATS: stats | trunk.get(SOURCE_STATS, {}),
        "vectors": task.scaler.arrays if task.scaler else {},
    }
    return {name: tree for name, tree in variables.items() if tree}
