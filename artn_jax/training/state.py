"""The state that the step carries and a checkpoint holds."""

import functools
from dataclasses import replace
from typing import Any

import flax.linen as nn
import flax.struct
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models.layers import SOURCE_STATS, TARGET_STATS, Mode
from artn_jax.training.forward import Views, compute_losses
from artn_jax.training.optimizer import make_optimizer
from artn_jax.training.recipe import Recipe

Tree = dict[str, Any]


@flax.struct.dataclass
class TrainState:
    step: Array
    key: Array  # Fixed by the seed. Each step folds its number into it.
    params: Tree
    frozen: Tree  # Kept apart from `params`, so they get no gradient and no optimizer state.
    stats: Tree  # Running statistics, by collection.
    optimizer: Any
    shares: Array  # Self-training's tallies of source labels and of unadapted target predictions.

    @property
    def variables(self) -> Tree:
        return {"params": self.params | self.frozen, **self.stats}


@functools.partial(jax.jit, static_argnames=("recipe", "input_shape"))
def create_state(recipe: Recipe, input_shape: tuple[int, ...], seed: int) -> TrainState:
    """A fresh state, with random weights for the parts that the recipe's method uses."""
    init_key, run_key = jax.random.split(jax.random.PRNGKey(seed))
    x = jnp.zeros((2, *input_shape))
    views = Views(x, jnp.zeros(2, jnp.int32), x if recipe.objective.uses_target else None)
    shares = jnp.zeros((2, recipe.classes))
    objective = replace(recipe.objective, discrepancy="none")
    variables = nn.init(compute_losses, recipe.network)(
        init_key, views, objective, jnp.zeros(()), shares, Mode()
    )
    params = dict(variables["params"])
    frozen = {"trunk": params.pop("trunk")} if "trunk" in params else {}
    return TrainState(
        step=jnp.zeros((), jnp.int32),
        key=run_key,
        params=params,
        frozen=frozen,
        stats={name: variables[name] for name in (SOURCE_STATS, TARGET_STATS) if name in variables},
        optimizer=make_optimizer(recipe.optimization, recipe.steps).init(params),
        shares=shares,
    )
