"""Gradient reversal (Ganin and Lempitsky 2015) and its schedule."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


@jax.custom_vjp
def reverse_gradient(x: Array, coefficient: ArrayLike) -> Array:
    """Returns `x`, and multiplies the gradient that passes back by `-coefficient`.

    The coefficient is traced, so a schedule for it causes no recompilation.
    """
    return x


def _forward(x: Array, coefficient: ArrayLike) -> tuple[Array, ArrayLike]:
    return x, coefficient


def _backward(coefficient: ArrayLike, gradient: Array) -> tuple[Array, None]:
    return (-gradient * coefficient).astype(gradient.dtype), None


reverse_gradient.defvjp(_forward, _backward)


def reversal_schedule(progress: ArrayLike, sharpness: float = 10.0) -> Array:
    """`2 / (1 + exp(-sharpness * progress)) - 1`, which rises from 0 toward 1."""
    return jnp.tanh(sharpness * jnp.asarray(progress) / 2)
