"""One run: `fit` trains it or resumes it, and `reopen` opens a finished one without training."""

import functools
import time
from dataclasses import asdict, dataclass, replace
from typing import cast

import flax.linen as nn
import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.data.batches import Feed
from artn_jax.data.neighbours import mix_with_neighbours
from artn_jax.data.rows import Inputs
from artn_jax.data.task import Task
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.methods.context import target_mode
from artn_jax.methods.method import Method
from artn_jax.methods.table import get_method
from artn_jax.models.layers import SOURCE_STATS, Variables
from artn_jax.models.network import PROJECTIONS
from artn_jax.models.own_module import OwnModule
from artn_jax.runs import loop, run_folder
from artn_jax.runs.fingerprint import fingerprint
from artn_jax.runs.preparation import Prepared, load_task, prepare
from artn_jax.runs.projecting import projections_in, stored_projections, with_projections
from artn_jax.runs.recipes import (
    check_method,
    check_regression,
    describe_own_parts,
    initial_state,
    make_recipe,
    method_of,
)
from artn_jax.runs.results import Results, final_results, monitor
from artn_jax.runs.settings import Settings
from artn_jax.training import evaluate, hosts
from artn_jax.training.compiling import cache_compilations
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState

__all__ = ["Prepared", "Run", "fit", "load_task", "prepare", "recipe_of", "reopen", "untrained"]


