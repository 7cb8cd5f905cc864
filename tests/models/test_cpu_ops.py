import flax.linen as nn
import jax
import numpy as np
import pytest

from artn_jax.models import cpu_windows
from artn_jax.models.layers import Conv, Mode
from tests.helpers import assert_close


@pytest.mark.parametrize(
    "shape, size, pool",
    [
        ((28, 28, 3), 5, True),  # Cells.
        ((13, 16, 1), 5, True),  # An odd side.
        ((12, 12, 8), 5, True),  # Fourier.
        ((9, 9, 8), 5, False),  # Fourier, with an odd side.
        ((7, 9, 8), 3, True),  # Patches.
        ((5, 5, 2), 1, False),
    ],
)
def test_equal_to_stock_layers_in_value_and_gradient(shape, size, pool):
    rng, layer = np.random.default_rng(0), Conv(4, size, pool=pool)
    x = rng.normal(size=(3, *shape)).astype(np.float32)
    x[0] = 0  # Every maximum ties.
    params = {"params": {"kernel": rng.normal(0, 0.2, (size, size, shape[-1], 4)).astype("f")}}

    def run(cpu_ops):
        y, backward = jax.vjp(lambda p, x: layer.apply(p, x, Mode(cpu_ops=cpu_ops)), params, x)
        return y, backward(np.random.default_rng(1).normal(size=y.shape).astype(np.float32))

    assert_close(*jax.jit(lambda: (run(True), run(False)))(), 2e-4)


def assert_same_function(ours, stock, *arguments):
    def run(function):
        y, backward = jax.vjp(function, *arguments)
        return y, backward(np.random.default_rng(1).normal(size=y.shape).astype(np.float32))

    assert_close(*jax.jit(lambda: (run(ours), run(stock)))(), 5e-4)


@pytest.mark.parametrize(
    "shape, size, stride",
    [
        ((16, 16, 4), 3, 1),  # Winograd.
        ((14, 17, 4), 3, 1),  # Winograd, with tiles that overhang.
        ((4, 4, 4), 3, 1),
        ((8, 7, 4), 3, 2),
        ((8, 7, 4), 1, 2),
        ((13, 16, 3), 7, 2),
    ],
)
def test_a_resnets_convolutions_equal_the_stock_ones(shape, size, stride):
    rng, layer = np.random.default_rng(0), Conv(5, size, stride, size // 2)
    params = {"params": {"kernel": rng.normal(0, 0.2, (size, size, shape[-1], 5)).astype("f")}}
    assert_same_function(
        lambda p, x: layer.apply(p, x, Mode(train=True, cpu_ops=True)),
        lambda p, x: layer.apply(p, x, Mode(train=True)),
        params,
        rng.normal(size=(3, *shape)).astype(np.float32),
    )


@pytest.mark.parametrize("shape", [(8, 8), (7, 10)])
def test_overlapping_pooling_equals_the_stock_one_even_in_ties(shape):
    x = np.random.default_rng(0).integers(-3, 0, (2, *shape, 3)).astype(np.float32)
    assert_same_function(
        lambda x: cpu_windows.max_pool(x, 3, 2, 1),
        lambda x: nn.max_pool(x, (3, 3), (2, 2), [(1, 1), (1, 1)]),
        x,
    )
