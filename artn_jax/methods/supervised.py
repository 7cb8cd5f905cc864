"""The source's cross-entropy, which every method has.

Alone, it is `source_only`. With separate batch-norm statistics for the target, it is AdaBN
(Li, Wang, Shi, Liu and Hou 2016).
"""

import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import classification_loss
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, bind, one_phase
from artn_jax.methods.objective import Objective


def method(keys: Objective) -> Method:
    return Method("source_only", one_phase(classification(keys)), keys.statistics)


def classification(keys: Objective) -> Term:
    return Term("class", bind(_cross_entropy, smoothing=keys.smoothing))


def _cross_entropy(context: Context, smoothing: float) -> Array:
    source = context.source
    logits = context.method.source_head(context.network, source.logits)
    context.log("batch_accuracy", jnp.mean(logits.argmax(-1) == source.labels))
    return classification_loss(logits, source.labels, smoothing, source.weights)
