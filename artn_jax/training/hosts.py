"""What processes on several hosts need to agree on. With one process, each is a no-op."""

import contextlib
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from artn_jax.errors import ArtnError, first_line

# A host that has been silent for this long counts as dead, and the others exit.
_GATHERED_BYTES = 2**24  # From each process at a time, since they pass through the devices.
HEARTBEAT_SECONDS = 30

T = TypeVar("T")


def join_cluster(coordinator: str | None, count: int | None, index: int | None) -> None:
    """Joins `jax.distributed`. With no coordinator, JAX finds it from the TPU slice or Slurm."""
    # The loop handles SIGTERM itself, in the same way for one process and for many.
    jax.config.update("jax_enable_preemption_service", False)
    if coordinator is None:
        try:
            jax.distributed.initialize(heartbeat_timeout_seconds=HEARTBEAT_SECONDS)
        except ValueError as error:
            raise ArtnError(
                "--distributed found no TPU slice or Slurm job. "
                "Give --coordinator, --processes and --process instead."
            ) from error
        return
    if count is None or index is None or not 0 <= index < count:
        raise ArtnError("--coordinator needs --processes=N, and --process from 0 to N-1.")
    jax.distributed.initialize(
        coordinator,
        count,
        index,
        coordinator_bind_address=bind_address(coordinator),
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
        initialization_timeout=int(os.environ.get("ARTN_JOIN_SECONDS", 300)),
    )


def bind_address(coordinator: str) -> str | None:
    """Where process 0 listens. None stands for all of its interfaces.

    A host's own name will not do, because Debian resolves it to a loopback address.
    """
    host, _, port = coordinator.rpartition(":")
    if not host or not port.isdecimal():
        raise ArtnError(f"--coordinator needs HOST:PORT, such as node1:1234, not '{coordinator}'.")
    is_loopback = re.fullmatch(r"localhost|127(\.\d+){3}|\[::1]", host.lower())
    return coordinator if is_loopback else None


@contextlib.contextmanager
def exit_if_a_peer_dies() -> Iterator[None]:
    """A broken collective ends the process at once. An orderly exit would wait for the peer."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if isinstance(error, ArtnError) or jax.process_count() == 1:
            raise
        print(
            f"artn: error: Stopped, probably because another process did ({first_line(error)}). "
            "Start all of them again to resume.",
            file=sys.stderr,
            flush=True,
        )
        os._exit(1)


def is_leader() -> bool:
    return jax.process_index() == 0


def gather(values: np.ndarray) -> np.ndarray:
    """Every process's array, stacked in the order of the processes."""
    if jax.process_count() == 1:
        return values[None]
    return np.asarray(multihost_utils.process_allgather(values))


def shared_out(function: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """`function(np.arange(count))`, of which each process computes a part. All must call it."""
    processes = jax.process_count()
    if processes == 1:
        return function(np.arange(count))
    each, first = math.ceil(count / processes), jax.process_index()
    rows = np.minimum(np.arange(first * each, (first + 1) * each), count - 1)
    [mine] = _by_turns(lambda: function(rows), [True])
    whole = np.empty((processes, *mine.shape), mine.dtype)
    step = max(_GATHERED_BYTES // mine[0].nbytes, 1)
    for start in range(0, each, step):
        whole[:, start : start + step] = gather(mine[start : start + step])
    return whole.reshape(-1, *mine.shape[1:])[:count]


def largest(number: int) -> Any:
    """The largest of the processes' numbers. Only `int` of the result waits for the devices."""
    if jax.process_count() == 1:
        return number
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("devices",))
    mine = np.full(jax.local_device_count(), number, np.int32)
    spread = jax.make_array_from_process_local_data(jax.NamedSharding(mesh, jax.P("devices")), mine)
    return spread.max().addressable_data(0)


def leader_says(question: Callable[[], bool]) -> bool:
    """The leader's answer, on every process, so that all of them take the same branch."""
    return bool(gather(np.array(is_leader() and question()))[0])


def leader_first(action: Callable[[], T]) -> T:
    """Runs an action on the leader and then on the rest. If one fails, all stop with a message."""
    return _by_turns(action, [is_leader(), not is_leader()])[0]


def _by_turns(action: Callable[[], T], turns: list[bool]) -> list[T]:
    results: list[T] = []
    for turn in turns:
        failure = None
        try:
            results += [action()] if turn else []
        except (ArtnError, OSError) as error:
            failure = error
        failed = np.flatnonzero(gather(np.array(failure is not None)))
        if len(failed):
            raise failure or ArtnError(f"Process {failed[0]} stopped; its log gives the reason.")
    return results
