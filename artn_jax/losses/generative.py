"""Losses of the methods that make or rebuild inputs: VFAE and the image translators."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def gaussian_divergence(
    mean: Array,
    log_variance: Array,
    prior_mean: ArrayLike = 0.0,
    prior_log_variance: ArrayLike = 0.0,
) -> Array:
    """`KL(q || prior)` between Gaussians with independent axes, summed over the last axis."""
    log_ratio = log_variance - prior_log_variance
    gap = jnp.square(mean - prior_mean) / jnp.exp(prior_log_variance)
    return jnp.sum(jnp.exp(log_ratio) + gap - 1 - log_ratio, axis=-1) / 2


def critic_loss(real_scores: Array, made_scores: Array) -> Array:
    """A critic should score real images 1 and made ones 0 (least squares, Mao et al. 2017)."""
    return (jnp.square(real_scores - 1).mean() + jnp.square(made_scores).mean()) / 2


def realism_loss(made_scores: Array) -> Array:
    """A generator wants its images to score 1."""
    return jnp.square(made_scores - 1).mean()


def pixel_loss(made: Array, wanted: Array) -> Array:
    return jnp.abs(made - wanted).mean()
