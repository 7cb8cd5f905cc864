"""The forward pass of training: one batch in, and the sum of an update's terms out."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.methods.context import Context, Views
from artn_jax.methods.method import Phase, Ramp, Update
from artn_jax.models.network import Network
from artn_jax.training.recipe import Recipe


class Losses(NamedTuple):
    total: Array
    metrics: dict[str, Array]
    memory: dict[str, Array]


def compute_losses(
    network: Network,
    recipe: Recipe,
    phase: Phase,
    update: Update,
    views: Views,
    progress: Array,
    memory: dict[str, Array],
) -> Losses:
    """`network` is bound to its variables, as inside `flax.linen.apply`."""
    context = Context(
        network, recipe.method, phase, views, progress, memory, recipe.mode, recipe.normalization
    )
    total = jnp.zeros(())
    for term in update.terms:
        value = jnp.asarray(term.function(context), jnp.float32)
        if value.shape:
            raise ArtnError(
                f"The term '{term.name}' gave an array of shape {value.shape}. "
                "Return one number, such as its mean."
            )
        factor = term.schedule(progress) if term.schedule else 1.0
        if isinstance(term.schedule, Ramp):
            context.metrics.setdefault("ramp", jnp.asarray(factor))
        context.log(f"loss/{term.name}", value)
        total += term.weight * factor * value
    return Losses(total, context.metrics, context.memory)
