"""A user's Flax module as a network's one stage."""

from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax import Array

from artn_jax.errors import ArtnError, first_line
from artn_jax.models.layers import Mode, Variables


@dataclass(frozen=True, eq=False)
class OwnModule:
    """Holds a module that is called as `module(x, train)`.

    Flax would adopt a bare module as a submodule, and one with a list in it cannot be hashed.
    """

    module: nn.Module

    def __post_init__(self) -> None:
        if not isinstance(self.module, nn.Module):
            raise ArtnError(
                f"extractor is {self.module!r:.60}. Give an instance of flax.linen.Module, "
                "such as MyModule()."
            )

    @property
    def name(self) -> str:
        return type(self.module).__name__

    def init(self, key: Array, x: Array) -> Variables:
        return dict(self.module.init({"params": key, "dropout": key}, x, False))

    def check(self, input_shape: tuple[int, ...]) -> None:
        """Refuses a module that does not turn a batch of such inputs into a batch of features."""

        def call(key: Array, x: Array) -> Any:
            return self.module.apply(self.init(key, x), x, False)

        batch = jax.ShapeDtypeStruct((3, *input_shape), np.float32)
        try:
            y = jax.eval_shape(call, jax.random.key(0), batch)
        except Exception as error:  # It is the user's code.
            raise ArtnError(
                f"{self.name} must be callable as module(x, train) on a batch of shape "
                f"{batch.shape}. It failed with {type(error).__name__}: {first_line(error)}"
            ) from error
        if getattr(y, "ndim", 0) < 2 or y.shape[0] != batch.shape[0]:
            raise ArtnError(f"{self.name} must return one array, with a row for each example.")


class OwnStage(nn.Module):
    """Runs the module with the state, such as batch-norm statistics, of the mode's domain."""

    own: OwnModule

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        example = jax.ShapeDtypeStruct((1, *x.shape[1:]), x.dtype)
        collections = set(jax.eval_shape(self.own.init, jax.random.key(0), example))

        def start(key: Array, names: set[str]) -> Variables:
            variables = self.own.init(key, jax.numpy.zeros(example.shape, example.dtype))
            return {name: variables[name] for name in names}

        variables = {}
        if "params" in collections:
            variables = self.param("weights", start, {"params"})
        rngs = {"dropout": self.make_rng("dropout")} if mode.train else {}
        names = collections - {"params"}
        if not names:
            return self.own.module.apply(variables, x, mode.train, rngs=rngs)  # type: ignore[return-value]

        state = self.variable(mode.statistics, "state", start, jax.random.key(0), names)
        count, axis_name = x.shape[0], mode.axis_name if mode.train else None
        if axis_name:  # The module's batch statistics know nothing of the other devices.
            x = jax.lax.all_gather(x, axis_name, tiled=True)
        y, changed = self.own.module.apply(
            {**variables, **state.value}, x, mode.train, rngs=rngs, mutable=sorted(names)
        )
        if axis_name:
            y = jax.lax.dynamic_slice_in_dim(y, jax.lax.axis_index(axis_name) * count, count)
        if mode.train and not self.is_initializing():
            state.value = jax.lax.stop_gradient(dict(changed))
        return y
