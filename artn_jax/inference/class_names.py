"""Turns the names of classes into vectors that can be compared with SigLIP's image features."""

import functools
import re
from collections.abc import Sequence

import jax
import numpy as np
import safetensors
from flax.traverse_util import flatten_dict, unflatten_dict

from artn_jax.data.batches import in_batches
from artn_jax.data.tokens import open_tokenizer, read_tokenizer
from artn_jax.inference.embedder import compile_exactly
from artn_jax.models import siglip
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture
from artn_jax.models.pretrained import read_tensors, tokenizer_file, weights_file
from artn_jax.shallow.moments import unit_length

_SENTENCES = ("{}", "a photo of a {}")  # The mean of several depends less on the wording.
_AT_ONCE = 8


def knows_words(architecture: Architecture) -> bool:
    """Whether the backbone's weights come with a text tower."""
    path = weights_file(architecture) if architecture.backbone == "siglip" else None
    if path is None:
        return False
    with safetensors.safe_open(path, "numpy") as file:
        return siglip.text_tensor_name(("head", "kernel")) in set(file.keys())


def name_vectors(architecture: Architecture, names: Sequence[str]) -> np.ndarray:
    """`[classes, width]` vectors of length 1."""
    texts = [sentence.format(as_words(name)) for name in names for sentence in _SENTENCES]
    vectors = unit_length(text_vectors(architecture, texts))
    return unit_length(vectors.reshape(len(names), len(_SENTENCES), -1).mean(1))


def as_words(name: str) -> str:
    """A folder's name as it would stand in a sentence.

    Example:
        >>> [as_words(name) for name in ("03_desk-lamp", "DeskLamp", "c01", "7")]
        ['desk lamp', 'desk lamp', 'c01', '7']
    """
    name = re.sub(r"^\d+[\W_]+(?=[^\W\d_])", "", name)  # A number that only orders the folders.
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", " ", name).strip().lower()


def text_vectors(architecture: Architecture, texts: Sequence[str]) -> np.ndarray:
    """What the text tower gives for each text."""
    tokenizer = open_tokenizer(read_tokenizer(tokenizer_file(architecture)))
    ids = np.full((len(texts), siglip.TOKENS), siglip.PADDING, np.int32)
    for row, encoding in enumerate(tokenizer.encode_batch(list(texts))):
        kept = encoding.ids[: siglip.TOKENS - 1]
        ids[row, : len(kept)] = kept

    tower, path = siglip.TextTower(), weights_file(architecture)
    assert path is not None
    start = functools.partial(tower.init, mode=Mode())
    shapes = flatten_dict(jax.eval_shape(start, jax.random.key(0), ids[:1]))
    names = {key: siglip.text_tensor_name(key[1:]) for key in shapes}
    variables = unflatten_dict(read_tensors(path, names, shapes, "siglip"))
    run = compile_exactly(functools.partial(tower.apply, mode=Mode()), variables)
    return np.asarray(in_batches(run, ids, np.arange(len(ids)), _AT_ONCE))
