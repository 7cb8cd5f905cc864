"""What sits on the features: classifier, discriminator and DART's residual block."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from artn_jax.models.layers import Mode


class Head(nn.Module):
    """Dense layers with ReLU and dropout, which end in float32 logits."""

    hidden: tuple[int, ...]
    outputs: int
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        for index, width in enumerate(self.hidden):
            x = nn.relu(nn.Dense(width, dtype=mode.dtype, name=f"hidden_{index}")(x))
            x = nn.Dropout(self.dropout)(x, deterministic=not mode.train)
        return nn.Dense(self.outputs, name="output")(x.astype(jnp.float32))


class ResidualLogits(nn.Module):
    """`f + R(f)`: source logits from target logits, with `R` near zero at first (RTN, DART)."""

    @nn.compact
    def __call__(self, logits: Array) -> Array:
        classes = logits.shape[-1]
        hidden = nn.relu(nn.Dense(classes, name="hidden")(logits))
        near_zero = nn.initializers.normal(1e-3)
        return logits + nn.Dense(classes, kernel_init=near_zero, name="output")(hidden)
