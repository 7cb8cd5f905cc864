"""A cache that cannot be used costs only time."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from artn_jax.inference import embedder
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


def test_a_long_job_says_once_how_long_it_will_take(monkeypatch, caplog):
    clock = itertools.count(1)
    monkeypatch.setattr(embedder, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    batches = [(np.array([row]), None) for row in range(300)]
    with caplog.at_level("INFO", "artn_jax"):
        assert list(embedder._with_forecast(iter(batches), np.ones(300))) == batches
    [message] = caplog.messages
    assert "300 examples will take about 5 minute(s)" in message
