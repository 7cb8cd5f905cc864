"""The loss terms of ARTN and DART. Each is a mean over the batch axis `n`."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.losses.shapes import check_shapes


def classification_loss(
    logits: Array, labels: Array, smoothing: float = 0.0, weights: Array | None = None
) -> Array:
    """The cross-entropy, `-log softmax(logits)[label]`.

    Args:
        logits: `[n, classes]`.
        labels: `[n]` class numbers.
        smoothing: The share of each label that is spread evenly over all classes.
        weights: `[n]` factors of the examples' losses.

    Example:
        >>> round(float(classification_loss(jnp.zeros((2, 4)), jnp.array([0, 3]))), 3)
        1.386
    """
    check_shapes(logits=(logits, "n classes"), labels=(labels, "n"))
    wanted = optax.smooth_labels(jax.nn.one_hot(labels, logits.shape[-1]), smoothing)
    losses = optax.softmax_cross_entropy(logits, wanted)
    if weights is not None:
        check_shapes(labels=(labels, "n"), weights=(weights, "n"))
        losses *= weights
    return losses.mean()


def domain_loss(source_logits: Array, target_logits: Array) -> Array:
    """`L_s + L_t = -log sigmoid(source) - log(1 - sigmoid(target))`. ARTN, Algorithm 1, line 12.

    Args:
        source_logits: A discriminator's logits for the source, `[n]` or `[n, 1]`.
        target_logits: Its logits for the target, `[m]` or `[m, 1]`.

    Example:
        >>> round(float(domain_loss(jnp.zeros(3), jnp.zeros(5))), 3)
        1.386
    """
    for name, logits in (("source_logits", source_logits), ("target_logits", target_logits)):
        if jnp.shape(logits)[1:] not in ((), (1,)):
            shape = list(jnp.shape(logits))
            raise ArtnError(f"{name} has the shape {shape}. It must be [n] or [n, 1].")
    return jax.nn.softplus(-source_logits).mean() + jax.nn.softplus(target_logits).mean()


def unit_length(x: Array) -> Array:
    """Scales rows to length 1. An all-zero row stays zero, with a finite gradient."""
    return x * jax.lax.rsqrt(jnp.sum(x * x, axis=-1, keepdims=True) + 1e-8)


def cosine_loss(features: Array, transformed: Array) -> Array:
    """`-cos(G(x), T(G(x)))`. ARTN, equation 14.

    Args:
        features: `[n, width]`, from the extractor.
        transformed: `[n, width]`, from the tower.

    Example:
        >>> round(float(cosine_loss(jnp.eye(2), 5 * jnp.eye(2))), 3)
        -1.0
    """
    check_shapes(features=(features, "n width"), transformed=(transformed, "n width"))
    return -jnp.sum(unit_length(features) * unit_length(transformed), axis=-1).mean()


def entropy_loss(logits: Array) -> Array:
    """`-sum(p log p)`, where `p` is the softmax of the logits (Grandvalet and Bengio 2004).

    Args:
        logits: `[n, classes]`.

    Example:
        >>> round(float(entropy_loss(jnp.zeros((3, 2)))), 3)
        0.693
    """
    check_shapes(logits=(logits, "n classes"))
    log_p = jax.nn.log_softmax(logits)
    return -jnp.sum(jnp.exp(log_p) * log_p, axis=-1).mean()


def kronecker_product(features: Array, labels: Array) -> Array:
    """DART's joint representation: each feature times each class's share, `[n, width * classes]`.

    Args:
        features: `[n, width]`.
        labels: `[n, classes]`, one-hot or as probabilities.

    Example:
        >>> kronecker_product(jnp.array([[2, 3]]), jnp.array([[0, 1]])).tolist()
        [[0, 2, 0, 3]]
    """
    check_shapes(features=(features, "n width"), labels=(labels, "n classes"))
    return (features[:, :, None] * labels[:, None, :]).reshape(len(features), -1)
