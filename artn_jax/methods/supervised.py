"""The source's cross-entropy, which every method has.

Alone, it is `source_only`. With separate batch-norm statistics for the target, it is AdaBN
(Li, Wang, Shi, Liu and Hou 2016).
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import classification_loss
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, bind, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.models.network import is_ensemble


def method(keys: Objective) -> Method:
    return Method("source_only", one_phase(classification(keys)), keys.statistics)


def classification(keys: Objective) -> Term:
    return Term("class", bind(_cross_entropy, smoothing=keys.smoothing))


def _cross_entropy(context: Context, smoothing: float) -> Array:
    source = context.source
    logits = context.method.source_head(context.network, source.logits)
    context.log("batch_accuracy", jnp.mean(logits.argmax(-1) == source.labels))
    architecture = context.network.architecture
    if not is_ensemble(architecture) or architecture.classifier:  # Hidden layers mix the members.
        return classification_loss(logits, source.labels, smoothing, source.weights)
    # Members that were trained as one would divide the work, and err alike.
    logits = context.network.classify_by_member(source.features, context.mode)
    logits = context.method.source_head(context.network, logits)
    return jax.vmap(classification_loss, (1, None, None, None))(
        logits, source.labels, smoothing, source.weights
    ).mean()