@dataclass(frozen=True)
class Run:
    """A finished run."""

    results: Results
    model: Model
    task: Task  # As prepared.
    recipe: Recipe
    state: TrainState

    def outputs(
        self, inputs: Inputs, domain: str, rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Features and logits on the "source" or the "target" path."""
        return evaluate.outputs(self.recipe, self.state.variables, inputs, domain, rows)


def fit(
    settings: Settings,
    prepared: Prepared,
    folder: epath.Path | None,
    quiet: bool = False,
    method: Method | None = None,
    extractor: nn.Module | None = None,
) -> Run:
    """Trains in a folder that the caller has claimed, or with None, writes no file at all.

    The caller saves the model and the results.
    """
    task, devices = prepared.task, Devices.all(settings.parallel)
    cache_compilations(devices.platform)
    recipe = recipe_of(settings, prepared, method, extractor)
    feed = _feed(settings, recipe, task, devices.local_slots(settings.batch_size))
    state = _start(recipe, task, settings.seed, folder)
    if prepared.start is not None:
        state = _with_saved(state, prepared.start)
    own = describe_own_parts(recipe, settings, task.input_shape)
    code = fingerprint(recipe, task, settings.batch_size) if own else None
    if folder is not None:
        hosts.leader_first(lambda: run_folder.record(folder, settings, prepared.digest, own, code))
    if own:
        # The same function may read other values by now, so no earlier compilation will do.
        loop.compiled_step.cache_clear()

    scores = functools.partial(monitor, recipe, task)
    started = time.perf_counter()
    state, speed = loop.fit(recipe, settings, state, feed, devices, folder, scores, quiet)
    seconds = time.perf_counter() - started
    if folder is not None and hosts.is_leader() and run_folder.is_finished(folder):
        seconds = files.read_json(folder / "results.json").get("seconds", seconds)
    results = final_results(recipe, task, state, speed, seconds)
    return Run(results, _model(settings, prepared, recipe, state), task, recipe, state)


def compile_for(settings: Settings, prepared: Prepared) -> None:
    """Compiles what `fit` will need for a task with these shapes."""
    task, devices = prepared.task, Devices.all(settings.parallel)
    recipe = recipe_of(settings, prepared, None, None)
    feed = _feed(settings, recipe, task, devices.local_slots(settings.batch_size))
    state = _unprojected_start(recipe, task, settings.seed)
    evaluate.outputs(recipe, state.variables, task.source.inputs, "source", np.arange(1))
    loop.try_a_call(recipe, settings, state, feed, devices)


def reopen(
    folder: epath.Path,
    prepared: Prepared,
    method: Method | None = None,
    extractor: nn.Module | None = None,
) -> Run:
    """A finished run of `train`, from its last checkpoint, or else from its saved model."""
    from artn_jax.runs.checkpoints import Checkpoints

    if not run_folder.is_finished(folder):
        raise ArtnError(f"The run in {folder} has not finished. Repeat its command first.")
    settings, task = run_folder.read_settings(folder), prepared.task
    recipe = recipe_of(replace(settings, parallel="jit"), prepared, method, extractor)
    own = describe_own_parts(recipe, settings, task.input_shape)
    code = fingerprint(recipe, task, settings.batch_size) if own else None
    run_folder.check_contents(folder, prepared.digest, own, code)
    results = cast(Results, files.read_json(folder / "results.json"))
    if (folder / "checkpoints" / str(settings.steps)).exists():
        state = _start(recipe, task, settings.seed, folder)
        with Checkpoints(folder / "checkpoints", read_only=True) as checkpoints:
            state = to_host(checkpoints.restore(Devices.all().replicate(state)))
        return Run(results, _model(settings, prepared, recipe, state), task, recipe, state)

    # A saved model holds only the target's path, so the source now takes that too.
    model = Model.load(folder, extractor)
    plain = replace(get_method("source_only"), name=recipe.method.name)
    stats = {SOURCE_STATS: model.variables.get(SOURCE_STATS, {})}
    state = _unprojected_start(recipe, task, settings.seed)
    state = replace(state, params=model.variables["params"], frozen={}, stats=stats)
    return Run(results, model, task, replace(recipe, method=plain), state)


def untrained(run: Run, seed: int) -> Run:
    """A run as it was before its first step, for a report to compare with."""
    state = _unprojected_start(run.recipe, run.task, seed)
    return replace(
        run, state=replace(state, frozen=state.frozen | projections_in(run.state.frozen))
    )


def recipe_of(
    settings: Settings, prepared: Prepared, method: Method | None, extractor: nn.Module | None
) -> Recipe:
    task, own = prepared.task, None
    if extractor is not None:
        own = OwnModule(extractor)
        own.check(task.input_shape)
    if task.quantity:
        check_regression(settings)
    check_method(method_of(settings, method), settings.model, prepared.input_shape)
    devices = Devices.all(settings.parallel)
    return make_recipe(settings, len(task.classes), devices, method, own, prepared.after_trunk)


def _start(recipe: Recipe, task: Task, seed: int, folder: epath.Path | None) -> TrainState:
    """The first state. A projection that the folder's checkpoint holds is not fitted again."""
    state = _unprojected_start(recipe, task, seed)
    if recipe.method.project and (stored := stored_projections(folder)):
        return replace(state, frozen=state.frozen | stored)
    return with_projections(state, recipe.method, task.source.inputs, task.target)


def _unprojected_start(recipe: Recipe, task: Task, seed: int) -> TrainState:
    return initial_state(recipe, task.input_shape, seed, task.soft_labels is not None)


def _with_saved(state: TrainState, saved: Variables) -> TrainState:
    """A saved model's weights, and its running statistics for both domains."""

    def replaced(parts: Variables, found: Variables) -> Variables:
        return {name: found.get(name, part) for name, part in parts.items()}

    variables = {
        name: replaced(parts, saved.get(SOURCE_STATS, {})) for name, parts in state.stats.items()
    }
    variables["params"] = replaced(state.variables["params"], saved["params"])
    state = state.with_variables(variables)
    return replace(state, frozen=state.frozen | projections_in(saved["params"]))


def _feed(settings: Settings, recipe: Recipe, task: Task, slots: range) -> Feed:
    method, teacher = recipe.method, None
    if method.teacher and method.teacher.neighbours and len(task.input_shape) == 1:
        teacher = mix_with_neighbours(np.asarray(task.target), method.teacher.neighbours)
    target = task.target if method.uses_target else None
    seed, size = settings.seed, settings.batch_size
    source = task.encoded_source
    return Feed(source, target, seed, size, slots, teacher, task.soft_labels, recipe.label_type)


def _model(settings: Settings, prepared: Prepared, recipe: Recipe, state: TrainState) -> Model:
    task = prepared.task
    preprocessing = task.preprocessor.to_json() | {"normalize": settings.data.normalize}
    if task.scaler:
        preprocessing["scaler"] = task.scaler.name
    if task.quantity:
        preprocessing["quantity"] = asdict(task.quantity)
    variables = _prediction_variables(recipe, state, prepared)
    shape = prepared.input_shape
    return Model(settings.model, task.classes, shape, preprocessing, variables, recipe.extractor)


def _prediction_variables(recipe: Recipe, state: TrainState, prepared: Prepared) -> Variables:
    """The target path alone: no tower, discriminator, or statistics of the other domain."""
    on_path = ("trunk", PROJECTIONS["target"], "extractor", "classifier")
    params = {name: part for name, part in state.variables["params"].items() if name in on_path}
    stats = state.stats.get(SOURCE_STATS, {})
    stats = stats | state.stats.get(target_mode(recipe.method, recipe.mode).statistics, {})
    stats = {name: stats[name] for name in ("trunk", "extractor") if name in stats}
    scaler = prepared.task.scaler
    variables = {
        "params": params | prepared.trunk.get("params", {}),
        SOURCE_STATS: stats | prepared.trunk.get(SOURCE_STATS, {}),
        "vectors": scaler.arrays if scaler else {},
    }
    return {name: tree for name, tree in variables.items() if tree}
