"""Distances between a `[n, width]` source batch and a `[m, width]` target batch.

The kernel distances use the biased estimate, which is never negative and is zero for equal batches.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


def linear_mmd(source: Array, target: Array) -> Array:
    """`|mean(source) - mean(target)|^2`. DDC, Tzeng et al. 2014."""
    return jnp.sum(jnp.square(source.mean(0) - target.mean(0)))


def gaussian_mmd(source: Array, target: Array) -> Array:
    """Squared MMD under a sum of five Gaussian kernels. DAN, Long et al. 2015."""
    return joint_mmd([source], [target])


def joint_mmd(source_layers: Sequence[Array], target_layers: Sequence[Array]) -> Array:
    """Squared MMD under the product of one kernel for each layer. JAN, Long et al. 2017.

    The first layer has five Gaussian kernels and the later ones have one. Bandwidths are multiples
    of the mean squared distance between different examples.
    """
    n, m = len(source_layers[0]), len(target_layers[0])
    kernel = jnp.ones((n + m, n + m))
    for index, pair in enumerate(zip(source_layers, target_layers, strict=True)):
        kernel *= _gaussian_kernel(jnp.concatenate(pair), (1.0,) if index else BANDWIDTHS)
    signs = jnp.concatenate([jnp.full(n, 1 / n), jnp.full(m, -1 / m)])
    return signs @ kernel @ signs


def _gaussian_kernel(x: Array, bandwidths: Sequence[float]) -> Array:
    x = x - x.mean(0)  # Keeps the expansion below accurate far from the origin.
    lengths = jnp.sum(x * x, axis=1)
    distances = jnp.maximum(lengths[:, None] + lengths - 2 * x @ x.T, 0)
    scale = jax.lax.stop_gradient(distances.sum() / (len(x) * (len(x) - 1))) + 1e-8
    return jnp.sum(jnp.stack([jnp.exp(-distances / (scale * b)) for b in bandwidths]), axis=0)


def coral(source: Array, target: Array) -> Array:
    """`|cov(source) - cov(target)|_F^2 / (4 width^2)`. Deep CORAL, Sun and Saenko 2016."""

    def covariance(x: Array) -> Array:
        centred = x - x.mean(0)
        return centred.T @ centred / max(len(x) - 1, 1)

    return jnp.mean(jnp.square(covariance(source) - covariance(target))) / 4


def central_moment_discrepancy(source: Array, target: Array, moments: int = 5) -> Array:
    """The sum of distances between means and central moments. CMD, Zellinger et al. 2017.

    Values should lie in an interval of length 1.
    """
    gaps = [source.mean(0) - target.mean(0)]
    source, target = source - source.mean(0), target - target.mean(0)
    gaps += [(source**k).mean(0) - (target**k).mean(0) for k in range(2, moments + 1)]
    return jnp.sqrt(jnp.sum(jnp.square(jnp.stack(gaps)), axis=1) + 1e-12).sum()
