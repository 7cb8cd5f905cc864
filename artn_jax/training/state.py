"""The state that the step carries and a checkpoint holds."""

import functools
from dataclasses import replace

import flax.linen as nn
import flax.struct
import jax
import jax.numpy as jnp
import optax
from jax import Array

from artn_jax.methods.context import Views
from artn_jax.models.layers import SOURCE_STATS, TARGET_STATS, Variables
from artn_jax.models.network import Network
from artn_jax.training.forward import compute_losses
from artn_jax.training.optimizer import start_moments
from artn_jax.training.recipe import Recipe


@flax.struct.dataclass
class TrainState:
    """A change to this layout needs a new format version, and a step in `runs/migrations.py`."""

    step: Array
    key: Array  # Fixed by the seed. Each step folds its number into it.
    params: Variables  # By part.
    frozen: Variables  # Kept apart from `params`, so they get no gradient and no optimizer state.
    stats: Variables  # Running statistics, by collection.
    optimizer: dict[str, optax.OptState]  # By part, since an update may train only some.
    memory: dict[str, Array]  # What terms keep from step to step.

    @property
    def variables(self) -> Variables:
        return {"params": self.params | self.frozen, **self.stats}

    def with_variables(self, variables: Variables) -> "TrainState":
        params = dict(variables["params"])
        frozen = {name: params.pop(name) for name in self.frozen}
        stats = {name: variables[name] for name in self.stats}
        return replace(self, params=params, frozen=frozen, stats=stats)


@functools.partial(jax.jit, static_argnames=("recipe", "input_shape", "soft_labels"))
def create_state(
    recipe: Recipe, input_shape: tuple[int, ...], seed: int, soft_labels: bool = False
) -> TrainState:
    """A fresh state, with random weights for every part that some term of the method uses."""
    init_key, run_key = jax.random.split(jax.random.PRNGKey(seed))
    recipe = replace(recipe, mode=replace(recipe.mode, cpu_ops=False, axis_name=None))
    method, x = recipe.method, jnp.zeros((2, *input_shape))

    def run_every_update(network: Network) -> dict[str, Array]:
        memory: dict[str, Array] = {}
        for phase in map(method.phase, range(len(method.phases))):
            views = Views(
                x,
                jnp.zeros(2, recipe.label_type),
                target=x if phase.second_batch else None,
                plain_target=x if method.teacher else None,
                soft_labels=jnp.zeros((2, recipe.classes)) if soft_labels else None,
            )
            for update in phase.updates:
                found = compute_losses(network, recipe, phase, update, views, jnp.zeros(()), memory)
                memory = found.memory
        return memory

    memory, variables = nn.init_with_output(run_every_update, recipe.network)(init_key)
    params = dict(variables["params"])
    frozen = {"trunk": params.pop("trunk")} if "trunk" in params else {}
    return TrainState(
        step=jnp.zeros((), jnp.int32),
        key=run_key,
        params=params,
        frozen=frozen,
        stats={name: variables[name] for name in (SOURCE_STATS, TARGET_STATS) if name in variables},
        optimizer={name: start_moments(recipe.optimization, part) for name, part in params.items()},
        memory=memory,
    )
