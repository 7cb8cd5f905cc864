"""Losses on class predictions: those of CDAN, MCC, MDD and MCD. Logits are `[n, classes]`."""

import jax
import jax.numpy as jnp
from jax import Array


def certainty_weights(logits: Array) -> Array:
    """`1 + exp(-entropy)` for each row, scaled to a mean of 1. No gradient passes through."""
    log_p = jax.nn.log_softmax(jax.lax.stop_gradient(logits))
    weights = 1 + jnp.exp(jnp.sum(jnp.exp(log_p) * log_p, axis=1))
    return weights / weights.mean()


def class_confusion(logits: Array, temperature: float) -> Array:
    """The share of each class's probability that goes together with other classes, on average."""
    softened = logits / temperature
    p = jax.nn.softmax(softened)
    together = (p.T * certainty_weights(softened)) @ p
    return 1 - jnp.mean(jnp.diag(together) / (together.sum(1) + 1e-12))


def disagreement_loss(logits: Array, answers: Array) -> Array:
    """`-log(1 - p[answer])`. It is taken from the other logits, so it stays finite near p = 1."""
    is_other = jnp.arange(logits.shape[1]) != answers[:, None]
    others = jax.nn.logsumexp(jnp.where(is_other, logits, -jnp.inf), axis=1)
    return jnp.mean(jax.nn.logsumexp(logits, axis=1) - others)


def classifier_discrepancy(logits: Array, other_logits: Array) -> Array:
    """The mean absolute difference of two classifiers' probabilities."""
    return jnp.abs(jax.nn.softmax(logits) - jax.nn.softmax(other_logits)).mean()
