"""The training loop: resume, step, log, save, and stop cleanly."""

import contextlib
import functools
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from etils import epath

from artn_jax.data.batches import Feed
from artn_jax.errors import ArtnError, Interrupted
from artn_jax.runs.checkpoints import Checkpoints
from artn_jax.runs.logs import Logs
from artn_jax.runs.settings import Settings
from artn_jax.training import hosts
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState
from artn_jax.training.step import train_step


@functools.lru_cache(maxsize=32)
def compiled_step(recipe: Recipe, devices: Devices) -> Any:
    return devices.compile(functools.partial(train_step, recipe))


def fit(
    recipe: Recipe,
    settings: Settings,
    state: TrainState,
    feed: Feed,
    devices: Devices,
    folder: epath.Path,
    monitor: Callable[[TrainState], dict[str, float]],
    quiet: bool,
) -> TrainState:
    """Trains to the last step from the folder's checkpoint, or else from `state`.

    `monitor` gives accuracies for the logs. Nothing else reads them.
    """
    with contextlib.ExitStack() as stack:
        signals = stack.enter_context(_caught_signals())
        checkpoints = stack.enter_context(Checkpoints(folder / "checkpoints"))
        state, step = devices.replicate(state), checkpoints.latest_step or 0
        if step:
            state = checkpoints.restore(state)
            if hosts.is_leader() and not quiet:
                print(f"Resuming {folder} from step {step}", file=sys.stderr)
        logs = stack.enter_context(Logs(folder, settings.method, step, settings.steps, quiet))
        stack.enter_context(hosts.exit_if_a_peer_dies())
        run = compiled_step(recipe, devices)
        state, tables = devices.enter(state), devices.enter(devices.replicate(feed.tables))
        batches = iter(feed.batches(range(step, settings.steps)))
        many = feed.resident and devices.platform != "cpu"
        per_call = settings.steps_per_call or (settings.log_every if many else 1)

        while step < settings.steps:
            first, started = step, time.perf_counter()
            pending: list[Any] = []
            end = _next_pause(step, settings)
            # Several processes can agree to stop only at a pause; one alone stops at once.
            while step < end and not (pending and signals and jax.process_count() == 1):
                count = min(per_call, end - step)
                stacked = jax.tree.map(
                    lambda *x: np.stack(x), *(next(batches) for _ in range(count))
                )
                state, metrics = run(state, devices.split(stacked), tables)
                pending.append(metrics)
                step += count
                logs.advance(count)
            window = jax.tree.map(lambda *x: np.concatenate(x), *devices.read(pending))
            seconds = time.perf_counter() - started
            _check_finite(window, first, checkpoints.latest_step)
            values = {name: float(series.mean()) for name, series in window.items()}
            values["examples_per_second"] = (step - first) * settings.batch_size / seconds
            evaluations = settings.evaluations
            if step * evaluations // settings.steps > first * evaluations // settings.steps:
                values |= monitor(devices.read(state))
            logs.write(step, values)

            stop = int(hosts.gather(np.array(max(signals, default=0))).max())
            if stop or step == settings.steps or step % settings.checkpoint_every == 0:
                _check_weights(devices.read(state), step, checkpoints.latest_step)
                logs.flush()
                checkpoints.save(step, devices.leave(state))
            if stop:
                raise Interrupted(f"Saved step {step}. Repeat the command to resume.", stop)
        return to_host(devices.leave(state))


def _next_pause(step: int, settings: Settings) -> int:
    """The next step at which the host waits for the devices."""
    periods = (settings.log_every, settings.checkpoint_every)
    return min(settings.steps, *((step // period + 1) * period for period in periods))


def _check_finite(window: dict[str, np.ndarray], first: int, saved: int | None) -> None:
    # A term spoils the total and the gradient, so it is the better one to name.
    names = [name for name in window if name.startswith("loss/") and name != "loss/total"]
    names += ["loss/total", "gradient_norm"]
    broken = np.argwhere(~np.isfinite(np.stack([window[name] for name in names], axis=1)))
    if len(broken):
        offset, index = broken[0]
        raise _diverged(names[index], first + offset + 1, saved)


def _check_weights(state: TrainState, step: int, saved: int | None) -> None:
    if not all(np.isfinite(x).all() for x in jax.tree.leaves(state)):
        raise _diverged("a weight or running statistic", step, saved)


def _diverged(what: str, step: int, saved: int | None) -> ArtnError:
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
