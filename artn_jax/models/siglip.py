"""SigLIP (Zhai, Mustafa, Kolesnikov and Beyer 2023): an image tower and a text tower.

A picture and a sentence that describes it get vectors that point the same way. The image tower is
a backbone. The text tower only turns class names into vectors, and is never saved with a model.
"""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models.imagenet import from_imagenet
from artn_jax.models.layers import Mode
from artn_jax.models.transformer import Block, attend, feed_forward

PATCH = 16
TOKENS = 64  # Every text is padded to this length, as it was in training.
PADDING = 1  # The id that also ends a text.
_WIDTH, _HEAD_WIDTH, _LAYERS, _EPSILON, _VOCABULARY = 768, 64, 12, 1e-6, 32_000
_START = nn.initializers.normal(0.02)

_block = partial(Block, _HEAD_WIDTH, _EPSILON, norm_first=True, exact_gelu=False)


class Patches(nn.Module):
    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        # All pretrained backbones are given the same input, and this one wants -1 to 1.
        x = 2 * from_imagenet(x) - 1
        size = (PATCH, PATCH)
        x = nn.Conv(_WIDTH, size, size, "VALID", dtype=mode.dtype, name="patch_embedding")(x)
        x = x.reshape(x.shape[0], -1, _WIDTH).astype(jnp.float32)
        return x + self.param("patch_positions", _START, x.shape[1:])[None]


class Pooling(nn.Module):
    """One learned query attends to all of the patches."""

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        x = nn.LayerNorm(_EPSILON, name="post_layernorm")(x)
        probe = self.param("probe", _START, (1, 1, _WIDTH))
        # The file holds the layers of the queries, keys and values as one.
        project = nn.Dense(3 * _WIDTH, dtype=mode.dtype, name="in_proj")

        def third(y: Array, index: int) -> Array:
            return jax.lax.slice_in_dim(y, index * _WIDTH, (index + 1) * _WIDTH, axis=2)

        queries = jnp.broadcast_to(third(project(probe), 0), (x.shape[0], 1, _WIDTH))
        x = project(x)
        y = attend(queries, third(x, 1), third(x, 2), _HEAD_WIDTH, mode)
        y = nn.Dense(_WIDTH, dtype=mode.dtype, name="out_proj")(y).astype(jnp.float32)
        y += feed_forward(nn.LayerNorm(_EPSILON, name="layernorm")(y), mode, exact_gelu=False)
        return y.reshape(y.shape[0], _WIDTH)


def stages() -> list[nn.Module]:
    blocks = [_block(name=f"layer_{index}") for index in range(_LAYERS)]
    return [Patches(name="embeddings"), *blocks, Pooling(name="pooling")]


class TextTower(nn.Module):
    @nn.compact
    def __call__(self, ids: Array, mode: Mode) -> Array:
        """`[n, TOKENS]` ids to `[n, width]` vectors. It was trained to see the padding too."""
        x = self.param("token_embedding", _START, (_VOCABULARY, _WIDTH))[ids]
        x += self.param("position_embedding", _START, (TOKENS, _WIDTH))
        for index in range(_LAYERS):
            x = _block(name=f"layer_{index}")(x, mode)
        last = nn.LayerNorm(_EPSILON, name="final_layer_norm")(x[:, -1])
        return nn.Dense(_WIDTH, name="head")(last)


_IN_A_BLOCK = {
    **{name: f"self_attn.{name[0]}_proj" for name in ("query", "key", "value")},
    **{name: f"mlp.{name}" for name in ("fc1", "fc2")},
    **{name: f"layer_{name}" for name in ("norm1", "norm2")},
    "output": "self_attn.out_proj",
}
_IN_THE_POOLING = {
    "post_layernorm": "post_layernorm.{}",
    "probe": "head.probe",
    "in_proj": "head.attention.in_proj_{}",
    "out_proj": "head.attention.out_proj.{}",
    "layernorm": "head.layernorm.{}",
    **{name: f"head.mlp.{name}.{{}}" for name in ("fc1", "fc2")},
}
_TABLES = {
    "patch_positions": "position_embedding",
    "position_embedding": "position_embedding",
    "token_embedding": "token_embedding",
}


def tensor_name(path: tuple[str, ...]) -> str:
    """The name, in a transformers checkpoint, of the image tower's variable at this path."""
    return f"vision_model.{_name_in_a_tower(path)}"


def text_tensor_name(path: tuple[str, ...]) -> str:
    return f"text_model.{_name_in_a_tower(path)}"


def _name_in_a_tower(path: tuple[str, ...]) -> str:
    leaf = "weight" if path[-1] in ("kernel", "scale") else path[-1]
    if leaf in _TABLES:
        return f"embeddings.{_TABLES[leaf]}.weight"
    if path[0] == "pooling":
        return _IN_THE_POOLING[path[1]].format(leaf)
    if path[0].startswith("layer_"):
        return f"{path[0].replace('layer_', 'encoder.layers.')}.{_IN_A_BLOCK[path[1]]}.{leaf}"
    return ".".join([*path[:-1], leaf])
