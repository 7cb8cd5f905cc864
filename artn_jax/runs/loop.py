"""The training loop: resume, step, log, save, and stop cleanly."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from etils import epath

from artn_jax.data.batches import Feed, one_ahead
from artn_jax.errors import Interrupted
from artn_jax.methods.method import Phase
from artn_jax.models.layers import Variables
from artn_jax.runs.backlog import Backlog
from artn_jax.runs.calls import Call, plan_calls
from artn_jax.runs.logs import Logs
from artn_jax.runs.settings import Settings
from artn_jax.runs.stopping import caught_signals, check_weights
from artn_jax.runs.trace import Trace
from artn_jax.training import heap, hosts
from artn_jax.training.compiling import options_for
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState
from artn_jax.training.step import train_step

logger = logging.getLogger(__name__)

_CALLS_AHEAD = 2  # Each call that is waiting its turn holds batches, which may be large.


@functools.lru_cache(maxsize=32)
def compiled_step(recipe: Recipe, phase: int, devices: Devices) -> Any:
    step = functools.partial(train_step, recipe, recipe.method.phase(phase))
    return devices.compile(step, options_for(recipe))


def fit(
    recipe: Recipe,
    settings: Settings,
    state: TrainState,
    feed: Feed,
    devices: Devices,
    folder: epath.Path | None,
    monitor: Callable[[Variables], dict[str, float]],
    quiet: bool,
) -> tuple[TrainState, float]:
    """Trains to the last step from the folder's checkpoint, or else from `state`.

    It returns the last state, and the examples trained on in a second.
    `monitor` gives accuracies or errors for the logs. Nothing else reads them.
    """
    with contextlib.ExitStack() as stack:
        if devices.platform == "cpu":
            stack.enter_context(heap.kept())
        state, saved = devices.replicate(state), 0
        signals, checkpoints = [], None
        if folder is not None:
            from artn_jax.runs.checkpoints import Checkpoints  # orbax is slow to import.

            signals = stack.enter_context(caught_signals())
            checkpoints = stack.enter_context(Checkpoints(folder / "checkpoints"))
            if saved := checkpoints.latest_step or 0:
                state = checkpoints.restore(state)
        if 0 < saved < settings.steps and hosts.is_leader() and not quiet:
            logger.info(f"Resuming {folder} from step {saved}")
        logs = stack.enter_context(Logs(folder, recipe.method.name, saved, settings.steps, quiet))
        trace = stack.enter_context(Trace(folder, settings.profile_steps))
        work = stack.enter_context(one_ahead(_work(recipe, settings, feed, devices, saved)))
        stack.enter_context(hosts.exit_if_a_peer_dies())
        state, resident = devices.enter(state), devices.enter(devices.replicate(feed.resident))
        backlog = Backlog(devices, logs, settings.batch_size)

        for call, batches in work:
            if call.begins_phase:
                state = begin_phase(recipe.method.phases[call.phase], state, devices)
            state, metrics = compiled_step(recipe, call.phase, devices)(state, batches, resident)
            trace.after(call.last, state)
            caught = max(signals, default=0)
            backlog.add(call, metrics, hosts.largest(caught) if call.logs else 0)
            backlog.read(_CALLS_AHEAD, saved)
            # Several processes must stop at the same step, so only one alone can stop at once.
            stops = backlog.signal or (caught if jax.process_count() == 1 else 0)
            evaluates = call.evaluates and folder is not None
            if not (stops or evaluates or call.saves):
                continue

            backlog.read(0, saved)  # No state is saved before all of its losses have been checked.
            backlog.log(call.last)
            stops = stops or backlog.signal
            if evaluates:
                logs.extend(monitor(devices.local(state.variables)))
            if stops or call.saves:
                check_weights(devices.read(state), call.last, saved)
                logs.flush()
                if checkpoints:
                    checkpoints.save(call.last, devices.leave(state))
                    saved = call.last
            if stops:
                raise Interrupted(f"Saved step {saved}. Repeat the command to resume.", stops)
            backlog.restart_clock()
        return to_host(devices.leave(state)), logs.examples_per_second


def try_a_call(
    recipe: Recipe, settings: Settings, state: TrainState, feed: Feed, devices: Devices
) -> None:
    """Runs the first steps as `fit` would and drops the result, so `fit` finds them compiled."""
    call, batches = next(_work(recipe, settings, feed, devices, 0))
    state = devices.enter(devices.replicate(state))
    resident = devices.enter(devices.replicate(feed.resident))
    jax.block_until_ready(compiled_step(recipe, call.phase, devices)(state, batches, resident))


def begin_phase(phase: Phase, state: TrainState, devices: Devices) -> TrainState:
    if phase.on_start is None:
        return state
    state = devices.read(state)
    state = state.with_variables(phase.on_start(state.variables))
    return devices.enter(devices.replicate(jax.tree.map(np.array, state)))


def _work(
    recipe: Recipe, settings: Settings, feed: Feed, devices: Devices, start: int
) -> Iterator[tuple[Call, Any]]:
    """Each call, with its batches on the devices."""
    many = feed.is_resident and devices.platform != "cpu"
    per_call = settings.steps_per_call or (settings.log_every if many else 1)
    batches = iter(feed.batches(range(start, settings.steps)))
    for call in plan_calls(start, settings, recipe.method.first_steps(settings.steps), per_call):
        taken = [next(batches) for _ in range(call.first, call.last)]
        yield call, devices.split(jax.tree.map(lambda *x: np.stack(x), *taken))
