"""Self-training for `joint_plus`: the prediction for a plain target view teaches an augmented one.

Alone, that lets one class swallow its neighbours, so a second term holds the predicted class shares
near expected ones. The usual expectation, equal shares, does harm when the target is skewed. Here
it is estimated from what the network predicts for the target before it has adapted.
"""

import jax
import jax.numpy as jnp
import optax
from jax import Array


def sharpen(logits: Array, temperature: float) -> Array:
    """Soft pseudo-labels, through which no gradient passes."""
    return jax.lax.stop_gradient(jax.nn.softmax(logits / temperature))


def consistency_loss(logits: Array, pseudo_labels: Array) -> Array:
    """Cross-entropy of `[n, classes]` logits with `[n, classes]` soft labels."""
    return optax.softmax_cross_entropy(logits, pseudo_labels).mean()


def share_loss(predicted: Array, expected: Array) -> Array:
    """`KL(predicted || expected)` for two `[classes]` distributions (Krause et al. 2010)."""
    return jnp.sum(predicted * (jnp.log(predicted + 1e-8) - jnp.log(expected + 1e-3)))


def usual_shares(source: Array, seen: Array) -> Array:
    """The shares nearest to `seen` that lie between the source's and equal ones."""
    equal = 1 / len(source)
    usual = jnp.clip(seen, jnp.minimum(source, equal), jnp.maximum(source, equal))
    return usual / usual.sum()


def class_shift(source: Array, seen: Array) -> Array:
    """How clearly the target's class shares are unusual, from 0 to 1.

    Errors alone move predicted shares, and the more classes there are, the further. So the total
    variation distance counts only beyond a tolerance: 0.08 for two classes, and up to 0.26.
    """
    distance = jnp.abs(seen - usual_shares(source, seen)).sum() / 2
    tolerance = 0.26 - 0.36 / len(source)
    return jnp.clip((distance / tolerance - 1) * 3, 0, 1)


def expected_shares(source: Array, seen: Array) -> Array:
    """The target's class shares, given the source's and those `seen` in unadapted predictions."""
    shift = class_shift(source, seen)
    return (1 - shift) * usual_shares(source, seen) + shift * seen
