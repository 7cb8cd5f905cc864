"""Stages that train from scratch: three for digits, one for signals, and dense layers."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models.layers import BatchNorm, Conv, Mode, flatten


class ConvStage(nn.Module):
    """Convolution, max pool, batch norm, ReLU. Pooling first leaves a quarter to normalize."""

    width: int
    size: int
    pool: bool = True

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        x = Conv(self.width, self.size, pool=self.pool, name="conv")(x, mode)
        return nn.relu(BatchNorm(name="norm")(x, mode))


class SignalStage(nn.Module):
    """A strided convolution along the time of `[n, time, channels]`, batch norm, ReLU.

    The kernel spans three strides. It is one matrix product, which is the fast form on a CPU.
    """

    width: int
    last: bool = False  # The last stage ends in the mean over time.

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        n, time, channels = x.shape
        stride = 4 if time > 128 else 2  # Long windows shrink faster, to keep a step cheap.
        steps = -(-time // stride)
        x = jnp.pad(x, ((0, 0), (stride, (steps + 1) * stride - time), (0, 0)))
        x = x.reshape(n, steps + 2, stride * channels)
        taps = [jax.lax.slice_in_dim(x, start, start + steps, axis=1) for start in range(3)]
        convolve = nn.Dense(self.width, use_bias=False, dtype=mode.dtype, name="conv")
        x = nn.relu(BatchNorm(name="norm")(convolve(jnp.concatenate(taps, axis=-1)), mode))
        return x.astype(jnp.float32).mean(1) if self.last else x


class DenseStage(nn.Module):
    """Dense, batch norm, ReLU."""

    width: int

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        x = nn.Dense(self.width, use_bias=False, dtype=mode.dtype, name="dense")(flatten(x))
        return nn.relu(BatchNorm(name="norm")(x, mode))


def lenet() -> list[nn.Module]:
    """Two convolutions, sized for 28 pixels."""
    return [ConvStage(32, 5, name="conv_0"), ConvStage(48, 5, name="conv_1")]


def conv3() -> list[nn.Module]:
    """Three convolutions, sized for 32 pixels."""
    return [
        ConvStage(32, 5, name="conv_0"),
        ConvStage(64, 5, name="conv_1"),
        ConvStage(128, 3, pool=False, name="conv_2"),
    ]


def conv4() -> list[nn.Module]:
    """Four convolutions, sized for 28 pixels."""
    return [
        ConvStage(32, 5, name="conv_0"),
        ConvStage(48, 3, pool=False, name="conv_1"),
        ConvStage(64, 3, name="conv_2"),
        ConvStage(128, 3, pool=False, name="conv_3"),
    ]


def conv1d() -> list[nn.Module]:
    """Four convolutions along time, for windows of any length."""
    return [
        SignalStage(32, name="conv_0"),
        SignalStage(32, name="conv_1"),
        SignalStage(64, name="conv_2"),
        SignalStage(64, last=True, name="conv_3"),
    ]
