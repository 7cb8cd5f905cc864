"""One whole run: from settings and a task to a run folder with a model and results."""

import contextlib
import functools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.data.batches import Feed
from artn_jax.data.benchmarks import load_task
from artn_jax.data.task import Inputs, Task
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.layers import SOURCE_STATS, Mode
from artn_jax.models.network import head_only
from artn_jax.models.pretrained import load_pretrained, weights_file
from artn_jax.settings import Settings
from artn_jax.training import evaluate, hosts, loop, run_folder
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.forward import target_mode
from artn_jax.training.frozen import Embedder, embed_task
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState, create_state

_MONITORED_EXAMPLES = 1000


@dataclass(frozen=True)
class Run:
    """A finished run. `task` is what the network trained on: features, for a frozen backbone."""

    results: dict[str, Any]
    model: Model
    task: Task
    recipe: Recipe
    variables: dict[str, Any]

    def outputs(self, inputs: Inputs, domain: str, rows: np.ndarray | None = None) -> Any:
        return evaluate.outputs(self.recipe, self.variables, inputs, domain, rows)


def train(
    settings: Settings, workdir: files.PathLike, task: Task | None = None, quiet: bool = False
) -> Run:
    """Trains in `workdir`, or resumes there. The task defaults to the benchmark in `settings`."""
    folder, devices = files.resolve(workdir), Devices.all(settings.parallel)
    slots = devices.local_slots(settings.batch_size)
    _cache_compilations(devices)
    with _claimed(folder, settings):
        original = task or hosts.leader_first(lambda: benchmark_task(settings))
        shape = original.source.inputs.shape[1:]
        _check_inputs(settings, shape)
        task, trunk = original, {}
        if is_embedded(settings):
            embedder = Embedder(settings.model, settings.data.normalize, shape)
            task = hosts.leader_first(lambda: embed_task(original, embedder))
            trunk = embedder.variables
        recipe = make_recipe(settings, len(task.classes), devices)
        state = _initial_state(recipe, task.source.inputs.shape[1:], settings.seed)
        hosts.leader_first(lambda: _record(folder, settings, original))

        target = task.target if recipe.objective.uses_target else None
        feed = Feed(task.source, target, settings.seed, settings.batch_size, slots)
        monitor = functools.partial(_monitor, recipe, task)
        started = time.perf_counter()
        state = loop.fit(recipe, settings, state, feed, devices, folder, monitor, quiet)
        seconds = time.perf_counter() - started

        variables = _prediction_variables(recipe, state, trunk, task)
        preprocessing = task.preprocessing | {"normalize": settings.data.normalize}
        model = Model(settings.model, task.classes, shape, preprocessing, variables)
        if (folder / "results.json").exists():
            results = files.read_json(folder / "results.json")
        else:
            results = _results(recipe, settings, state, task, devices)
            if hosts.is_leader():
                speeds = [row["examples_per_second"] for row in run_folder.read_metrics(folder)]
                results |= {"examples_per_second": float(np.median(speeds)), "seconds": seconds}
                model.save(folder / "model")
                files.write_json(folder / "results.json", results)  # Last: it marks the end.
        return Run(results, model, task, recipe, state.variables)


def benchmark_task(settings: Settings) -> Task:
    return load_task(settings.data, BACKBONES[settings.model.backbone].crop_share)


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


@contextlib.contextmanager
def _claimed(folder: epath.Path, settings: Settings) -> Iterator[None]:
    with contextlib.ExitStack() as stack:

        def claim() -> None:
            if hosts.is_leader():
                stack.enter_context(run_folder.locked(folder))
                run_folder.check_settings(folder, settings)

        hosts.leader_first(claim)
        yield


def _record(folder: epath.Path, settings: Settings, task: Task) -> None:
    parts = (task.source.inputs, task.source.labels, task.target)
    content = [np.ascontiguousarray(x) if isinstance(x, np.ndarray) else x.digest for x in parts]
    run_folder.record(folder, settings, files.digest([*content, repr(task.classes)]))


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


def _initial_state(recipe: Recipe, shape: tuple[int, ...], seed: int) -> TrainState:
    state = to_host(create_state(recipe, shape, seed))
    path = weights_file(recipe.architecture)
    if path is None:
        return state
    stats = load_pretrained(state.variables, recipe.architecture.backbone, path)
    params = stats.pop("params")
    frozen = {name: params.pop(name) for name in state.frozen}
    return replace(state, params=params, frozen=frozen, stats=stats)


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
        "vectors": task.arrays,
    }
    return {name: tree for name, tree in variables.items() if tree}
