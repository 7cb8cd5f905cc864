"""Finding, correcting and describing the columns that moved."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from artn_jax.adapt import shift
from artn_jax.adapt.rules import RULES
from artn_jax.data.scalers import Standardizer
from artn_jax.shallow.moments import moments
from tests.helpers import assert_close


@given(st.integers(0, 1000))
def test_matched_columns_get_the_wanted_moments_and_the_others_stay(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(rng.normal(size=4), rng.uniform(0.1, 9, 4), (50, 4))
    x[:, 2] = 7
    want = rng.normal(size=4), rng.uniform(0.1, 9, 4)
    moved = shift.match_moments(moments(x), want, np.arange(4) < 3, np.arange(4) != 1)(x)
    assert_close(moved.mean(0), np.r_[want[0][:3], x[:, 3].mean()], 1e-4)
    assert_close(moved.std(0), np.array([want[1][0], x[:, 1].std(), 0, x[:, 3].std()]), 1e-4)


def test_a_new_unit_is_undone_and_a_new_class_prior_is_left_alone():
    x, y = make_blobs(3000, 6, centers=3, cluster_std=2, random_state=0)
    source, labels, numeric = x[:1500], y[:1500], np.ones(6, bool)
    scaler = Standardizer.fit(source, numeric)
    one_class = x[1500:][y[1500:] == 1]
    assert not shift.target_scaler(source, labels, one_class, scaler, numeric, RULES)[1].moved.any()
    drifted = x[1500:] * [1, 1.8, 1, 1, 1000, 1] + [0, 32, 0, 0, 0, 0]
    fixed, found = shift.target_scaler(source, labels, drifted, scaler, numeric, RULES)
    assert np.flatnonzero(found.moved).tolist() == [1, 4]
    assert np.abs(fixed.apply(drifted) - scaler.apply(x[1500:])).mean() < 0.05
