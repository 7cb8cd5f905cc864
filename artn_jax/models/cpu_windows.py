"""A ResNet's padded and strided operations, in forms whose gradients XLA runs fast on a CPU.

Each equals the stock operation in value and gradient. Shapes are as in `cpu_ops`.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from artn_jax.models.cpu_ops import product

# Winograd's F(4, 3) along one axis (Lavin and Gray 2016): six products give four outputs.
_TO_IMAGE = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_TO_KERNEL = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_BACK = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
# With fewer positions in a batch, transforming the kernel costs more than it saves.
_FEWEST_WINOGRAD_POSITIONS = 512


def convolve(x: Array, kernel: Array, stride: int, padding: int) -> Array:
    """A convolution with zeros around the image."""
    size, is_large = kernel.shape[0], np.prod(x.shape[:3]) >= _FEWEST_WINOGRAD_POSITIONS
    # The transforms lose two digits, which bfloat16 cannot spare.
    if (size, stride, padding) == (3, 1, 1) and is_large and x.dtype == jnp.float32:
        return _convolve_winograd(x, kernel)
    height, width = _output_sides(x, size, stride, padding)
    patches = jnp.concatenate(_taps(x, size, stride, padding, height, width), axis=-1)
    values = patches.shape[-1]
    y = patches.reshape(-1, values) @ kernel.reshape(values, -1)
    return y.reshape(len(x), height, width, -1)


def max_pool(x: Array, size: int, stride: int, padding: int) -> Array:
    """Ties go to the first, as in stock pooling."""
    height, width = _output_sides(x, size, stride, padding)
    top, *others = _taps(x, size, stride, padding, height, width, fill=-np.inf)
    for tap in others:
        top = jnp.where(tap > top, tap, top)
    return top


def _convolve_winograd(x: Array, kernel: Array) -> Array:
    """Each 4x4 tile of the output takes 36 products for a pair of channels, in place of 144."""
    n, height, width, channels = x.shape
    rows, columns = -(-height // 4), -(-width // 4)
    to_image, to_kernel, back = (
        jnp.asarray(np.kron(m, m), x.dtype) for m in (_TO_IMAGE, _TO_KERNEL, _BACK)
    )
    tiles = jnp.stack(_taps(x, 6, 4, 1, rows, columns))
    images = product(to_image, tiles.reshape(36, -1)).reshape(36, -1, channels)
    kernels = product(to_kernel, kernel.reshape(9, -1)).reshape(36, channels, -1)
    y = product(back, product(images, kernels).reshape(36, -1))
    y = y.reshape(4, 4, n, rows, columns, -1).transpose(2, 3, 0, 4, 1, 5)
    return y.reshape(n, 4 * rows, 4 * columns, -1)[:, :height, :width]


def _output_sides(x: Array, size: int, stride: int, padding: int) -> list[int]:
    return [(side + 2 * padding - size) // stride + 1 for side in x.shape[1:3]]


def _taps(
    x: Array, size: int, stride: int, padding: int, rows: int, columns: int, fill: float = 0
) -> list[Array]:
    """For each place in a window, its value in all windows, as `[n, rows, columns, channels]`.

    The image is cut into cells of the stride's size, because a strided slice has a slow gradient.
    """
    cells = [count + (size - 1) // stride for count in (rows, columns)]
    after = [
        count * stride - side - padding for count, side in zip(cells, x.shape[1:3], strict=True)
    ]
    pads = [(0, 0, 0), (padding, after[0], 0), (padding, after[1], 0), (0, 0, 0)]
    x = jax.lax.pad(x, jnp.asarray(fill, x.dtype), pads)
    x = x.reshape(len(x), cells[0], stride, cells[1], stride, -1)
    # A plane holds one position of every cell, so each tap is a plain slice of one plane.
    x = x.transpose(2, 4, 0, 1, 3, 5).reshape(stride * stride, len(x), *cells, -1)
    planes = jnp.unstack(jax.lax.optimization_barrier(x))
    places = [divmod(index, stride) for index in range(size)]
    return [
        planes[a * stride + b][:, i : i + rows, j : j + columns]
        for i, a in places
        for j, b in places
    ]
