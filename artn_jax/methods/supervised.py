"""The loss on the source's labels, which every method has: cross-entropy, or Huber's for a number.

Alone, it is `source_only`. With separate batch-norm statistics for the target, it is AdaBN
(Li, Wang, Shi, Liu and Hou 2016).
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import classification_loss
from artn_jax.losses.regression import regression_loss
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, bind, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.models.network import is_ensemble


def method(keys: Objective) -> Method:
    return Method("source_only", one_phase(classification(keys)), keys.statistics)


def classification(keys: Objective) -> Term:
    return Term("class", bind(_source_loss, smoothing=keys.smoothing))


def _source_loss(context: Context, smoothing: float) -> Array:
    source = context.source
    logits = context.method.source_head(context.network, source.logits)
    if context.is_regression:
        context.log("batch_error", jnp.sqrt(jnp.mean((logits[:, 0] - source.labels) ** 2)))
    else:
        context.log("batch_accuracy", jnp.mean(logits.argmax(-1) == source.labels))

    def loss(logits: Array) -> Array:
        if context.is_regression:
            return regression_loss(logits[:, 0], source.labels, source.weights)
        return classification_loss(logits, source.labels, smoothing, source.weights)

    architecture = context.network.architecture
    if not is_ensemble(architecture) or architecture.classifier:  # Hidden layers mix the members.
        return loss(logits)
    # Members that were trained as one would divide the work, and err alike.
    logits = context.network.classify_by_member(source.features, context.mode)
    logits = context.method.source_head(context.network, logits)
    return jax.vmap(loss, 1)(logits).mean()
