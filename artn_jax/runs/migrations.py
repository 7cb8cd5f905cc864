"""Turns the train state of an older checkpoint into today's."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import optax

from artn_jax.training.state import TrainState


def state_from_format_1(old: dict[str, Any], like: TrainState) -> TrainState:
    """Format 1 had one optimizer chain for all parts, and self-training's tallies in any run."""
    links = [link for link in old["optimizer"] if isinstance(link, dict)]
    moments = next(link for link in links if "mu" in link or "trace" in link)
    optimizer: dict[str, optax.OptState] = {}
    for part in like.params:
        if "trace" in moments:
            optimizer[part] = optax.TraceState(moments["trace"][part])
        else:
            count = jnp.copy(moments["count"])  # The step reuses each array's memory, once.
            optimizer[part] = optax.ScaleByAdamState(
                count, moments["mu"][part], moments["nu"][part]
            )
    state = replace(
        like,
        step=old["step"],
        key=old["key"],
        params={part: old["params"][part] for part in like.params},
        frozen={part: old["frozen"][part] for part in like.frozen},
        stats={name: old["stats"][name] for name in like.stats},
        optimizer=optimizer,
        memory={name: old[name] for name in like.memory},
    )
    if jax.tree.map(jnp.shape, state) != jax.tree.map(jnp.shape, like):
        raise ValueError("its weights are not those of the network in config.json")
    return state
