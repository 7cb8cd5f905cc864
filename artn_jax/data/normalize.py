"""The last step of preprocessing, which runs on the device and is part of an exported model."""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models.imagenet import to_imagenet

# none: values as they are. standardize: each image to mean 0 in each channel and deviation 1.
# imagenet: the channel means and deviations that the pretrained backbones expect.
NORMALIZATIONS = ("none", "standardize", "imagenet")


def to_float(batch: Array) -> Array:
    """Bytes become values in [0, 1]; other numbers keep their value."""
    return batch.astype(jnp.float32) / (255 if batch.dtype == jnp.uint8 else 1)


def normalize(batch: Array, kind: str) -> Array:
    if kind == "standardize":
        batch = batch - batch.mean((1, 2), keepdims=True)
        return batch * jax.lax.rsqrt(jnp.mean(batch * batch, (1, 2, 3), keepdims=True) + 1e-4)
    if kind == "imagenet":
        return to_imagenet(batch)
    return batch
