"""The generators, encoder and critic of the image translators.

Generators take and give pixels from 0 to 1. A `width` is the number of channels next to the pixels.
"""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.ndimage import map_coordinates

from artn_jax.models.layers import Conv, Mode, flatten

_OWN_RATE = 0.05  # A domain's own layer learns slowly, or it would do the warp's work, and badly.
_MARGIN = 0.2  # How far a translator's pixels reach past 0 and 1 before they are clipped.
_WIDTH_FOR_A_BLOCK = 10  # A wider translator is deeper too: 64 gives PixelDA's six blocks.
_FIRST_SPREAD = 0.03  # The deviation of a warp's entries, before it is learned.
_SMALLEST_JUDGED = 16  # Pixels, for the critic's two convolutions.


class Drawer(nn.Module):
    """From vectors to an image for each of some domains. Only the last layer is a domain's own.

    No layer has a bias for each place, from which it could draw one image whatever the vector.
    """

    width: int
    domains: tuple[str, ...]

    @nn.compact
    def __call__(self, code: Array, shape: tuple[int, ...], mode: Mode) -> dict[str, Array]:
        height, width, channels = shape
        half, quarter, eighth = ((-(-height // n), -(-width // n)) for n in (2, 4, 8))
        x = nn.DenseGeneral((*eighth, 4 * self.width), use_bias=False, name="grid")(code)
        x = _doubled(_normalized(x), 2 * self.width, quarter, mode, "first")
        x = _normalized(_doubled(_normalized(x), self.width, half, mode, "second"))
        count = len(self.domains)
        shared = Conv(4 * channels, 3, padding=1, name="last")(x, mode)
        zeros = nn.initializers.zeros
        own = Conv(4 * channels * count, 3, padding=1, kernel_init=zeros, name="own")(x, mode)
        shade = self.param("shade", nn.initializers.constant(-2.0), (count, channels))
        drawn = {}
        for index, y in enumerate(jnp.split(own, count, axis=-1)):
            y = _unfolded(shared + _OWN_RATE * y)[:, :height, :width]
            drawn[self.domains[index]] = nn.sigmoid(2 * y + shade[index])
        return drawn


class Encoder(nn.Module):
    """From images to the mean and deviation of a code. Only the first layer is a domain's own."""

    width: int
    size: int  # Of a code.

    @nn.compact
    def __call__(self, images: list[Array], mode: Mode) -> tuple[Array, Array]:
        """`images` has a batch of each domain. Their codes follow each other in the results."""
        count = len(images)
        first = Conv(self.width * count, 4, 2, 1, kernel_init=_alike(count), name="first")
        own = [jnp.split(first(_even(x), mode), count, -1)[i] for i, x in enumerate(images)]
        x = jnp.concatenate([_normalized(x) for x in own])
        x = _normalized(Conv(2 * self.width, 4, 2, 1, name="second")(_even(x), mode))
        x = _normalized(nn.Dense(8 * self.width, use_bias=False, name="hidden")(flatten(x)))
        mean, spread = jnp.split(nn.Dense(2 * self.size, name="code")(x), 2, axis=-1)
        return mean, nn.softplus(spread - 1)


class Translator(nn.Module):
    """From images to images, by residual blocks at half their side. It starts as a near copy."""

    width: int

    @nn.compact
    def __call__(self, x: Array, mode: Mode, noise: Array | None = None) -> Array:
        """`noise` is a vector for each image, which lets one image have many translations."""
        height, width, channels = x.shape[1:]
        x = 2 * x - 1
        y = Conv(self.width, 4, 2, 1, name="first")(_even(x), mode)
        y += self.param("places", nn.initializers.zeros, y.shape[1:])
        if noise is not None:
            spread = nn.Dense(self.width, kernel_init=nn.initializers.zeros, name="noise")
            y += spread(noise)[:, None, None]
        y = _activated(y)
        for block in range(max(self.width // _WIDTH_FOR_A_BLOCK, 1)):
            one, two = (Conv(self.width, 3, padding=1, name=f"block_{block}{n}") for n in "ab")
            y += two(_normalized(one(y, mode)), mode) / 2
        y = _unfolded(Conv(4 * channels, 3, padding=1, name="last")(y, mode))[:, :height, :width]
        y = self.param("gain", nn.initializers.constant(0.3), ()) * y + 2 * x
        y = nn.sigmoid(y + self.param("shade", nn.initializers.zeros, (channels,)))
        # Both ends can be reached, or a critic would know made images by their faint backdrop.
        return jnp.clip((1 + 2 * _MARGIN) * y - _MARGIN, 0, 1)


class Critic(nn.Module):
    """Scores how real images look."""

    width: int
    outputs: int = 1

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        lacking = [(0, max(_SMALLEST_JUDGED - side, 0)) for side in x.shape[1:3]]
        x = jnp.pad(x, [(0, 0), *lacking, (0, 0)])
        for index, width in enumerate((self.width, 2 * self.width)):
            x = Conv(width, 5, pool=True, name=f"conv_{index}")(x, mode)
            x = _activated(x + self.param(f"bias_{index}", nn.initializers.zeros, (width,)))
        x = _activated(nn.Dense(8 * self.width, name="hidden")(flatten(x)))
        return nn.Dense(self.outputs, name="output")(x)


class Zoom(nn.Module):
    """Enlarges or shrinks images by a learned factor, which convolutions are slow to learn."""

    rate: float = 10.0  # A single number must move further than the weights do.

    @nn.compact
    def __call__(self, x: Array, back: bool = False) -> Array:
        # At exactly 1 every pixel would sit on a kink of the interpolation, with no gradient.
        step = jnp.exp(self.rate * self.param("log_step", nn.initializers.constant(1e-3), ()))
        step = 1 / step if back else step

        def resampling(side: int) -> Array:
            places = jnp.arange(side) - (side - 1) / 2
            return nn.relu(1 - jnp.abs(step * places[:, None] - places))

        return jnp.einsum("ai,nijc,bj->nabc", resampling(x.shape[1]), x, resampling(x.shape[2]))


class Warp(nn.Module):
    """A zoom that also slants and stretches each image at random, by amounts that it learns.

    The amounts are the deviations of the four entries of a linear map.
    """

    rate: float = 10.0  # These few numbers must move further than the weights do.

    @nn.compact
    def __call__(self, x: Array, key: Array, slants: bool = True, back: bool = False) -> Array:
        """Only the zoom has a way `back`. What comes from outside the image is black."""
        step = jnp.exp(self.rate * self.param("log_step", nn.initializers.zeros, ()))
        log_spread = self.param("log_spread", nn.initializers.zeros, (2, 2))
        spread = slants * _FIRST_SPREAD * jnp.exp(self.rate * log_spread)
        slant_key, offset_key = jax.random.split(key)
        maps = jnp.eye(2) + spread * jax.random.normal(slant_key, (len(x), 2, 2))
        # Up to half a pixel, so that every warp blurs alike. A critic that wants sharp strokes
        # would otherwise hold it at no change at all.
        offsets = jax.random.uniform(offset_key, (len(x), 2, 1, 1)) - 0.5
        return jax.vmap(_resampled)(x, maps / step if back else maps * step, offsets * (not back))


def _resampled(image: Array, matrix: Array, offset: Array) -> Array:
    """Bilinear sampling, at the places to which a matrix moves the pixels about the centre."""
    centre = (jnp.array(image.shape[:2])[:, None, None] - 1) / 2
    places = jnp.einsum("ab,bij->aij", matrix, jnp.indices(image.shape[:2]) - centre)
    rows, columns = places + centre + offset
    return jax.vmap(lambda plane: map_coordinates(plane, [rows, columns], order=1), 2, 2)(image)


def _alike(count: int) -> Callable[..., Array]:
    """Starts a kernel as copies side by side, so that a code first means one thing everywhere."""

    def start(key: Array, shape: tuple[int, ...]) -> Array:
        return jnp.tile(nn.initializers.lecun_normal()(key, (*shape[:3], shape[3] // count)), count)

    return start


def _even(x: Array) -> Array:
    return jnp.pad(x, ((0, 0), (0, x.shape[1] % 2), (0, x.shape[2] % 2), (0, 0)))


def _doubled(x: Array, channels: int, sides: tuple[int, int], mode: Mode, name: str) -> Array:
    """A transposed convolution of size 4 and stride 2, in the form that is fast on a CPU."""
    x = _unfolded(Conv(4 * channels, 2, padding=1, name=name)(x, mode))
    return x[:, 1 : sides[0] + 1, 1 : sides[1] + 1]


def _unfolded(x: Array) -> Array:
    """Each place gives the four pixels of its square."""
    n, height, width, _ = x.shape
    x = x.reshape(n, height, width, 2, 2, -1).transpose(0, 1, 3, 2, 4, 5)
    return x.reshape(n, 2 * height, 2 * width, -1)


def _activated(x: Array) -> Array:
    return nn.leaky_relu(x, 0.2)


def _normalized(x: Array) -> Array:
    """Batch norm and the activation. Generators only run on whole batches, so it keeps no means."""
    return _activated(jax.nn.standardize(x, axis=tuple(range(x.ndim - 1))))
