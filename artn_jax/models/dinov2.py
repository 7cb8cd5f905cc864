"""DINOv2 (Oquab et al. 2023) as stages: patch embedding, twelve blocks, and the class token."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from artn_jax.models.layers import Mode
from artn_jax.models.transformer import Block

PATCH = 14
_HEAD_WIDTH = 64


class Embeddings(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        size = (PATCH, PATCH)
        x = nn.Conv(self.width, size, size, "VALID", dtype=mode.dtype, name="projection")(x)
        x = x.reshape(x.shape[0], -1, self.width)
        start = nn.initializers.normal(0.02)
        token = self.param("cls_token", start, (1, 1, self.width))
        positions = self.param("position_embeddings", start, (1, 1 + x.shape[1], self.width))
        token = jnp.broadcast_to(token, (x.shape[0], 1, self.width))
        # The residual stream stays in float32, where small updates are not rounded away.
        return jnp.concatenate([token, x.astype(jnp.float32)], axis=1) + positions


class ClassToken(nn.Module):
    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        return nn.LayerNorm(1e-6, name="layernorm")(jax.lax.index_in_dim(x, 0, 1, keepdims=False))


def stages(width: int) -> list[nn.Module]:
    block = partial(Block, _HEAD_WIDTH, epsilon=1e-6, norm_first=True, layer_scale=True)
    # Only the class token is used, so the last block computes no other.
    blocks = [block(first_token_only=index == 11, name=f"layer_{index}") for index in range(12)]
    return [Embeddings(width, name="embeddings"), *blocks, ClassToken(name="token")]


_MODULES = {
    "projection": "patch_embeddings.projection",
    "output": "attention.output.dense",
    **{name: f"attention.attention.{name}" for name in ("query", "key", "value")},
    **{name: f"mlp.{name}" for name in ("fc1", "fc2")},
    **{name: f"{name}.lambda1" for name in ("layer_scale1", "layer_scale2")},
    "kernel": "weight",
    "scale": "weight",
}


def tensor_name(path: tuple[str, ...]) -> str:
    """The name, in a transformers checkpoint, of the variable at (stage, ..., leaf)."""
    stage = [] if path[0] == "token" else [path[0].replace("layer_", "encoder.layer.")]
    return ".".join([*stage, *(_MODULES.get(part, part) for part in path[1:])])


def resize_positions(positions: np.ndarray, tokens: int) -> np.ndarray:
    """Resamples `[1, 1 + side^2, width]` position embeddings for another image size."""
    grid = resize_grid(positions[0, 1:], tokens - 1)
    return np.concatenate([positions[:, :1], grid[None]], axis=1)


def resize_grid(grid: np.ndarray, patches: int) -> np.ndarray:
    """Resamples the `[side^2, width]` embeddings of a square of patches.

    This is PyTorch's bicubic filter (a = -0.75, no antialiasing), which the weights are used with.
    """
    old, new = round(len(grid) ** 0.5), round(patches**0.5)
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    d = abs(taps - centres[:, None])
    weights = np.where(d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    matrix = np.einsum("nt,nto->no", weights, np.eye(old)[taps.clip(0, old - 1).astype(int)])
    grid = np.einsum("ai,bj,ijw->abw", matrix, matrix, grid.reshape(old, old, -1), optimize=True)
    return grid.reshape(new * new, -1)
