"""SHOT (Liang, Hu and Feng 2020): adapts a trained network without any source data.

The classifier C stays fixed. The extractor G learns, from the target alone, to suit it:

    L = H(p) - H(mean p) + 0.3 CE(p, y'),    p = softmax(C(G(x_t)))

The first term makes each prediction firm, and the second keeps all classes in use. y' is the class
whose centroid is nearest, by cosine. The paper finds the centroids on the whole target, once an
epoch. Here they are running means over the batches, so that the step stays a pure function.
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import classification_loss, entropy_loss, unit_length
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Phase, Term, Update
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification

_MEMORY = 0.9  # How much of a centroid lasts from one step to the next.
_GIVEN_WEIGHT = 4.0  # About a fifth of the target's rows have a given label, if any do.


def method(keys: Objective) -> Method:
    """`objective.pretrain` is the share of steps on the source. It is 0 for a saved model."""
    terms = (
        Term("entropy", _entropy, keys.entropy),
        Term("diversity", _diversity, keys.shares),
        Term("centroids", _follow_the_centroids, keys.consistency),
        Term("given", _follow_given_labels, _GIVEN_WEIGHT),
    )
    adapt = Update(terms, trains=("extractor",), rate=keys.target_rate)
    phases: tuple[Phase, ...] = (Phase(1 - keys.pretrain, (adapt,)),)
    if keys.pretrain:
        learn = Update((classification(keys),))
        phases = (Phase(keys.pretrain, (learn,), second_batch=None), *phases)
    return Method("shot", phases)


def _entropy(context: Context) -> Array:
    return entropy_loss(context.target.logits)


def _diversity(context: Context) -> Array:
    shares = jax.nn.softmax(context.target.logits).mean(0)
    return jnp.sum(shares * jnp.log(shares + 1e-8))


def _follow_given_labels(context: Context) -> Array:
    """Not in the paper. `artn adapt --labels` gives some rows a label, and the others zeros."""
    if context.target.soft_labels is None:
        return jnp.zeros(())
    surprises = -jax.nn.log_softmax(context.target.logits)
    return jnp.mean(jnp.sum(context.target.soft_labels * surprises, axis=1))


def _follow_the_centroids(context: Context) -> Array:
    logits = context.target.logits
    features = unit_length(jax.lax.stop_gradient(context.target.features))
    # As in the paper, the first centroids weigh by the predictions, and the second by their labels.
    weights = jax.lax.stop_gradient(jax.nn.softmax(logits))
    for name in ("soft_centroids", "hard_centroids"):
        seen = weights.T @ features
        centroids = _MEMORY * context.recall(name, jnp.zeros_like(seen)) + seen
        context.remember(name, centroids)
        labels = jnp.argmax(features @ unit_length(centroids).T, axis=1)
        weights = jax.nn.one_hot(labels, logits.shape[-1])
    return classification_loss(logits, labels)
