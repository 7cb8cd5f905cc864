"""Augmentation on the device. Each example's result depends on its own key alone."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array


@dataclass(frozen=True)
class Augmentation:
    """The `augment.*` config keys. A strength of 0 turns that change off."""

    target: bool = False  # Whether the target is augmented too; self-training always does it.
    # Images, with values in [0, 1]:
    affine: float = 0.0  # Deviation of each entry of the sampling matrix.
    zoom: float = 0.0  # Largest log of the scale factor.
    shift: float = 0.0  # Largest move, as a share of the side.
    blur: float = 0.0  # Largest step toward, or away from, a 3x3 mean.
    gamma: float = 0.0  # How far the tone curve may bend toward dark or light.
    contrast: float = 0.0  # How far it may steepen toward black and white.
    colour: float = 0.0  # Deviation of each entry of the channel mixing matrix.
    blend: float = 0.0  # Chance of taking a colour image's difference from a random pattern.
    invert: float = 0.0  # Chance of swapping light and dark.
    texture: float = 0.0  # Largest deviation of smooth noise, relative to the image's.
    erase: float = 0.0  # Side of a blanked square, as a share of the image's side.
    # Signals, which `shift` also rolls around in time:
    gain: float = 0.0  # Largest log of the factor that each channel is multiplied by.
    # Vectors and signals:
    dropout: float = 0.0  # Chance of zeroing each value.
    noise: float = 0.0  # Deviation of Gaussian noise, relative to the vector's root mean square.


def augment(keys: Array, batch: Array, settings: Augmentation) -> Array:
    """Augments a batch with `[n]` keys. Its number of axes says what it holds.

    Images are `[n, height, width, channels]`, signals `[n, time, channels]`, vectors `[n, width]`.
    """
    one = {4: _augment_image, 3: _augment_signal}.get(batch.ndim, _augment_vector)
    return jax.vmap(lambda key, x: one(key, x, settings))(keys, batch)


def _augment_vector(key: Array, x: Array, settings: Augmentation) -> Array:
    drop_key, noise_key = jax.random.split(key)
    if settings.noise:
        x += settings.noise * jnp.sqrt(jnp.mean(x * x)) * jax.random.normal(noise_key, x.shape)
    if settings.dropout:
        keep = 1 - settings.dropout
        x = jnp.where(jax.random.bernoulli(drop_key, keep, x.shape), x / keep, 0)
    return x


def _augment_signal(key: Array, x: Array, settings: Augmentation) -> Array:
    time, channels = x.shape
    draws = jax.random.uniform(jax.random.fold_in(key, 2), (1 + channels,), minval=-1, maxval=1)
    if settings.shift:
        x = jnp.roll(x, jnp.round(settings.shift * time * draws[0]).astype(jnp.int32), axis=0)
    if settings.gain:
        x *= jnp.exp(settings.gain * draws[1:])
    return _augment_vector(key, x, settings)


_TEXTURE_SIDE = 9


def _augment_image(key: Array, x: Array, settings: Augmentation) -> Array:
    channels = x.shape[-1]
    # One draw serves every change, because each call of the generator is a loop on a CPU.
    draws = jax.random.uniform(key, (30 + _TEXTURE_SIDE**2 * channels,), minval=-1, maxval=1)
    matrix, move, mixing, place, tint, scalars, grid = jnp.split(draws, [4, 6, 15, 17, 20, 30])
    zoom, blur, gamma, contrast, invert, texture, erase, blend, depth, mix = scalars
    grid = grid.reshape(_TEXTURE_SIDE, _TEXTURE_SIDE, channels)
    pattern = jax.image.resize(grid, x.shape, "linear")
    unit = 3**0.5  # Gives a uniform draw a deviation of 1.
    if settings.affine or settings.zoom or settings.shift:
        matrix = jnp.eye(2) + settings.affine * unit * matrix.reshape(2, 2)
        x = _warp(x, matrix * jnp.exp(settings.zoom * zoom), settings.shift * move)
    if settings.blur:
        x = jnp.clip(x + settings.blur * blur * (_local_mean(x) - x), 0, 1)
    if settings.gamma or settings.contrast:
        # The curve spans the image's own range, or it would leave a faint image unchanged.
        x = (x - x.min()) / (x.max() - x.min() + 1e-6)
        x = x / (x + jnp.exp(settings.gamma * gamma) * (1 - x))
        x = jnp.clip((x - 0.5) * (1 + settings.contrast * jnp.maximum(contrast, 0)) + 0.5, 0, 1)
    if settings.blend and channels == 3:
        # Photographs vary more in brightness than in hue, and so does this backdrop.
        shade = (
            tint[0]
            + jnp.abs(depth) * (pattern[..., :1] + pattern / 3)
            + jnp.roll(tint, 1) * mix / 2
        )
        x = jnp.where(
            blend < 2 * settings.blend - 1, jnp.abs(x - jnp.clip(0.5 + shade / 2, 0, 1)), x
        )
    if settings.colour and channels == 3:
        x = x @ (jnp.eye(3) + settings.colour * unit * mixing.reshape(3, 3))
    if settings.invert:
        x = jnp.where(invert < 2 * settings.invert - 1, 1 - x, x)
    if settings.texture:
        x += settings.texture * jnp.abs(texture) * jnp.sqrt(x.var((0, 1)).mean()) * unit * pattern
    if settings.erase:
        rows, columns = (
            jnp.abs(jnp.linspace(-1, 1, side) - centre) < settings.erase
            for side, centre in zip(x.shape[:2], place, strict=True)
        )
        x = jnp.where((rows[:, None] & columns & (erase > 0))[..., None], x.mean((0, 1)), x)
    return x


def _warp(x: Array, matrix: Array, move: Array) -> Array:
    """Bilinear sampling about the centre, with the edge pixels continued outward."""
    height, width, channels = x.shape
    rows = jnp.arange(height)[:, None] - (height - 1) / 2
    columns = jnp.arange(width) - (width - 1) / 2
    places = []
    for axis, side in enumerate((height, width)):
        place = matrix[axis, 0] * rows + matrix[axis, 1] * columns + move[axis] * side
        place = jnp.clip(place + (side - 1) / 2, 0, side - 1)
        low = jnp.minimum(jnp.floor(place), side - 2)
        places.append((low.astype(jnp.int32), (place - low)[..., None]))
    (row, down), (column, right) = places
    pixels = x.reshape(-1, channels)
    a, b, c, d = (
        pixels.at[row * width + column + offset].get(mode="promise_in_bounds")
        for offset in (0, 1, width, width + 1)
    )
    return (a + (b - a) * right) * (1 - down) + (c + (d - c) * right) * down


def _local_mean(x: Array) -> Array:
    padded = jnp.pad(x, ((1, 1), (1, 1), (0, 0)), mode="edge")
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9
