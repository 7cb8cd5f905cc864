"""The choice among representations, on data whose right one is known."""

import numpy as np
import pytest

from artn_jax import DomainAdaptationClassifier
from artn_jax.data import representations

LABELS, TIME = np.arange(120) % 3, np.arange(64) / 64


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=(120, *shape))


def tones(seed):
    """The class is the pitch, and the phase is random."""
    waves = np.sin(2 * np.pi * (np.array([1, 3, 5])[LABELS, None] * TIME + noise(seed, 1)))
    return np.float32(waves + 0.1 * noise(seed, 64))


def pulses(seed):
    """The class is when a pulse comes."""
    bumps = np.exp(-(((TIME - np.array([0.3, 0.5, 0.7])[LABELS, None]) / 0.05) ** 2))
    return np.float32(bumps + 0.3 * noise(seed, 64))


def scattered(seed):
    """A faint peak, whose height is the class, on a baseline that varies far more."""
    peak = 0.01 * LABELS[:, None] * np.exp(-(((TIME - 0.5) / 0.1) ** 2))
    baseline = noise(seed, 2) @ np.stack([np.ones(64), TIME])
    return np.float32(peak + baseline + 0.001 * noise(seed + 1, 64))


def test_windows_keep_their_timing_only_where_it_matters():
    assert representations.backbone_for_windows(tones(0)[..., None], LABELS) == "spectra"
    assert representations.backbone_for_windows(pulses(0)[..., None], LABELS) == "samples"


def test_only_a_matrix_whose_spectra_do_better_holds_recordings():
    assert representations.rows_are_recordings(tones(0), LABELS)
    for x in (pulses(0), scattered(0), noise(0, 64)):
        assert not representations.rows_are_recordings(x, LABELS)


def test_discriminants_are_used_only_where_they_do_better():
    assert representations.better_discriminants(scattered(0), LABELS)
    for x in (pulses(0), noise(0, 64), np.zeros((120, 64))):
        assert representations.better_discriminants(x, LABELS) is None


@pytest.mark.slow
@pytest.mark.parametrize("make", [tones, scattered, lambda seed: pulses(seed)[..., None]])
def test_each_representation_adapts_saves_and_exports(make, tmp_path):
    DomainAdaptationClassifier(steps=200).fit(make(0), LABELS, make(5) + 0.2).save(tmp_path)
    model = DomainAdaptationClassifier.load(tmp_path)
    assert model.score(make(9) + 0.2, LABELS) > 0.9
    assert model.model_.export(tmp_path / "model.onnx", "onnx") < 1e-3
