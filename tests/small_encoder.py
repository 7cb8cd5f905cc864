"""A text encoder that needs no download, and that runs in a moment."""

import json

import jax
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict

from artn_jax.data.tokens import open_tokenizer
from artn_jax.inference.embedder import Embedder
from artn_jax.models import bert
from artn_jax.models.network import Architecture

FILLERS = ["day", "was", "is", "very", "quite", "really", "and"]
WORDS = ["good", "bad", "book", "kettle", *FILLERS]


def sentences(count, seed=0, topic="book"):
    """Texts, and for each the word that it praises or blames with."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(["good", "bad"] * (count // 2)).tolist()
    texts = [f"{x} {topic}, {' '.join(rng.choice(FILLERS, 6))} {x}" for x in labels]
    return texts, labels


def tokenizer_json(words):
    """A `tokenizer.json` in format 1.0, as on the Hub. Later libraries cannot write that format."""
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "query", ":", *words]
    ids = {word: number for number, word in enumerate(vocabulary)}
    content = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": "[UNK]"},
    }
    return json.dumps(content)


def word_tokenizer(words):
    return open_tokenizer(tokenizer_json(words))


def make_shallow(monkeypatch):
    """Gives `e5_small` the one layer that the small encoder has."""
    monkeypatch.setattr(bert, "_LAYERS", 1)


def write_encoder(folder, monkeypatch):
    """Writes random weights for one layer, and makes `e5_small` that shallow meanwhile."""
    make_shallow(monkeypatch)
    tokenizer, rng = word_tokenizer(WORDS), np.random.default_rng(0)
    architecture = Architecture("e5_small", "random", -1)
    variables = jax.eval_shape(lambda: Embedder(architecture, "none", (8,)).variables)
    tensors = {}
    for key, like in flatten_dict(variables).items():
        if key[-1] == "word_embeddings":
            values = rng.normal(size=(tokenizer.get_vocab_size(), bert.WIDTH))
        else:
            shape = like.shape[::-1] if key[-1] == "kernel" else like.shape
            values = rng.normal(float(key[-1] == "scale"), 0.02, shape)
        tensors[bert.tensor_name(key[2:])] = values.astype(np.float32)
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    (folder / "tokenizer.json").write_text(tokenizer_json(WORDS))
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_mean_tokens": true}')
    return folder
