"""ResNet-18, -34 and -50 (He et al. 2016) as stages: the stem, then one for each residual block.

As in torchvision and timm, a bottleneck block strides in its 3x3 convolution.
"""

import re

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from artn_jax.models import cpu_windows
from artn_jax.models.layers import BatchNorm, Conv, Mode

_BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}


class Stem(nn.Module):
    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        x = Conv(64, 7, stride=2, padding=3, name="conv1")(x, mode)
        x = nn.relu(BatchNorm(name="bn1")(x, mode))
        if mode.cpu_ops and mode.train:
            return cpu_windows.max_pool(x, 3, 2, 1)
        return nn.max_pool(x, (3, 3), (2, 2), [(1, 1), (1, 1)])


class Block(nn.Module):
    width: int
    stride: int
    bottleneck: bool
    last: bool  # The last block ends in the mean over positions.

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        layers = [(self.width, 3, self.stride), (self.width, 3, 1)]
        if self.bottleneck:
            layers = [(self.width, 1, 1), (self.width, 3, self.stride), (4 * self.width, 1, 1)]
        y = x
        for number, (width, size, stride) in enumerate(layers, start=1):
            y = Conv(width, size, stride, size // 2, name=f"conv{number}")(y, mode)
            y = BatchNorm(name=f"bn{number}")(y, mode)
            y = nn.relu(y) if number < len(layers) else y
        if x.shape[1:] != y.shape[1:]:
            x = Conv(y.shape[-1], 1, self.stride, name="downsample_0")(x, mode)
            x = BatchNorm(name="downsample_1")(x, mode)
        y = nn.relu(x + y)
        return y.astype(jnp.float32).mean((1, 2)) if self.last else y


def stages(depth: int) -> list[nn.Module]:
    result: list[nn.Module] = [Stem(name="stem")]
    for group, count in enumerate(_BLOCKS[depth]):
        for index in range(count):
            stride = 2 if group and not index else 1
            last = (group, index) == (3, count - 1)
            name = f"layer{group + 1}_{index}"
            result.append(Block(64 * 2**group, stride, depth >= 50, last, name=name))
    return result


def stages_through_conv3(depth: int) -> int:
    """How many stages make up conv1, conv2_x and conv3_x, which DART keeps fixed."""
    return 1 + sum(_BLOCKS[depth][:2])


def tensor_name(path: tuple[str, ...]) -> str:
    """The name, in timm and torchvision, of the variable at (stage, layer, leaf)."""
    leaves = {"kernel": "weight", "scale": "weight", "mean": "running_mean", "var": "running_var"}
    module = re.sub(r"_(\d)", r".\1", ".".join(path[:-1])).removeprefix("stem.")
    return f"{module}.{leaves.get(path[-1], path[-1])}"
