"""The train step: a pure function of the state and a batch, the same for every method."""

from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array

from artn_jax.data.augment import augment
from artn_jax.data.normalize import normalize, to_float
from artn_jax.training.devices import global_mean
from artn_jax.training.forward import Views, compute_losses
from artn_jax.training.optimizer import learning_rate, make_optimizer
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState, Tree

# "source", "labels", "target", perhaps "teacher" (the target mixed with its neighbours), and
# "slot", each example's place in the global batch.
Batch = dict[str, Array]
Metrics = dict[str, Array]


def train_step(
    recipe: Recipe, state: TrainState, batch: Batch, tables: Batch | None = None
) -> tuple[TrainState, Metrics]:
    """One update. Where `tables` holds a domain's examples, the batch holds row numbers into it."""
    batch = batch | {name: table[batch[name]] for name, table in (tables or {}).items()}
    augment_key, dropout_key = jax.random.split(jax.random.fold_in(state.key, state.step))
    views = make_views(
        recipe, batch, augment_key, state.step / recipe.steps < recipe.objective.pretrain
    )
    gradients, (metrics, stats, shares) = compute_gradients(recipe, state, views, dropout_key)
    optimizer = make_optimizer(recipe.optimization, recipe.steps)
    updates, optimizer_state = optimizer.update(gradients, state.optimizer, state.params)
    params = optax.apply_updates(state.params, updates)
    if recipe.objective.source_path == "separate":
        params = _adda_phases(
            state.params, params, state.step < recipe.objective.pretrain * recipe.steps
        )
    metrics["gradient_norm"] = optax.tree.norm(gradients)
    metrics["learning_rate"] = jnp.asarray(
        learning_rate(recipe.optimization, recipe.steps)(state.step)
    )
    changes = dict(params=params, stats=stats, optimizer=optimizer_state, shares=shares)
    return replace(state, step=state.step + 1, **changes), metrics


def make_views(recipe: Recipe, batch: Batch, key: Array, pretraining: Array) -> Views:
    """Augments and normalizes. Keys follow the slots, so devices do not change the result."""

    def view(x: Array, stream: int | None) -> Array:
        x = to_float(x)
        if stream is not None:
            keys = jax.vmap(lambda slot: jax.random.fold_in(key, 2 * slot + stream))(batch["slot"])
            x = augment(keys, x, recipe.augmentation)
        return normalize(x, recipe.normalization)

    views = Views(view(batch["source"], 0), batch["labels"])
    if recipe.objective.consistency:
        student = jnp.where(pretraining, batch["source"], batch["target"])
        return views._replace(
            target=view(student, 1), plain_target=view(batch.get("teacher", batch["target"]), None)
        )
    if recipe.objective.uses_target:
        return views._replace(
            target=view(batch["target"], 1 if recipe.augmentation.target else None)
        )
    return views


def compute_gradients(
    recipe: Recipe, state: TrainState, views: Views, key: Array
) -> tuple[Tree, tuple[Metrics, Tree, Array]]:
    """The gradient of every trained parameter, then the metrics, statistics and class shares."""
    axis_name = recipe.mode.axis_name
    if axis_name:
        key = jax.random.fold_in(key, jax.lax.axis_index(axis_name))
    forward = nn.apply(compute_losses, recipe.network, mutable=list(state.stats))

    def total_loss(params: Tree) -> tuple[Array, tuple[Metrics, Tree, Array]]:
        (total, metrics, shares), stats = forward(
            replace(state, params=params).variables,
            *(views, recipe.objective, state.step / recipe.steps, state.shares, recipe.mode),
            rngs={"dropout": key},
        )
        return total, (metrics, stats, shares)

    gradients, (metrics, stats, shares) = jax.grad(total_loss, has_aux=True)(state.params)
    gradients, metrics = global_mean((gradients, metrics), axis_name)
    return gradients, (metrics, stats, shares)


def _adda_phases(old: Tree, new: Tree, pretraining: Array) -> Tree:
    """ADDA first trains the source model and copies it to the target, and then holds it fixed."""

    def choose(first: Tree, later: Tree) -> Tree:
        return dict(jax.tree.map(lambda a, b: jnp.where(pretraining, a, b), first, later))

    fixed = {name: choose(new[name], old[name]) for name in ("source_extractor", "classifier")}
    return new | fixed | {"extractor": choose(new["source_extractor"], new["extractor"])}
