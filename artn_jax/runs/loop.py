"""The training loop: resume, step, log, save, and stop cleanly."""

import bisect
import contextlib
import functools
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from etils import epath

from artn_jax.data.batches import Feed
from artn_jax.errors import ArtnError, Interrupted
from artn_jax.methods.method import Phase
from artn_jax.runs.logs import Logs
from artn_jax.runs.settings import Settings
from artn_jax.training import hosts
from artn_jax.training.compiling import options_for
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState
from artn_jax.training.step import train_step

if TYPE_CHECKING:
    from artn_jax.runs.checkpoints import Checkpoints

logger = logging.getLogger(__name__)

_CALLS_AHEAD = 2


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
    monitor: Callable[[TrainState], dict[str, float]],
    quiet: bool,
) -> tuple[TrainState, float]:
    """Trains to the last step from the folder's checkpoint, or else from `state`.

    It returns the last state, and the examples trained on in a second.
    `monitor` gives accuracies for the logs. Nothing else reads them.
    """
    with contextlib.ExitStack() as stack:
        state, step = devices.replicate(state), 0
        signals, checkpoints = [], None
        if folder is not None:
            from artn_jax.runs.checkpoints import Checkpoints  # orbax is slow to import.

            signals = stack.enter_context(_caught_signals())
            checkpoints = stack.enter_context(Checkpoints(folder / "checkpoints"))
            if step := checkpoints.latest_step or 0:
                state = checkpoints.restore(state)
        if 0 < step < settings.steps and hosts.is_leader() and not quiet:
            logger.info(f"Resuming {folder} from step {step}")
        logs = stack.enter_context(Logs(folder, recipe.method.name, step, settings.steps, quiet))
        stack.enter_context(hosts.exit_if_a_peer_dies())
        state, resident = devices.enter(state), devices.enter(devices.replicate(feed.resident))
        batches = iter(feed.batches(range(step, settings.steps)))
        many = feed.is_resident and devices.platform != "cpu"
        per_call = settings.steps_per_call or (settings.log_every if many else 1)
        starts = recipe.method.first_steps(settings.steps)

        while step < settings.steps:
            first, started = step, time.perf_counter()
            phase = bisect.bisect_right(starts, step) - 1
            if step == starts[phase]:
                state = begin_phase(recipe.method.phases[phase], state, devices)
            run = compiled_step(recipe, phase, devices)
            pending: list[Any] = []
            end = _next_pause(step, settings, starts)
            # Several processes can agree to stop only at a pause; one alone stops at once.
            while step < end and not (pending and signals and jax.process_count() == 1):
                count = min(per_call, end - step)
                stacked = jax.tree.map(
                    lambda *x: np.stack(x), *(next(batches) for _ in range(count))
                )
                state, metrics = run(state, devices.split(stacked), resident)
                pending.append(metrics)
                # Each call that is waiting its turn holds a batch, which may be large.
                jax.block_until_ready(pending[-_CALLS_AHEAD - 1 : -_CALLS_AHEAD])
                step += count
                logs.advance(count)
            window = jax.tree.map(lambda *x: np.concatenate(x), *devices.read(pending))
            seconds = time.perf_counter() - started
            _check_finite(window, first, checkpoints)
            values = {name: float(series.mean()) for name, series in window.items()}
            values["examples_per_second"] = (step - first) * settings.batch_size / seconds
            evaluations = 0 if folder is None else settings.evaluations
            if step * evaluations // settings.steps > first * evaluations // settings.steps:
                values |= monitor(devices.read(state))
            logs.write(step, values)

            stop = int(hosts.gather(np.array(max(signals, default=0))).max())
            if stop or step == settings.steps or step % settings.checkpoint_every == 0:
                _check_weights(devices.read(state), step, checkpoints)
                logs.flush()
                if checkpoints:
                    checkpoints.save(step, devices.leave(state))
            if stop:
                raise Interrupted(f"Saved step {step}. Repeat the command to resume.", stop)
        return to_host(devices.leave(state)), logs.examples_per_second


def begin_phase(phase: Phase, state: TrainState, devices: Devices) -> TrainState:
    if phase.on_start is None:
        return state
    state = devices.read(state)
    state = state.with_variables(phase.on_start(state.variables))
    return devices.enter(devices.replicate(jax.tree.map(np.array, state)))


def _next_pause(step: int, settings: Settings, phase_starts: list[int]) -> int:
    """The next step at which the host reads the devices' results."""
    periods = (settings.log_every, settings.checkpoint_every)
    pauses = [(step // period + 1) * period for period in periods]
    return min(settings.steps, *pauses, *(start for start in phase_starts if start > step))


def _check_finite(
    window: dict[str, np.ndarray], first: int, checkpoints: "Checkpoints | None"
) -> None:
    # A term spoils the total and the gradient, so it is the better one to name.
    names = [name for name in window if name.startswith("loss/") and name != "loss/total"]
    names += ["loss/total", "gradient_norm"]
    broken = np.argwhere(~np.isfinite(np.stack([window[name] for name in names], axis=1)))
    if len(broken):
        offset, index = broken[0]
        raise _diverged(names[index], first + offset + 1, checkpoints)


def _check_weights(state: TrainState, step: int, checkpoints: "Checkpoints | None") -> None:
    if not all(np.isfinite(x).all() for x in jax.tree.leaves(state)):
        raise _diverged("a weight or running statistic", step, checkpoints)


def _diverged(what: str, step: int, checkpoints: "Checkpoints | None") -> ArtnError:
    saved = checkpoints.latest_step if checkpoints else None
    kept = f"The checkpoint of step {saved} is kept" if saved else "No checkpoint had been saved"
    return ArtnError(
        f"Stopped: {what} is non-finite at step {step}. {kept}. "
        "Lower optimizer.learning_rate, in a new --workdir."
    )


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Notes Ctrl-C and SIGTERM in a list, for the loop to act on between steps."""
    caught: list[int] = []
    # Only the main thread may set handlers.
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    before = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in numbers}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
    if caught:
        raise Interrupted("Saved the last step. Repeat the command to finish.", caught[0])
