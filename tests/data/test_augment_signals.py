import jax
import numpy as np

from artn_jax.data.augment import Augmentation, augment

KEYS = jax.random.split(jax.random.key(0), 6)
WINDOWS = np.random.default_rng(0).normal(size=(6, 40, 2)).astype(np.float32)


def test_a_shift_rolls_all_channels_together_within_its_limit():
    moves = []
    for x, y in zip(WINDOWS, augment(KEYS, WINDOWS, Augmentation(shift=0.25)), strict=True):
        moves += [move for move in range(-10, 11) if np.array_equal(np.roll(x, move, 0), y)]
    assert len(moves) == 6 and len(set(moves)) > 2


def test_gain_scales_each_channel_by_its_own_factor():
    factors = np.log(augment(KEYS, WINDOWS, Augmentation(gain=0.3)) / WINDOWS)
    assert np.ptp(factors, axis=1).max() < 1e-5 and 0.15 < np.abs(factors).max() <= 0.3
    assert not np.allclose(factors[..., 0], factors[..., 1])
