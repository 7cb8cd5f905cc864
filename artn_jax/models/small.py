"""Stages that train from scratch: the two digit networks and dense layers."""

import flax.linen as nn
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
