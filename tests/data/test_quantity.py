import jax
import numpy as np
import pytest

from artn_jax.data.quantity import Quantity
from artn_jax.errors import ArtnError

NORMAL = np.random.default_rng(0).normal(size=1000)


@pytest.mark.parametrize(
    "values, has_knee",
    [
        (1e6 + NORMAL, False),
        (NORMAL, False),
        (np.exp(NORMAL), False),
        (np.maximum(NORMAL - 1, 0), False),
        (np.exp(3 * NORMAL), True),
        (np.sinh(4 * NORMAL), True),
    ],
)
def test_values_are_standardized_and_come_back(values, has_knee):
    quantity = Quantity.fit(values)
    z = quantity.encode(values)
    assert bool(quantity.knee) == has_knee and z.dtype == np.float32
    assert abs(z.mean()) < 0.15 and 0.95 < z.std() < 1.5
    tolerance = {"rtol": 1e-4, "atol": 1e-5}
    np.testing.assert_allclose(quantity.decode(z.astype(float)), values, **tolerance)
    np.testing.assert_allclose(jax.jit(quantity.decode)(z), values, **tolerance)


def test_a_few_wild_labels_neither_set_the_scale_nor_stay_wild():
    values = np.append(50 + NORMAL, [5e9, -999, np.nan])
    quantity = Quantity.fit(values)
    assert (quantity.mean, quantity.deviation, quantity.knee) == pytest.approx((50, 1, 0), abs=0.1)
    np.testing.assert_array_equal(quantity.encode(values[-3:]), [30, -30, np.nan])


def test_a_rare_second_value_is_a_scale_and_one_value_is_none():
    assert Quantity.fit([0] * 99 + [1]).deviation == pytest.approx(0.0995, abs=1e-3)
    with pytest.raises(ArtnError, match="only one value"):
        Quantity.fit([2.5, 2.5, np.nan])


def test_a_wild_answer_stays_finite():
    assert np.isfinite(Quantity(0.0, 3.0, 1.0).decode(np.float32([1e4, -1e4]))).all()
