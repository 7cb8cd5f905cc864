"""The variational fair autoencoder (Louizos, Swersky, Li, Welling and Zemel 2016).

A code z1 must rebuild the input, and the decoder is told the domain s, so the code need not hold
it. Behind z1 stand the class y and a second code z2.

    L = L_class(C(z1)) + beta MMD(z1_s, z1_t) + weight * B
    B = -log p(x | z1, s) + KL(q(z1 | x) || p(z1 | z2, y)) + KL(q(z2 | z1, y) || N(0, I))

The mean of q(z1 | x) is G(x). For the target, B is averaged over the predicted classes, and their
divergence from equal shares is added. The weight, `objective.domain`, is the paper's 1 / alpha.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.discrepancies import gaussian_mmd
from artn_jax.losses.generative import gaussian_divergence
from artn_jax.losses.papers import classification_loss, entropy_loss
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Term, bind, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.models.layers import flatten
from artn_jax.models.network import Architecture, Part

_HIDDEN, _SECOND_CODE = 64, 16
_FIRST_LOG_VARIANCE = -2.0  # Little noise at first, so that the classifier can start to learn.


class Autoencoder(nn.Module):
    """All of the model but G and C."""

    @nn.compact
    def __call__(self, x: Array, mean: Array, y: Array, domain: Array, key: Array) -> list[Array]:
        """A draw of z1, and each example's B. `y` is `[n, classes]` probabilities."""
        (n, width), classes, keys = mean.shape, y.shape[1], jax.random.split(key)
        log_variance = _FIRST_LOG_VARIANCE + jnp.tanh(nn.Dense(width)(mean))
        z1 = _draw(keys[0], mean, log_variance)
        rebuilt = _layers(jnp.column_stack([z1, domain]), x.shape[1])

        def with_each_class(z: Array) -> Array:
            labels = jnp.broadcast_to(jnp.eye(classes), (n, classes, classes))
            return jnp.concatenate([z, labels], axis=-1)

        copies = jnp.repeat(z1[:, None], classes, axis=1)
        second = _gaussian(with_each_class(copies), _SECOND_CODE)
        prior = _gaussian(with_each_class(_draw(keys[1], *second)), width)
        by_class = gaussian_divergence(mean[:, None], log_variance[:, None], *prior)
        by_class += gaussian_divergence(*second)
        return [z1, jnp.square(rebuilt - x).sum(1) / 2 + jnp.sum(y * by_class, axis=1)]


def _layers(x: Array, outputs: int) -> Array:
    return nn.Dense(outputs)(nn.softplus(nn.Dense(_HIDDEN)(x)))


def _gaussian(x: Array, width: int) -> tuple[Array, Array]:
    mean, log_variance = jnp.split(_layers(x, 2 * width), 2, axis=-1)
    return mean, 3 * jnp.tanh(log_variance / 3)  # Bounded, so that the divergence stays finite.


def _draw(key: Array, mean: Array, log_variance: Array) -> Array:
    return mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape)


def method(keys: Objective) -> Method:
    phases = one_phase(
        Term("class", bind(_cross_entropy, smoothing=keys.smoothing)),
        Term("discrepancy", _discrepancy, keys.discrepancy_weight, keys.schedule),
        Term("bound", _bound, keys.domain),
    )
    return Method("vfae", phases, keys.statistics, (Part("autoencoder", _autoencoder),))


def _autoencoder(architecture: Architecture, classes: int) -> Autoencoder:
    return Autoencoder()


@once
def _encoded(context: Context) -> list[Array]:
    """z1 and B, for the source's rows and then the target's."""
    source, target, inputs = context.source, context.target, context.inputs
    guesses = jax.nn.softmax(target.logits)
    return context.network.autoencoder(
        flatten(jnp.concatenate([inputs.source, inputs.target])),
        jnp.concatenate([source.features, target.features]),
        jnp.concatenate([jax.nn.one_hot(source.labels, guesses.shape[1]), guesses]),
        jnp.repeat(jnp.array([0.0, 1.0]), len(guesses)),
        context.key,
    )


def _cross_entropy(context: Context, smoothing: float) -> Array:
    logits = context.network.classify(jnp.split(_encoded(context)[0], 2)[0], context.mode)
    return classification_loss(logits, context.source.labels, smoothing, context.source.weights)


def _discrepancy(context: Context) -> Array:
    return gaussian_mmd(*jnp.split(_encoded(context)[0], 2))


def _bound(context: Context) -> Array:
    logits = context.target.logits
    from_equal_shares = jnp.log(logits.shape[1]) - entropy_loss(logits)
    return 2 * _encoded(context)[1].mean() + from_equal_shares
