"""Spectral and moment features of `[n, time, channels]` windows. Nothing here is learned."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from artn_jax.models.layers import Mode, flatten

# The Fourier transform is a matrix product, which every export format has. Its matrix grows with
# the square of the length, so a longer window is cut into segments.
LONGEST_SEGMENT = 1024
MOMENTS = ("mean", "log deviation", "least", "greatest", "skewness", "skewness of changes")
_TAPER = 0.125  # The share of a segment that fades in, and that fades out.
_QUIETEST_BAND = 1e-8  # As a share of the power. Below it lies mostly rounding error.
_TINY = 1e-20  # Stands in for the spread of a channel that does not vary.
_HUGE = 3e38


class Spectra(nn.Module):
    """For each channel: the `MOMENTS`, then the log of each frequency band's share of the power.

    Shares do not change with a sensor's gain, so a new gain moves only the first four moments.
    """

    def __call__(self, x: Array, mode: Mode) -> Array:
        x = x.astype(jnp.float32).transpose(0, 2, 1)
        known = x == x
        least = jnp.where(known, x, _HUGE).min(-1, keepdims=True)
        greatest = jnp.where(known, x, -_HUGE).max(-1, keepdims=True)
        count = known.astype(jnp.float32).sum(-1, keepdims=True)
        least, greatest = (jnp.where(count > 0, value, 0) for value in (least, greatest))

        # From 0 to 1, so that no unit is too small or large to be cubed in float32.
        span = jnp.maximum(greatest - least, _TINY)
        wave = jnp.where(known, (x - least) / span, 0)
        centre = wave.sum(-1, keepdims=True) / jnp.maximum(count, 1)
        wave = jnp.where(known, wave - centre, 0)  # A missing sample takes the mean.
        variance = (wave * wave).sum(-1, keepdims=True) / jnp.maximum(count, 1)
        deviation = jnp.maximum(span * jnp.sqrt(variance), _TINY)
        changes = _part(wave, 1, None) - _part(wave, 0, -1)
        moments = [least + span * centre, jnp.log(deviation), least, greatest]
        moments += [_skewness(wave), _skewness(changes)]
        return flatten(jnp.concatenate([*moments, *_spectra(wave)], axis=-1))


def stages() -> list[nn.Module]:
    return [Spectra(name="spectra")]


def feature_names(time: int, channels: int) -> list[str]:
    """What each of the stage's outputs measures, in order."""
    segments, length = _segments(time)
    numbers = range(1, len(_band_edges(length)))
    names = [*MOMENTS, *(f"band {number}" for number in numbers)]
    if segments > 1:
        names += [f"slow band {number}" for number in numbers]
    return [f"channel {channel} {name}" for channel in range(channels) for name in names]


def _part(x: Array, start: int, stop: int | None) -> Array:
    return jax.lax.slice_in_dim(x, start, stop, axis=-1)


def _skewness(x: Array) -> Array:
    x = x - x.mean(-1, keepdims=True)
    variance = (x * x).mean(-1, keepdims=True) + 1e-10
    return (x * x * x).mean(-1, keepdims=True) / (variance * jnp.sqrt(variance))


def _segments(time: int) -> tuple[int, int]:
    """How many segments a window is cut into, and their length."""
    count = math.ceil(time / LONGEST_SEGMENT)
    return count, time // count


def _spectra(wave: Array) -> list[Array]:
    segments, length = _segments(wave.shape[-1])
    wave = _part(wave, 0, segments * length)
    spectra = [_log_band_shares(wave.reshape(*wave.shape[:2], segments, length))]
    if segments > 1:
        # Waves slower than one segment show in the whole window, once it is averaged down.
        slow = wave.reshape(*wave.shape[:2], 1, length, segments).mean(-1)
        spectra.append(_log_band_shares(slow))
    return spectra


def _log_band_shares(segments: Array) -> Array:
    """From `[n, channels, segments, length]` to `[n, channels, bands]`."""
    fourier, into_bands = _matrices(segments.shape[-1])
    parts = (segments - segments.mean(-1, keepdims=True)) @ fourier
    power = (parts * parts).mean(2) @ into_bands
    return jnp.log(power / (power.sum(-1, keepdims=True) + 1e-10) + _QUIETEST_BAND)


def _band_edges(length: int) -> np.ndarray:
    """About `sqrt(length)` bands, each wider than the last: low frequencies need finer steps."""
    count = round(length**0.5)
    squares = np.arange(count + 1) ** 2  # Whole numbers, so that every machine rounds alike.
    return np.unique(np.rint(squares * (length // 2) / count**2).astype(int))


def _matrices(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Samples to tapered cosine and sine parts, and the squares of those parts to bands."""
    place = (np.arange(length) + 0.5) / length
    taper = np.sin(np.pi / 2 * np.minimum(np.minimum(place, 1 - place) / _TAPER, 1)) ** 2
    cycles = np.arange(1, length // 2 + 1)
    phase = 2 * np.pi * np.outer(place, cycles)
    fourier = taper[:, None] * np.hstack([np.cos(phase), np.sin(phase)])
    edges = _band_edges(length)
    member = (cycles[:, None] > edges[:-1]) & (cycles[:, None] <= edges[1:])
    return fourier.astype(np.float32), np.vstack([member, member]).astype(np.float32)
