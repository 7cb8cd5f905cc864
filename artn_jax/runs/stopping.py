"""The two reasons to stop early: a signal, and a value that is not finite."""

import contextlib
import signal
import threading
from collections.abc import Iterator

import jax
import numpy as np

from artn_jax.errors import ArtnError, Interrupted
from artn_jax.training.state import TrainState


@contextlib.contextmanager
def caught_signals() -> Iterator[list[int]]:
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


def check_metrics(series: dict[str, np.ndarray], first: int, saved: int) -> None:
    """`series` follows step `first`. `saved` is the step of the last checkpoint, or 0."""
    # A term spoils the total and the gradient, so it is the better one to name.
    names = [name for name in series if name.startswith("loss/") and name != "loss/total"]
    names += ["loss/total", "gradient_norm"]
    broken = np.argwhere(~np.isfinite(np.stack([series[name] for name in names], axis=1)))
    if len(broken):
        offset, index = broken[0]
        raise _diverged(names[index], first + offset + 1, saved)


def check_weights(state: TrainState, step: int, saved: int) -> None:
    if not all(np.isfinite(x).all() for x in jax.tree.leaves(state)):
        raise _diverged("a weight or running statistic", step, saved)


def _diverged(what: str, step: int, saved: int) -> ArtnError:
    kept = f"The checkpoint of step {saved} is kept" if saved else "No checkpoint had been saved"
    return ArtnError(
        f"Stopped: {what} is non-finite at step {step}. {kept}. "
        "Lower optimizer.learning_rate, in a new --workdir."
    )
