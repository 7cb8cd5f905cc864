import jax
import numpy as np
import pytest
from scipy import stats

from artn_jax.models import spectral
from artn_jax.models.layers import Mode

_FEATURES = jax.jit(lambda x: spectral.Spectra().apply({}, x, Mode()))


def features(x):
    """By name, for each window."""
    names = spectral.feature_names(*x.shape[1:])
    return dict(zip(names, np.asarray(_FEATURES(np.float32(x))).T, strict=True))


def bands(found, prefix="channel 0 band"):
    return np.stack([value for name, value in found.items() if name.startswith(prefix)], axis=1)


def tones(time, cycles):
    return np.sin(2 * np.pi * np.outer(cycles, np.arange(time)) / time)[:, :, None]


def test_the_moments_are_numpys_and_the_shares_add_up():
    x = np.random.default_rng(0).gamma(2, size=(4, 100, 2)) + [0, 500]
    found, last = features(x), x[:, :, 1]
    wanted = [last.mean(1), np.log(last.std(1)), last.min(1), last.max(1)]
    wanted += [stats.skew(last, axis=1), stats.skew(np.diff(last), axis=1)]
    for name, value in zip(spectral.MOMENTS, wanted, strict=True):
        np.testing.assert_allclose(found[f"channel 1 {name}"], value, rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(np.exp(bands(found)).sum(1), 1, atol=1e-4)


def test_a_tone_falls_in_its_band():
    # A window of 100 has bands that end at 2, 4, 8, 12, 18, 24, 32, 40 and 50 cycles.
    shares = np.exp(bands(features(tones(100, [6, 15, 28, 46]))))
    assert shares.argmax(1).tolist() == [2, 4, 6, 8] and shares.max(1).min() > 0.95


@pytest.mark.parametrize("unit", [1e-13, 1e-3, 1e15])
def test_only_the_level_features_change_with_the_unit(unit):
    x = np.random.default_rng(1).normal(size=(4, 100, 2))
    plain, scaled = features(x), features(unit * (x + 3))
    for name in plain:
        if "band" in name or "skewness" in name:
            np.testing.assert_allclose(scaled[name], plain[name], atol=2e-3)
    moved = scaled["channel 0 log deviation"] - plain["channel 0 log deviation"]
    np.testing.assert_allclose(moved, np.log(unit), atol=1e-3)


def test_flat_and_missing_channels_give_finite_features():
    x = np.random.default_rng(2).normal(size=(4, 100, 2))
    x[0, :, 0], x[1, :, 0], x[2, :, 0], x[3, ::7, 0] = 0, 9.81, np.nan, np.nan
    found = features(x)
    assert np.isfinite(list(found.values())).all()
    wanted = [0, 9.81, 0, np.nanmean(x[3, :, 0])]
    np.testing.assert_allclose(found["channel 0 mean"], wanted, atol=1e-5)
    np.testing.assert_array_equal(bands(found)[0], bands(found)[1])


def test_a_long_window_keeps_its_slow_and_its_fast_waves():
    found = features(tones(20_011, [3, 15, 2000, 8000]))
    assert len(found) <= 70
    slow, fast = bands(found, "channel 0 slow").argmax(1), bands(found).argmax(1)
    assert slow[0] < slow[1] and fast[1] < fast[2] < fast[3]
