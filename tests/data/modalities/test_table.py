"""What a table or a matrix is taken for, and how large sparse ones stay sparse."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from artn_jax.data import rows
from artn_jax.data.modalities import table
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.meaning.domains import label_domains
from artn_jax.data.scalers import Centring, Standardizer
from tests.data.readers.helpers import fitted

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(0.03, (60, 600))


def fit(x):
    labels = [str(row % 2) for row in range(x.shape[0])]
    return fitted(label_domains([opening.from_memory("X", x, labels)], opening.from_memory("T", x)))


@pytest.mark.parametrize(
    "x, kind",
    [
        (COUNTS, "counts"),
        (RNG.normal(size=(60, 300)), "embeddings"),
        (RNG.normal(size=(60, 300)) * np.logspace(0, 3, 300), "measurements"),
        (np.where(RNG.random((60, 300)) < 0.1, np.nan, RNG.random((60, 300))), "measurements"),
    ],
)
def test_a_wide_table_is_treated_alike_as_a_frame_and_as_an_array(x, kind):
    array, frame = fit(x), fit(pd.DataFrame(x, columns=[f"f{i:03}" for i in range(x.shape[1])]))
    assert array.vectors == frame.vectors == kind and array.keys == frame.keys
    np.testing.assert_array_equal(*(one.scaler.apply_to(one.source) for one in (array, frame)))


def test_many_valued_categories_are_not_word_counts():
    frame = pd.DataFrame({name: RNG.integers(180, size=1500) for name in "abcd"}).map("v{}".format)
    for x in (frame, OneHotEncoder().fit_transform(frame)):
        result = fit(x)
        assert result.source.shape[1] > 700
        assert result.vectors == "measurements" and not result.numeric.any()


@pytest.mark.parametrize("sign", [1, RNG.choice([-1, 1], 600)], ids=["counts", "hashed"])
def test_sparse_rows_give_what_dense_ones_do(monkeypatch, sign):
    dense = fit(COUNTS * sign)
    monkeypatch.setattr(table, "LARGEST_DENSE", 0)
    kept = fit(sparse.csr_matrix(COUNTS * sign))
    assert kept.vectors == dense.vectors and sparse.issparse(rows.as_matrix(kept.target))
    chosen = np.array([7, 3, 59])
    scaled = kept.scaler.apply_to(kept.source, chosen)
    assert isinstance(scaled, rows.SparseRows) and scaled.digest != kept.source.digest
    wanted = dense.scaler.apply(dense.source[chosen])
    np.testing.assert_allclose(scaled.take(np.arange(3)), wanted, atol=1e-5)


def test_scalers_work_in_blocks_and_around_gaps(monkeypatch):
    monkeypatch.setattr(rows, "_VALUES_AT_ONCE", 20)
    x = RNG.normal(5, 2, (50, 3)).astype(np.float32)
    x[4, 1] = np.nan
    scaler = Standardizer.fit(x, np.ones(3, bool))
    np.testing.assert_allclose(scaler.mean, np.nanmean(x, 0), rtol=1e-6)
    np.testing.assert_allclose(1 / scaler.gain, np.nanstd(x, 0), rtol=1e-6)
    np.testing.assert_array_equal(scaler.apply_to(x), scaler.apply(x))
    np.testing.assert_allclose(Centring.fit(x).centre, scaler.mean)


def test_whole_readings_on_one_scale_are_measurements():
    readings = np.random.default_rng(0).integers(-90, -30, (40, 300))
    assert fit(readings).vectors == "measurements"
    assert fit(readings / 7).vectors == "embeddings"
