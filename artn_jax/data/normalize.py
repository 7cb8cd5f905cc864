"""The last step of preprocessing, which runs on the device and is part of an exported model."""

import jax
import jax.numpy as jnp
from jax import Array

# none: values as they are. standardize: each image to mean 0 in each channel and deviation 1.
# imagenet: the channel means and deviations that the pretrained backbones expect.
NORMALIZATIONS = ("none", "standardize", "imagenet")

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def to_float(batch: Array) -> Array:
    """Bytes become values in [0, 1]; other numbers keep their value."""
    return batch.astype(jnp.float32) / (255 if batch.dtype == jnp.uint8 else 1)


def normalize(batch: Array, kind: str) -> Array:
    if kind == "standardize":
        batch = batch - batch.mean((1, 2), keepdims=True)
        return batch * jax.lax.rsqrt(jnp.mean(batch * batch, (1, 2, 3), keepdims=True) + 1e-4)
    if kind == "imagenet":
        return (batch - jnp.array(_IMAGENET_MEAN)) / jnp.array(_IMAGENET_DEVIATION)
    return batch


def from_imagenet(batch: Array) -> Array:
    """Undoes the normalization "imagenet"."""
    return batch * jnp.array(_IMAGENET_DEVIATION) + jnp.array(_IMAGENET_MEAN)
