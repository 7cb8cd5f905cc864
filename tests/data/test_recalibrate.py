"""Changes of unit and zero point."""

import numpy as np
from sklearn.datasets import make_blobs

from artn_jax.data.recalibrate import recalibrate
from artn_jax.data.scalers import Standardizer


def test_recalibration_undoes_units_and_leaves_class_shift_alone():
    x, y = make_blobs(3000, 6, centers=3, cluster_std=2, random_state=0)
    source, labels, numeric = x[:1500], y[:1500], np.ones(6, bool)
    arrays = Standardizer.fit(source, numeric)
    assert not recalibrate(source, labels, x[1500:][y[1500:] == 1], arrays, numeric)[1].any()
    drifted = x[1500:] * [1, 1.8, 1, 1, 1000, 1] + [0, 32, 0, 0, 0, 0]
    fixed, changed = recalibrate(source, labels, drifted, arrays, numeric)
    assert np.flatnonzero(changed).tolist() == [1, 4]
    gaps = fixed.apply(drifted) - arrays.apply(x[1500:])
    assert np.abs(gaps).mean() < 0.05
