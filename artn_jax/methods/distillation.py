"""`auto`'s network: it learns the source's labels, and the committee's guesses for the target."""

import jax.numpy as jnp
from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.losses.self_training import consistency_loss
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification


def method(keys: Objective) -> Method:
    phases = one_phase(classification(keys), Term("committee", _follow_the_committee))
    return Method("auto", phases, keys.statistics)


def _follow_the_committee(context: Context) -> Array:
    if context.target.soft_labels is None:
        raise ArtnError("The method auto belongs to `artn adapt`. Choose another one for training.")
    if context.is_regression:  # Halved, as the source's loss is.
        return jnp.mean((context.target.logits - context.target.soft_labels) ** 2) / 2
    return consistency_loss(context.target.logits, context.target.soft_labels)
