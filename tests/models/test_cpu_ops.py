import jax
import numpy as np
import pytest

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
