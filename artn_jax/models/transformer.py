"""The transformer block that DINOv2 and the text encoder share."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models.layers import Mode

_IGNORED = -1e9  # An attention score that softmax turns into exactly zero.


class Block(nn.Module):
    """Attention, then two dense layers, each added to its own input."""

    head_width: int
    epsilon: float  # Of the layer norms.
    norm_first: bool  # DINOv2 normalizes each branch's input, and BERT the sum after the branch.
    layer_scale: bool = False  # Whether each branch's output has a learned gain.
    first_token_only: bool = False  # Saves work where no other token's output is used.

    @nn.compact
    def __call__(self, x: Array, mode: Mode, present: Array | None = None) -> Array:
        """`x` is `[n, tokens, width]`. `present` is `[n, tokens]`, and false for padding."""
        x = self._add_branch(1, x, lambda y: self._attend(y, mode, present))
        return self._add_branch(2, x, lambda y: self._feed_forward(y, mode))

    def _add_branch(self, number: int, x: Array, branch: Callable[[Array], Array]) -> Array:
        norm = nn.LayerNorm(self.epsilon, name=f"norm{number}")
        y = branch(norm(x) if self.norm_first else x)
        if self.layer_scale:
            y = self.param(f"layer_scale{number}", nn.initializers.ones, y.shape[-1:]) * y
        x = self._wanted_tokens(x) + y
        return x if self.norm_first else norm(x)

    def _attend(self, x: Array, mode: Mode, present: Array | None) -> Array:
        width = x.shape[-1]

        def heads(name: str, y: Array) -> Array:
            y = nn.Dense(width, dtype=mode.dtype, name=name)(y)
            return y.reshape(*y.shape[:2], -1, self.head_width).transpose(0, 2, 1, 3)

        keys, values = heads("key", x), heads("value", x)
        x = self._wanted_tokens(x)
        queries = heads("query", x) * self.head_width**-0.5
        scores = jnp.einsum("nhqd,nhkd->nhqk", queries, keys).astype(jnp.float32)
        if present is not None:
            scores += jnp.where(present, 0.0, _IGNORED)[:, None, None]
        # Softmax, with its division after the product, where there are fewer values to divide.
        weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
        y = (weights.astype(mode.dtype) @ values) / weights.sum(-1, keepdims=True)
        y = y.transpose(0, 2, 1, 3).reshape(x.shape)
        return nn.Dense(width, dtype=mode.dtype, name="output")(y)

    def _feed_forward(self, x: Array, mode: Mode) -> Array:
        width = x.shape[-1]
        y = nn.Dense(4 * width, dtype=mode.dtype, name="fc1")(x)
        y = y * (1 + jax.lax.erf(y * 0.5**0.5)) / 2  # The exact GELU.
        return nn.Dense(width, dtype=mode.dtype, name="fc2")(y)

    def _wanted_tokens(self, x: Array) -> Array:
        return jax.lax.slice_in_dim(x, 0, 1, axis=1) if self.first_token_only else x
