"""The transformer block that DINOv2, SigLIP and the text encoder share."""

import math
from collections.abc import Callable
from typing import Any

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
    exact_gelu: bool = True  # Or else its approximation by tanh.

    @nn.compact
    def __call__(self, x: Array, mode: Mode, present: Array | None = None) -> Array:
        """`x` is `[n, tokens, width]`. `present` is `[n, tokens]`, and false for padding."""
        x = self._add_branch(1, x, lambda y: self._attend(y, mode, present))
        return self._add_branch(2, x, lambda y: feed_forward(y, mode, self.exact_gelu))

    def _add_branch(self, number: int, x: Array, branch: Callable[[Array], Array]) -> Array:
        norm = nn.LayerNorm(self.epsilon, name=f"norm{number}")
        y = branch(norm(x) if self.norm_first else x)
        if self.layer_scale:
            y = self.param(f"layer_scale{number}", nn.initializers.ones, y.shape[-1:]) * y
        x = self._wanted_tokens(x) + y
        return x if self.norm_first else norm(x)

    def _attend(self, x: Array, mode: Mode, present: Array | None) -> Array:
        def layer(name: str) -> nn.Dense:
            return _dense(x.shape[-1], mode, name)

        keys, values = layer("key")(x), layer("value")(x)
        queries = layer("query")(self._wanted_tokens(x))
        return layer("output")(attend(queries, keys, values, self.head_width, mode, present))

    def _wanted_tokens(self, x: Array) -> Array:
        return jax.lax.slice_in_dim(x, 0, 1, axis=1) if self.first_token_only else x


def attend(
    queries: Array,
    keys: Array,
    values: Array,
    head_width: int,
    mode: Mode,
    present: Array | None = None,
) -> Array:
    """Attention with several heads. Each array is `[n, tokens, width]`."""

    def heads(x: Array) -> Array:
        return x.reshape(*x.shape[:2], -1, head_width).transpose(0, 2, 1, 3)

    scores = jnp.einsum("nhqd,nhkd->nhqk", heads(queries) * head_width**-0.5, heads(keys))
    scores = scores.astype(jnp.float32)
    if present is not None:
        scores += jnp.where(present, 0.0, _IGNORED)[:, None, None]
    # Softmax, with its division after the product, where there are fewer values to divide.
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
    y = (weights.astype(mode.dtype) @ heads(values)) / weights.sum(-1, keepdims=True)
    return y.transpose(0, 2, 1, 3).reshape(queries.shape)


def feed_forward(x: Array, mode: Mode, exact_gelu: bool) -> Array:
    """Two dense layers, which become part of the module that calls this."""
    y = _dense(4 * x.shape[-1], mode, "fc1")(x)
    if exact_gelu:
        y = y * (1 + jax.lax.erf(y * 0.5**0.5)) / 2
    else:
        y = y * (1 + jnp.tanh((2 / math.pi) ** 0.5 * (y + 0.044715 * y * y * y))) / 2
    return _dense(x.shape[-1], mode, "fc2")(y)


def _dense(width: int, mode: Mode, name: str) -> nn.Dense:
    product = _rounded_product if mode.rounded else None
    return nn.Dense(width, dtype=mode.dtype, dot_general=product, name=name)


def _rounded_product(x: Array, kernel: Array, axes: Any, precision: Any) -> Array:
    """Only the factors are rounded. With a bfloat16 result, XLA is slow on a CPU."""
    factors = x.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16)
    return jax.lax.dot_general(*factors, axes, "default", preferred_element_type=x.dtype)
