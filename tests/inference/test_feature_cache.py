"""A cache that cannot be used costs only time."""

import numpy as np
import pytest

from artn_jax.inference.feature_cache import FeatureCache

FEATURES = {str(key): np.full(384, key + 1, np.float32) for key in range(40)}


def stored_and_read():
    with FeatureCache("a") as cache:
        cache.put({key: FEATURES[key] for key in FEATURES.keys() - cache.get(FEATURES).keys()})
    with FeatureCache("a") as cache:
        return cache.get(FEATURES)


@pytest.mark.parametrize("damage", [lambda x: x[:10_000], lambda x: b"junk" * 500])
def test_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch, caplog, damage):
    monkeypatch.setenv("ARTN_CACHE_DIR", str(tmp_path))
    stored_and_read()
    path = tmp_path / "features" / "a.sqlite"
    path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_equal(stored_and_read(), FEATURES)
    assert str(path) in caplog.text and "rebuilt" in caplog.text


def test_a_damaged_value_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTN_CACHE_DIR", str(tmp_path))
    with FeatureCache("a") as cache:
        cache.put(FEATURES | {"3": np.ones(5, np.float32), "4": np.zeros(384, np.float32)})
    np.testing.assert_equal(stored_and_read(), FEATURES)


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ARTN_CACHE_DIR", str(tmp_path / "file"))
    assert stored_and_read() == {} and "without it" in caplog.text
