"""The train step: a pure function of the state and a batch, the same for every method."""

from dataclasses import replace
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array

from artn_jax.data.augment import augment
from artn_jax.data.normalize import normalize, to_float
from artn_jax.methods.context import Views
from artn_jax.methods.method import Phase, Update
from artn_jax.models.layers import Variables
from artn_jax.training.forward import Losses, compute_losses
from artn_jax.training.optimizer import descend, learning_rate
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState

Batch = dict[str, Array]  # `data.batches.Feed` names its entries.
Metrics = dict[str, Array]

# Of float32 products: TF32 on a GPU, and three passes on a TPU. The TPU's default of one pass
# keeps three digits, which is too few for the distances inside the discrepancies.
_PRECISION = "high"
_LAST_STREAM = 2**31 - 1  # For the terms' random key. Augmentation counts its streams up from 0.


class Gradients(NamedTuple):
    by_part: Variables
    losses: Losses
    stats: Variables


def train_step(
    recipe: Recipe, phase: Phase, state: TrainState, batch: Batch, resident: Batch | None = None
) -> tuple[TrainState, Metrics]:
    """One step. Where `resident` holds a domain's examples, the batch holds row numbers into it."""
    batch = batch | {name: examples[batch[name]] for name, examples in (resident or {}).items()}
    with jax.default_matmul_precision(jax.default_matmul_precision.value or _PRECISION):
        return _step(recipe, phase, state, batch)


def _step(
    recipe: Recipe, phase: Phase, state: TrainState, batch: Batch
) -> tuple[TrainState, Metrics]:
    augment_key, key = jax.random.split(jax.random.fold_in(state.key, state.step))
    views = make_views(recipe, phase, batch, augment_key)
    first_steps = recipe.method.first_steps(recipe.steps)
    rate = jnp.asarray(learning_rate(recipe.optimization, recipe.steps, first_steps)(state.step))
    metrics, totals, gradients = {"learning_rate": rate}, [], []
    for index, update in enumerate(phase.updates):
        dropout_key = jax.random.fold_in(key, index) if index else key
        found = compute_gradients(recipe, phase, update, state, views, dropout_key)
        params, moments = descend(
            recipe.optimization, update.rate * rate, found.by_part, state.params, state.optimizer
        )
        state = replace(
            state, params=params, optimizer=moments, stats=found.stats, memory=found.losses.memory
        )
        metrics |= found.losses.metrics
        totals.append(found.losses.total)
        gradients.append(found.by_part)
    metrics["loss/total"] = jnp.stack(totals).sum()
    metrics["gradient_norm"] = optax.tree.norm(gradients)
    return replace(state, step=state.step + 1), metrics


def make_views(recipe: Recipe, phase: Phase, batch: Batch, key: Array) -> Views:
    """Augments and normalizes. Keys follow the slots, so devices do not change the result."""

    def view(x: Array, stream: int | None) -> Array:
        x = to_float(x)
        if stream is not None and phase.is_augmented:
            keys = jax.vmap(lambda slot: jax.random.fold_in(key, 2 * slot + stream))(batch["slot"])
            x = augment(keys, x, recipe.augmentation)
        return normalize(x, recipe.normalization)

    target = plain_target = None
    if phase.second_batch:
        is_augmented = recipe.augmentation.target or recipe.method.teacher
        target = view(batch[phase.second_batch], 1 if is_augmented else None)
    if recipe.method.teacher:
        plain_target = view(batch.get("teacher", batch["target"]), None)
    return Views(
        view(batch["source"], 0),
        batch["labels"],
        target,
        plain_target,
        batch.get("weights"),
        batch.get("soft_labels"),
        jax.random.fold_in(key, _LAST_STREAM),
    )


def compute_gradients(
    recipe: Recipe, phase: Phase, update: Update, state: TrainState, views: Views, key: Array
) -> Gradients:
    """The gradient of an update's terms, for each part that it trains."""
    axis_name = recipe.mode.axis_name
    if axis_name:
        key = jax.random.fold_in(key, jax.lax.axis_index(axis_name))
    forward = nn.apply(compute_losses, recipe.network, mutable=list(state.stats))
    arguments = recipe, phase, update, views, state.step / recipe.steps, state.memory

    def total_loss(trained: Variables) -> tuple[Array, tuple[Losses, Variables]]:
        variables = replace(state, params=state.params | trained).variables
        losses, stats = forward(variables, *arguments, rngs={"dropout": key})
        return losses.total, (losses, stats)

    trained = {name: part for name, part in state.params.items() if update.moves(name)}
    gradients, (losses, stats) = jax.grad(total_loss, has_aux=True)(trained)
    if axis_name:
        gradients, losses = jax.lax.pmean((gradients, losses), axis_name)
    return Gradients(gradients, losses, stats)
