"""The generator and discriminator blocks that all image translators share.

The layer next to the pixels belongs to one domain, and the rest can serve both. No layer mixes the
examples of a batch, so real and made images never meet inside a block.
"""

import math
import os

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models.layers import Conv, Mode, flatten

_WIDTH = int(os.environ.get("WIDTH", 16))  # Channels next to the pixels. A code has twice as many.

_ZOOM_RATE = 3.0
_GAIN = float(os.environ.get("GAIN", 1))


class Encoder(nn.Module):
    """From images to codes, which are grids with a quarter of their side."""

    @nn.compact
    def __call__(self, x: Array, domain: str, mode: Mode) -> Array:
        height, width = x.shape[1:3]
        x = jnp.pad(x, ((0, 0), (0, -height % 4), (0, -width % 4), (0, 0)))
        return _halved(_halved(x, _WIDTH, mode, domain), 2 * _WIDTH, mode, "shared")


class Zoom(nn.Module):
    """Enlarges or shrinks images by a learned factor, which convolutions are slow to learn."""

    @nn.compact
    def __call__(self, x: Array) -> Array:
        step = jnp.exp(_ZOOM_RATE * self.param("log_step", nn.initializers.constant(1e-3), ()))

        def resampling(side: int) -> Array:
            places = jnp.arange(side) - (side - 1) / 2
            wanted = jnp.clip(step * places, places[0], places[-1])
            return nn.relu(1 - jnp.abs(wanted[:, None] - places))

        return jnp.einsum("ai,nijc,bj->nabc", resampling(x.shape[1]), x, resampling(x.shape[2]))


class Critic(nn.Module):
    """Scores how real images look."""

    @nn.compact
    def __call__(self, x: Array, domain: str, mode: Mode) -> Array:
        x = flatten(Encoder(name="encoder")(x, domain, mode))
        return nn.Dense(1, name="output")(_activated(nn.Dense(64, name="hidden")(x)))


class Decoder(nn.Module):
    """From codes or vectors to images with the shape and the range of values of the batch `like`."""

    @nn.compact
    def __call__(
        self, code: Array, like: Array, domain: str, mode: Mode, start: Array | None = None
    ) -> Array:
        """`start` is what it adds its drawing to, before the sigmoid: by default, the mean shade."""
        if start is None:
            shade = (like.mean() - like.min()) / (jnp.ptp(like) + 1e-6)
            start = jax.scipy.special.logit((shade + 0.05) / 1.1)
        height, width, channels = like.shape[1:]
        if code.ndim == 2:
            grid = (-(-height // 4), -(-width // 4), 2 * _WIDTH)
            code = _activated(nn.Dense(128, name="hidden")(code))
            code = nn.Dense(math.prod(grid), name="grid")(code).reshape(-1, *grid)
        # A bias for each place lets the same strokes be drawn differently toward the edge.
        x = Conv(2 * _WIDTH, 3, padding=1, name="mix")(code, mode)
        x += self.param("places", nn.initializers.zeros, x.shape[1:])
        x = _activated(jax.nn.standardize(x, axis=(1, 2, 3)))
        x = _activated(_doubled(x, _WIDTH, mode, "shared"))
        x = start + _GAIN * _doubled(x, channels, mode, domain)[:, :height, :width]
        x = 1.1 * nn.sigmoid(x) - 0.05  # A little past both ends, so that they can be reached.
        return like.min() + jnp.ptp(like) * Zoom(name=f"{domain}_zoom")(x)


class Translator(nn.Module):
    """From images of one domain to images `like` those of the other. At first it changes little."""

    @nn.compact
    def __call__(self, x: Array, like: Array, mode: Mode, key: Array | None = None) -> Array:
        code = Encoder(name="encoder")(x, "pixels", mode)
        if key is not None:
            code = jnp.concatenate([code, jax.random.normal(key, (*code.shape[:3], 1))], axis=-1)
        start = 6 * (x - x.min()) / (jnp.ptp(x) + 1e-6) - 3
        return Decoder(name="decoder")(code, like, "pixels", mode, start)


def _activated(x: Array) -> Array:
    return nn.leaky_relu(x, 0.2)


def _halved(x: Array, channels: int, mode: Mode, name: str) -> Array:
    x = Conv(channels, 4, stride=2, padding=1, name=name)(x, mode)
    return _activated(_Bias(name=f"{name}_bias")(x))


def _doubled(x: Array, channels: int, mode: Mode, name: str) -> Array:
    """Each place gives the four pixels of its square, which is the fast form on a CPU."""
    n, height, width, _ = x.shape
    x = _Bias(name=f"{name}_bias")(Conv(4 * channels, 3, padding=1, name=name)(x, mode))
    x = x.reshape(n, height, width, 2, 2, channels).transpose(0, 1, 3, 2, 4, 5)
    return x.reshape(n, 2 * height, 2 * width, channels)


class _Bias(nn.Module):
    @nn.compact
    def __call__(self, x: Array) -> Array:
        return x + self.param("bias", nn.initializers.zeros, x.shape[-1:])
