"""Distances between a `[n, width]` source batch and a `[m, width]` target batch.

The kernel distances use the biased estimate, which is never negative and is zero for equal batches.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.losses.shapes import check_shapes

BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


def linear_mmd(source: Array, target: Array) -> Array:
    """`|mean(source) - mean(target)|^2`. DDC, Tzeng et al. 2014.

    Args:
        source: `[n, width]` features.
        target: `[m, width]` features.

    Example:
        >>> float(linear_mmd(jnp.zeros((2, 3)), jnp.ones((5, 3))))
        3.0
    """
    _check(source, target)
    return jnp.sum(jnp.square(source.mean(0) - target.mean(0)))


def gaussian_mmd(source: Array, target: Array) -> Array:
    """Squared MMD under a sum of five Gaussian kernels. DAN, Long et al. 2015.

    It is `mean k(s, s') + mean k(t, t') - 2 mean k(s, t)`, over all pairs of rows.

    Args:
        source: `[n, width]` features.
        target: `[m, width]` features.
    """
    return joint_mmd([source], [target])


def joint_mmd(source_layers: Sequence[Array], target_layers: Sequence[Array]) -> Array:
    """Squared MMD under the product of one kernel for each layer. JAN, Long et al. 2017.

    The first layer has five Gaussian kernels and the later ones have one. Bandwidths are multiples
    of the mean squared distance between different examples.

    Args:
        source_layers: One `[n, width]` array for each layer.
        target_layers: One `[m, width]` array for each layer.
    """
    if len(source_layers) != len(target_layers) or not len(source_layers):
        raise ArtnError("source_layers and target_layers must hold the same layers, one or more.")
    for source, target in zip(source_layers, target_layers, strict=True):
        _check(source, target)
        check_shapes(first_source=(source_layers[0], "n width"), source=(source, "n own_width"))
        check_shapes(first_target=(target_layers[0], "m width"), target=(target, "m own_width"))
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
    """`|cov(source) - cov(target)|_F^2 / (4 width^2)`. Deep CORAL, Sun and Saenko 2016.

    Args:
        source: `[n, width]` features.
        target: `[m, width]` features.
    """
    _check(source, target)

    def covariance(x: Array) -> Array:
        centred = x - x.mean(0)
        return centred.T @ centred / max(len(x) - 1, 1)

    return jnp.mean(jnp.square(covariance(source) - covariance(target))) / 4


def central_moment_discrepancy(source: Array, target: Array, moments: int = 5) -> Array:
    """The sum of distances between means and central moments. CMD, Zellinger et al. 2017.

    Args:
        source: `[n, width]` features. Their values should lie in an interval of length 1.
        target: `[m, width]` features.
        moments: The highest order that is compared.
    """
    _check(source, target)
    gaps = [source.mean(0) - target.mean(0)]
    source, target = source - source.mean(0), target - target.mean(0)
    gaps += [(source**k).mean(0) - (target**k).mean(0) for k in range(2, moments + 1)]
    return jnp.sqrt(jnp.sum(jnp.square(jnp.stack(gaps)), axis=1) + 1e-12).sum()


def _check(source: Array, target: Array) -> None:
    check_shapes(source=(source, "n width"), target=(target, "m width"))
