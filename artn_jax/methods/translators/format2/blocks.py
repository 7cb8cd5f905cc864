"""The generator and discriminator blocks that these translators share.

A block can serve both domains. Each domain then has its own scales and biases next to the pixels.
These start alike, so that from the first step a code means the same in both domains.
"""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models import translation
from artn_jax.models.layers import Conv, Mode, flatten

_WIDTH = 16  # Channels next to the pixels. A code has twice as many.

_MARGIN = 0.2


class Zoom(translation.Zoom):
    rate: float = 3.0


class Encoder(nn.Module):
    """From images to codes, which are grids with a quarter of their side."""

    @nn.compact
    def __call__(self, x: Array, domain: str, mode: Mode) -> Array:
        height, width = x.shape[1:3]
        x = jnp.pad(x, ((0, 0), (0, -height % 4), (0, -width % 4), (0, 0)))
        x = Conv(_WIDTH, 4, stride=2, padding=1, name="first")(x, mode)
        x = _activated(_ScaleAndBias(name=domain)(x))
        x = Conv(2 * _WIDTH, 4, stride=2, padding=1, name="second")(x, mode)
        return _activated(_ScaleAndBias(name="shared")(x))


class Critic(nn.Module):
    """Scores how real images look."""

    @nn.compact
    def __call__(self, x: Array, domain: str, mode: Mode) -> Array:
        x = flatten(Encoder(name="encoder")(x, domain, mode))
        # It sees how much the batch varies, or a generator could draw one image over and over.
        variety = nn.Dense(64, use_bias=False, name="variety")(jnp.sqrt(x.var(0) + 1e-4))
        return nn.Dense(1, name="output")(_activated(nn.Dense(64, name="hidden")(x) + variety))


class Decoder(nn.Module):
    """From codes or vectors to images with the shape and the range of the batch `like`."""

    @nn.compact
    def __call__(
        self, code: Array, like: Array, domain: str, mode: Mode, start: Array | None = None
    ) -> Array:
        """It adds its drawing to `start`, before the sigmoid. The default is the mean shade."""
        if start is None:
            shade = (like.mean() - like.min()) / (jnp.ptp(like) + 1e-6)
            start = jax.scipy.special.logit((shade + _MARGIN) / (1 + 2 * _MARGIN))
        height, width, channels = like.shape[1:]
        if code.ndim == 2:
            grid = (-(-height // 4), -(-width // 4), 2 * _WIDTH)
            code = _normalized(nn.Dense(128, use_bias=False, name="hidden")(code))
            code = nn.Dense(math.prod(grid), name="grid")(code).reshape(-1, *grid)
            code = _normalized(code)
        # A bias for each place lets the same strokes be drawn differently toward the edge.
        x = Conv(2 * _WIDTH, 3, padding=1, name="mix")(code, mode)
        x += self.param("places", nn.initializers.zeros, x.shape[1:])
        x = _normalized(x)
        x = _ScaleAndBias(name=domain)(_normalized(_doubled(x, _WIDTH, mode, "first")))
        x = start + _doubled(x, channels, mode, "second")[:, :height, :width]
        # Both ends can be reached, or a classifier would know drawn images by their faint backdrop.
        x = jnp.clip((1 + 2 * _MARGIN) * nn.sigmoid(x) - _MARGIN, 0, 1)
        if domain != "source":  # Where both domains are drawn, the source's size is the measure.
            x = Zoom(name="zoom")(x)
        return like.min() + jnp.ptp(like) * x


class Translator(nn.Module):
    """From images of one domain to images `like` those of the other. At first it changes little."""

    @nn.compact
    def __call__(self, x: Array, like: Array, mode: Mode, key: Array | None = None) -> Array:
        code = Encoder(name="encoder")(x, "pixels", mode)
        if key is not None:
            code = jnp.concatenate([code, jax.random.normal(key, (*code.shape[:3], 1))], axis=-1)
        low, span = jax.lax.stop_gradient((x.min(), jnp.ptp(x)))  # The range is only a unit.
        start = 4 * (x - low) / (span + 1e-6) - 2
        return Decoder(name="decoder")(code, like, "pixels", mode, start)


def _activated(x: Array) -> Array:
    return nn.leaky_relu(x, 0.2)


def _normalized(x: Array) -> Array:
    """Batch norm and the activation. Decoders only run on whole batches, so it keeps no means."""
    return _activated(jax.nn.standardize(x, axis=tuple(range(x.ndim - 1))))


def _doubled(x: Array, channels: int, mode: Mode, name: str) -> Array:
    """Each place gives the four pixels of its square, which is the fast form on a CPU."""
    n, height, width, _ = x.shape
    x = Conv(4 * channels, 3, padding=1, name=name)(x, mode)
    x = x.reshape(n, height, width, 2, 2, channels).transpose(0, 1, 3, 2, 4, 5)
    return x.reshape(n, 2 * height, 2 * width, channels)


class _ScaleAndBias(nn.Module):
    @nn.compact
    def __call__(self, x: Array) -> Array:
        scale = self.param("scale", nn.initializers.ones, x.shape[-1:])
        return scale * x + self.param("bias", nn.initializers.zeros, x.shape[-1:])
