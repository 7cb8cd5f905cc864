"""The scaling of pixels that most pretrained backbones expect."""

import jax.numpy as jnp
from jax import Array

_MEAN = (0.485, 0.456, 0.406)
_DEVIATION = (0.229, 0.224, 0.225)


def to_imagenet(pixels: Array) -> Array:
    return (pixels - jnp.array(_MEAN)) / jnp.array(_DEVIATION)


def from_imagenet(batch: Array) -> Array:
    return batch * jnp.array(_DEVIATION) + jnp.array(_MEAN)
