"""A BERT encoder (Devlin et al. 2019) of e5-small's shape: from token ids to one vector."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.models.layers import Mode
from artn_jax.models.transformer import Block

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # Of the same shape.
WIDTH = 384
MAX_TOKENS = 256  # Half of what the weights allow, since time grows faster than the length.
PADDING = -1  # Tokenizers disagree on their padding id, so ours is one that none of them uses.
_LAYERS, _HEAD_WIDTH, _POSITIONS, _EPSILON = 12, 32, 512, 1e-12
_ENGLISH_VOCABULARY = 30522


class Embeddings(nn.Module):
    @nn.compact
    def __call__(self, ids: Array) -> Array:
        start = nn.initializers.normal(0.02)
        # Unlike `param`, `variable` accepts any stored shape, and so any size of vocabulary.
        words = self.variable(
            "params",
            "word_embeddings",
            lambda: start(self.make_rng("params"), (_ENGLISH_VOCABULARY, WIDTH)),
        )
        positions = self.param("position_embeddings", start, (_POSITIONS, WIDTH))
        segments = self.param("token_type_embeddings", start, (2, WIDTH))
        x = jnp.take(words.value, ids, axis=0, mode="clip")
        x += jax.lax.slice_in_dim(positions, 0, ids.shape[1])[None]
        x += jax.lax.slice_in_dim(segments, 0, 1)[None]
        return nn.LayerNorm(_EPSILON, name="LayerNorm")(x)


class Encoder(nn.Module):
    """The mean of the last layer's tokens. It is one stage, as every block needs the padding."""

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        """`x` holds `[n, tokens]` ids. Columns after `MAX_TOKENS` are passed on as they are."""
        ids = jax.lax.slice_in_dim(x, 0, min(x.shape[1], MAX_TOKENS), axis=1).astype(jnp.int32)
        present = ids > PADDING
        y = Embeddings(name="embeddings")(jnp.maximum(ids, 0))
        for index in range(_LAYERS):
            block = Block(_HEAD_WIDTH, _EPSILON, norm_first=False, name=f"layer_{index}")
            y = block(y, mode, present)
        weights = present.astype(jnp.float32)[:, :, None]
        mean = (y * weights).sum(1) / jnp.maximum(weights.sum(1), 1)
        if x.shape[1] <= MAX_TOKENS:
            return mean
        return jnp.concatenate([mean, jax.lax.slice_in_dim(x, MAX_TOKENS, None, axis=1)], axis=1)


def stages() -> list[nn.Module]:
    return [Encoder(name="encoder")]


_MODULES = {
    **{name: f"attention.self.{name}" for name in ("query", "key", "value")},
    **{f"{kind}_embeddings": f"{kind}_embeddings.weight" for kind in ("word", "position")},
    "token_type_embeddings": "token_type_embeddings.weight",
    "output": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "fc1": "intermediate.dense",
    "fc2": "output.dense",
    "norm2": "output.LayerNorm",
    "kernel": "weight",
    "scale": "weight",
}


def tensor_name(path: tuple[str, ...]) -> str:
    """The name, in a transformers checkpoint, of the variable at (stage, layer, ..., leaf)."""
    layer = path[1].replace("layer_", "encoder.layer.")
    return ".".join([layer, *(_MODULES.get(part, part) for part in path[2:])])
