"""The loss terms of ARTN and DART. Each is a mean over the batch axis `n`."""

import chex
import jax
import jax.numpy as jnp
import optax
from jax import Array


def classification_loss(logits: Array, labels: Array, smoothing: float = 0.0) -> Array:
    """Cross-entropy of `[n, classes]` logits and `[n]` integer labels, optionally smoothed."""
    wanted = optax.smooth_labels(jax.nn.one_hot(labels, logits.shape[-1]), smoothing)
    return optax.softmax_cross_entropy(logits, wanted).mean()


def domain_loss(source_logits: Array, target_logits: Array) -> Array:
    """`L_s + L_t`: each domain's mean binary cross-entropy, with the source labelled 1.

    Both arguments are a discriminator's `[n]` logits. ARTN, Algorithm 1, line 12.
    """
    return jax.nn.softplus(-source_logits).mean() + jax.nn.softplus(target_logits).mean()


def unit_length(x: Array) -> Array:
    """Scales rows to length 1. An all-zero row stays zero, with a finite gradient."""
    return x * jax.lax.rsqrt(jnp.sum(x * x, axis=-1, keepdims=True) + 1e-8)


def cosine_loss(features: Array, transformed: Array) -> Array:
    """`-cos(G(x), T(G(x)))` for two `[n, width]` arrays. ARTN, equation 14."""
    chex.assert_equal_shape([features, transformed])
    return -jnp.sum(unit_length(features) * unit_length(transformed), axis=-1).mean()


def entropy_loss(logits: Array) -> Array:
    """`-sum(p log p)` of the softmax of `[n, classes]` logits (Grandvalet and Bengio 2004)."""
    log_p = jax.nn.log_softmax(logits)
    return -jnp.sum(jnp.exp(log_p) * log_p, axis=-1).mean()


def kronecker_product(features: Array, labels: Array) -> Array:
    """DART's joint representation: `[n, width]` and `[n, classes]` to `[n, width * classes]`."""
    chex.assert_equal_shape_prefix([features, labels], 1)
    return (features[:, :, None] * labels[:, None, :]).reshape(len(features), -1)
