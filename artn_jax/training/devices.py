"""Data parallelism: places arrays and compiles the step, for `jit` over a mesh or for `pmap`.

Under `jit` the step sees the global batch, and the compiler adds the collectives. Under `pmap` it
sees one device's share, and batch norm, the context and the step ask for them by `Mode.axis_name`.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from artn_jax.errors import ArtnError

PARALLEL = ("jit", "pmap")
_AXIS = "batch"

T = TypeVar("T")


@dataclass(frozen=True)
class Devices:
    """Places arrays on the devices of all processes, and compiles a step for them."""

    parallel: str
    devices: tuple[Any, ...]

    @classmethod
    def all(cls, parallel: str = "jit") -> "Devices":
        return cls(parallel, tuple(sorted(jax.devices(), key=lambda d: (d.process_index, d.id))))

    @property
    def platform(self) -> str:
        return str(self.devices[0].platform)

    @property
    def has_bfloat16(self) -> bool:
        """Whether bfloat16 is quicker than float32 on all of them."""
        return all(map(_has_bfloat16, self.devices))

    @property
    def axis_name(self) -> str | None:
        return _AXIS if self.parallel == "pmap" else None

    def local_slots(self, batch_size: int) -> range:
        """The places in the global batch that this process fills."""
        count = len(self.devices)
        if batch_size % count:
            below = batch_size // count * count
            nearest = " or ".join(str(size) for size in (below, below + count) if size)
            raise ArtnError(
                f"batch_size {batch_size} does not divide among {count} devices. Use {nearest}."
            )
        share = batch_size // count
        mine = [i for i, d in enumerate(self.devices) if d.process_index == jax.process_index()]
        return range(mine[0] * share, (mine[-1] + 1) * share)

    def replicate(self, tree: T) -> T:
        """A copy on every device of what every process holds."""
        sharding = self._sharding()

        def place(x: Any) -> jax.Array:
            return jax.make_array_from_callback(x.shape, sharding, lambda _: np.asarray(x))

        return jax.tree.map(place, tree)

    def enter(self, tree: T) -> T:
        """Turns a replicated tree into the form that the compiled step takes."""
        if self.parallel == "jit" or not jax.tree.leaves(tree):
            return tree
        copies = np.zeros(len(self._local))
        spread = jax.pmap(lambda _, x: x, in_axes=(0, None), devices=self.devices)
        return spread(copies, to_host(tree))

    def leave(self, tree: T) -> T:
        """The reverse of `enter`."""
        return tree if self.parallel == "jit" else self.replicate(self.read(tree))

    def read(self, tree: T) -> T:
        """Fetches a compiled step's outputs to the host."""
        if self.parallel == "jit":
            return to_host(tree)
        return jax.tree.map(lambda x: np.asarray(x.addressable_data(0)).reshape(x.shape[1:]), tree)

    def local(self, tree: T) -> T:
        """A compiled step's outputs on this process's first device, without passing the host."""
        if self.parallel == "jit":
            return jax.tree.map(lambda x: x.addressable_data(0), tree)
        return jax.tree.map(lambda x: x.addressable_data(0).reshape(x.shape[1:]), tree)

    def split(self, batches: T) -> T:
        """Deals this process's `[steps, examples, ...]` arrays out to its devices."""
        if self.parallel == "pmap":
            return jax.tree.map(lambda x: np.stack(np.split(x, len(self._local), 1)), batches)
        sharding = self._sharding(None, _AXIS)
        return jax.tree.map(lambda x: jax.make_array_from_process_local_data(sharding, x), batches)

    def compile(self, step: Callable[..., Any], options: dict[str, Any] | None = None) -> Any:
        """From `step(state, batch, resident)`, a function that runs a stack of batches.

        It returns the state and the stacked metrics, and reuses the old state's memory.
        """
        run = functools.partial(run_steps, step)
        if self.parallel == "pmap":
            return jax.pmap(run, _AXIS, donate_argnums=0, devices=self.devices)
        return jax.jit(
            run, donate_argnums=0, out_shardings=self._sharding(), compiler_options=options
        )

    @property
    def _local(self) -> list[Any]:
        return [d for d in self.devices if d.process_index == jax.process_index()]

    def _sharding(self, *axes: str | None) -> NamedSharding:
        return NamedSharding(Mesh(np.array(self.devices), (_AXIS,)), PartitionSpec(*axes))


def _has_bfloat16(device: Any) -> bool:
    # NVIDIA's cards below compute capability 8, such as the T4 and the V100, only emulate it.
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return device.platform != "cpu" and not (major.isdecimal() and int(major) < 8)


def run_steps(step: Callable[..., Any], state: Any, batches: Any, resident: Any) -> Any:
    """Runs one step for each batch in the stack."""
    if len(jax.tree.leaves(batches)[0]) > 1:
        return jax.lax.scan(lambda state, batch: step(state, batch, resident), state, batches)
    # No loop around a single step: on a CPU, convolutions inside one run many times slower.
    state, metrics = step(state, jax.tree.map(lambda x: x[0], batches), resident)
    return state, jax.tree.map(lambda x: x[None], metrics)


def to_host(tree: T) -> T:
    """Copies replicated arrays to NumPy."""
    return jax.tree.map(
        lambda x: np.array(x.addressable_data(0)) if isinstance(x, jax.Array) else x, tree
    )
