"""Layers that all extractors share, and the mode that a forward pass runs in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models import cpu_ops, cpu_windows

# Running statistics live in one Flax collection for each domain.
SOURCE_STATS = "batch_stats"
TARGET_STATS = "target_stats"

Variables = dict[str, Any]  # Arrays in nested dictionaries, as Flax keeps them.


@dataclass(frozen=True)
class Mode:
    """How one forward pass runs. Nothing here changes the parameters' names or shapes."""

    train: bool = False
    statistics: str = SOURCE_STATS
    dtype: str = "float32"  # Of the computation; weights stay float32.
    cpu_ops: bool = False
    axis_name: str | None = None  # Set under pmap, where batch means need a collective.
    rounded: bool = False  # A transformer's dense layers round their factors to bfloat16.


class BatchNorm(nn.Module):
    """Batch norm with shared weights, whose running statistics are chosen by the mode."""

    momentum: float = 0.95

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        width = x.shape[-1]
        scale = self.param("scale", nn.initializers.ones, (width,))
        bias = self.param("bias", nn.initializers.zeros, (width,))
        running_mean = self.variable(mode.statistics, "mean", jnp.zeros, width)
        running_var = self.variable(mode.statistics, "var", jnp.ones, width)
        x = x.astype(jnp.float32)
        mean, var = running_mean.value, running_var.value
        if mode.train:
            mean, var = _moments(x, mean, mode)
            if not self.is_initializing():
                # A later pass of this step may read these, and must not train this batch.
                for running, seen in ((running_mean, mean), (running_var, var)):
                    seen = jax.lax.stop_gradient(seen)
                    running.value += (1 - self.momentum) * (seen - running.value)
        return ((x - mean) * (scale * jax.lax.rsqrt(var + 1e-5)) + bias).astype(mode.dtype)


def _moments(x: Array, guess: Array, mode: Mode) -> tuple[Array, Array]:
    """The batch's mean and variance. Neither sum needs the other, so one reduction serves both.

    The sums are taken about a guess of the mean, which keeps a small variance from rounding away.
    """
    axes, x = tuple(range(x.ndim - 1)), x - guess
    means = jnp.stack([x.mean(axes), jnp.square(x).mean(axes)])
    offset, square = jax.lax.pmean(means, mode.axis_name) if mode.axis_name else means
    return guess + offset, jnp.maximum(square - jnp.square(offset), 0)


class Conv(nn.Module):
    """A square convolution with no bias, since batch norm follows it."""

    width: int
    size: int
    stride: int = 1
    padding: int = 0
    pool: bool = False  # 2x2 max pooling afterwards, which the CPU forms do in one go.
    kernel_init: Callable[..., Array] = nn.initializers.lecun_normal()

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        shape = (self.size, self.size, x.shape[-1], self.width)
        kernel = self.param("kernel", self.kernel_init, shape).astype(mode.dtype)
        x = x.astype(mode.dtype)
        if mode.cpu_ops and self.stride == 1 and not self.padding:
            return (cpu_ops.convolve_and_pool if self.pool else cpu_ops.convolve)(x, kernel)
        # Only the stock gradient is slow, so prediction keeps the stock convolution.
        if mode.cpu_ops and mode.train and not self.pool:
            return cpu_windows.convolve(x, kernel, self.stride, self.padding)
        y = jax.lax.conv_general_dilated(
            x,
            kernel,
            (self.stride, self.stride),
            [(self.padding, self.padding)] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )
        return nn.max_pool(y, (2, 2), (2, 2)) if self.pool else y


def flatten(x: Array) -> Array:
    return x.reshape(x.shape[0], -1)
