"""A window's own samples as its features, for signals in which it matters when things happen."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models.layers import Mode, flatten

_MOST_FEATURES = 512


class Samples(nn.Module):
    """From `[n, time, channels]`. A long window is first averaged over runs of samples."""

    def __call__(self, x: Array, mode: Mode) -> Array:
        n, time, channels = x.shape
        run = _run_length(time, channels)
        x = jax.lax.slice_in_dim(x.astype(jnp.float32), 0, time // run * run, axis=1)
        return flatten(x.reshape(n, time // run, run, channels).mean(2))


def stages() -> list[nn.Module]:
    return [Samples(name="samples")]


def feature_names(time: int, channels: int) -> list[str]:
    run = _run_length(time, channels)
    starts = range(0, time // run * run, run)
    return [f"channel {c} at sample {start}" for start in starts for c in range(channels)]


def _run_length(time: int, channels: int) -> int:
    return min(math.ceil(time * channels / _MOST_FEATURES), math.ceil(time / 8))
