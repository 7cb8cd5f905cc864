"""A teacher whose weights are a running mean of the network's (Tarvainen and Valpola 2017)."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from artn_jax.models.layers import Mode
from artn_jax.models.network import Network

_PARTS = ("extractor", "classifier")


def averaged_logits(
    network: Network, x: Array, mode: Mode, decay: float, memory: dict[str, Array]
) -> tuple[Array, dict[str, Array]]:
    """The teacher's logits, and `memory` with the network's present weights averaged in."""
    if network.is_initializing():
        network(x, mode)  # Creates the weights.
    variables = network.variables
    moving = {
        name: {part: variables[name][part] for part in _PARTS if part in variables[name]}
        for name in ("params", mode.statistics)
        if name in variables
    }
    now, restore = ravel_pytree(moving)
    count = memory.get("averaged_steps", jnp.zeros(()))
    # The mean starts short, so that the first random weights are soon forgotten.
    kept = jnp.minimum(decay, count / (count + 10))
    mean = kept * memory.get("averaged_weights", now) + (1 - kept) * now
    averaged = restore(mean)
    teacher = {name: {**parts, **averaged.get(name, {})} for name, parts in variables.items()}
    outputs: Any = network.clone().apply(teacher, x, mode)
    if not network.is_initializing():
        count += 1
    return outputs[1], memory | {"averaged_weights": mean, "averaged_steps": count}
