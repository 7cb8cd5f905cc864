"""Convolution and pooling in forms that XLA runs fast on a CPU.

Each equals the stock operation in value and gradient and takes the same parameters. Arrays are
`[n, height, width, channels]` and kernels `[k, k, in, out]`.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

# The dense transforms grow with the fourth power of the side, and stop paying beyond this.
_LARGEST_FOURIER_SIDE = 16
_CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))


def convolve(x: Array, kernel: Array) -> Array:
    """A convolution with stride 1 and no padding."""
    side, k, channels = x.shape[1], kernel.shape[0], x.shape[3]
    if k >= 5 and channels >= 8 and side == x.shape[2] <= _LARGEST_FOURIER_SIDE:
        return _convolve_fourier(x, kernel)
    return _convolve_patches(x, kernel)


def convolve_and_pool(x: Array, kernel: Array) -> Array:
    """`convolve`, then 2x2 max pooling, which drops an odd last row or column."""
    k = kernel.shape[0]
    height, width = ((side - k + 1) // 2 * 2 for side in x.shape[1:3])
    x = x[:, : height + k - 1, : width + k - 1]
    if x.shape[3] < 8 and k % 2:
        return _convolve_and_pool_cells(x, kernel)
    y = convolve(x, kernel)
    return _max_of_cells(y.reshape(len(y), height // 2, 2, width // 2, 2, -1))


@jax.custom_vjp
def product(a: Array, b: Array) -> Array:
    """`a @ b`. XLA's fast kernels take no transposed `a`, so the gradient makes a copy of it."""
    return a @ b


def _product_backward(operands: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    a, b = operands
    return gradient @ b.mT, jax.lax.optimization_barrier(a.mT) @ gradient


product.defvjp(lambda a, b: (a @ b, (a, b)), _product_backward)


def _convolve_and_pool_cells(x: Array, kernel: Array) -> Array:
    """For images, whose few channels make patches slow to copy: treats 2x2 pixels as one.

    A cell's four outputs then come from one patch and four shifted copies of the kernel.
    """

    def cells(a: Array) -> Array:
        n, height, width, channels = a.shape
        a = a.reshape(n, height // 2, 2, width // 2, 2, channels).transpose(0, 1, 3, 2, 4, 5)
        return a.reshape(n, height // 2, width // 2, 4 * channels)

    shifted = [jnp.pad(kernel, ((i, 1 - i), (j, 1 - j), (0, 0), (0, 0))) for i, j in _CORNERS]
    kernels = cells(jnp.concatenate(shifted, axis=-1).transpose(3, 0, 1, 2)).transpose(1, 2, 3, 0)
    # Without the barrier, XLA recomputes the image for each of its places in a patch.
    y = _convolve_patches(jax.lax.optimization_barrier(cells(x)), kernels)
    return _max_of_quarters(y.reshape(-1, y.shape[-1])).reshape(*y.shape[:3], -1)


def _convolve_patches(x: Array, kernel: Array) -> Array:
    k = kernel.shape[0]
    n, height, width = len(x), x.shape[1] - k + 1, x.shape[2] - k + 1
    patches = jnp.concatenate(
        [x[:, i : i + height, j : j + width] for i in range(k) for j in range(k)], axis=-1
    )
    size = patches.shape[-1]
    return (patches.reshape(-1, size) @ kernel.reshape(size, -1)).reshape(n, height, width, -1)


def _convolve_fourier(x: Array, kernel: Array) -> Array:
    n, side, _, channels = x.shape
    k, out = kernel.shape[0], kernel.shape[3]
    to_image, to_kernel, back = (jnp.asarray(m, x.dtype) for m in _fourier_bases(side, k))
    images = product(to_image, x.transpose(1, 2, 0, 3).reshape(side * side, -1))
    kernels = product(to_kernel, kernel.reshape(k * k, -1))
    products = product(images.reshape(-1, n, channels), kernels.reshape(-1, channels, out))
    y = product(back, products.reshape(len(products), -1))
    return y.reshape(side - k + 1, side - k + 1, n, out).transpose(2, 0, 1, 3)


@functools.cache
def _fourier_bases(side: int, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Real matrices `A, B, C` such that `C @ ((A @ image) * (B @ kernel))` is the convolution.

    Of two conjugate frequencies only one is kept, and its complex product takes three real ones.
    """

    def wave(u: int, v: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        phase = 2 * np.pi / side * np.add.outer(u * np.arange(size), v * np.arange(size)).ravel()
        return np.cos(phase), np.sin(phase)

    rows = []
    for u, v in np.ndindex(side, side):
        (xc, xs), (kc, ks), (yc, ys) = (wave(u, v, size) for size in (side, k, side - k + 1))
        conjugate = (-u % side, -v % side)
        if (u, v) == conjugate:
            rows.append((xc, kc, yc))
        elif (u, v) < conjugate:
            rows.append((xc + xs, kc, 2 * (yc + ys)))
            rows.append((xc, -ks - kc, 2 * ys))
            rows.append((xs, kc - ks, -2 * yc))
    to_image, to_kernel, back = map(np.stack, zip(*rows, strict=True))
    return to_image, to_kernel, back.T / side**2


def _first_maximum(candidates: list[Array]) -> tuple[Array, Array]:
    """The largest of four arrays, and which it was. Ties go to the first, as in stock pooling."""
    a, b, c, d = candidates
    top = jnp.maximum(jnp.maximum(a, b), jnp.maximum(c, d))
    winner = jnp.where(a == top, 0, jnp.where(b == top, 1, jnp.where(c == top, 2, 3)))
    return top, winner.astype(jnp.int8)


@jax.custom_vjp
def _max_of_cells(cells: Array) -> Array:
    """The maximum over axes 2 and 4, which have two entries each."""
    return _cells_forward(cells)[0]


def _cells_forward(cells: Array) -> tuple[Array, Array]:
    return _first_maximum([cells[:, :, i, :, j] for i, j in _CORNERS])


def _cells_backward(winner: Array, gradient: Array) -> tuple[Array]:
    places = jnp.arange(4, dtype=jnp.int8).reshape(2, 1, 2, 1)
    return (jnp.where(winner[:, :, None, :, None] == places, gradient[:, :, None, :, None], 0),)


@jax.custom_vjp
def _max_of_quarters(rows: Array) -> Array:
    """The maximum over the four quarters of each row. Staying in two axes keeps it vectorized."""
    return _quarters_forward(rows)[0]


def _quarters_forward(rows: Array) -> tuple[Array, Array]:
    width = rows.shape[1] // 4
    return _first_maximum([rows[:, i * width : (i + 1) * width] for i in range(4)])


def _quarters_backward(winner: Array, gradient: Array) -> tuple[Array]:
    return (jnp.concatenate([jnp.where(winner == i, gradient, 0) for i in range(4)], axis=1),)


_max_of_cells.defvjp(_cells_forward, _cells_backward)
_max_of_quarters.defvjp(_quarters_forward, _quarters_backward)
