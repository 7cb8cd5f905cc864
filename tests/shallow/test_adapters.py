import numpy as np
import pytest
from scipy import sparse

from artn_jax.shallow.moments import moments, whiten
from artn_jax.shallow.subspace import shared_subspace


def test_moments_leave_out_gaps_and_heed_weights():
    x = np.array([[0, np.nan, np.nan], [4, 2, np.nan], [np.nan, 2, np.nan]])
    mean, deviation = moments(x, np.array([3, 1, 5]))
    np.testing.assert_allclose(mean, [1, 2, 0])
    np.testing.assert_allclose(deviation, [3**0.5, 0, 0], atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_whitening_removes_the_weighted_covariance(seed):
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=(50, 4)) @ rng.normal(size=(4, 4)) + 7, rng.random(50)
    white = whiten(x, weights, shrinkage=0)
    np.testing.assert_allclose(np.cov(white.T, aweights=weights, ddof=0), np.eye(4), atol=1e-6)
    np.testing.assert_allclose(weights @ white, 0, atol=1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_wide_enough_subspace_keeps_inner_products(form):
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(3, 20))
    source, target = rng.normal(size=(15, 3)) @ basis, rng.normal(size=(10, 3)) @ basis
    ours, theirs = shared_subspace(form(source), form(target), 3)
    assert ours.shape == (15, 3)
    np.testing.assert_allclose(ours @ theirs.T, source @ target.T, atol=1e-8)
