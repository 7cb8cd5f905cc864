"""From texts to the token ids that the text encoder takes."""

import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from artn_jax.data.rows import sample_rows
from artn_jax.errors import ArtnError, first_line
from artn_jax.models.bert import MAX_TOKENS, PADDING

PREFIX = "query: "  # e5 was trained with this before every text. Other encoders hardly notice it.
_AT_ONCE = 1024  # The library keeps several objects for each token, so texts go in portions.
_CHARACTERS_A_SIDE = 32 * MAX_TOKENS

Tokenizer = Any  # The library's `Tokenizer` before its version 1, and `CompiledTokenizer` since.


def read_tokenizer(path: Path) -> str:
    """The content of a `tokenizer.json`, without any limit or padding of its own.

    It stays in the format that it came in. What version 1 of the library writes, no earlier one
    reads, and a saved model must open under either.
    """
    try:
        content = {**json.loads(path.read_bytes()), "truncation": None, "padding": None}
    except (ValueError, TypeError) as error:
        raise ArtnError(
            f"{path} is not a tokenizer ({first_line(error)}). Copy it again from the model."
        ) from error
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    try:
        open_tokenizer(text)
    except ArtnError as error:
        raise ArtnError(f"{path}: {error}") from error
    return text


@functools.lru_cache(maxsize=2)
def open_tokenizer(content: str) -> Tokenizer:
    """The tokenizer that `read_tokenizer` read, ready to encode."""
    try:
        tokenizer: Any = tokenizers.Tokenizer.from_str(content)
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:
        # For a file that it refuses, the library raises the base class, or since 1.0 a ValueError.
        if type(error) not in (Exception, ValueError):
            raise
        raise ArtnError(
            f"tokenizers {tokenizers.__version__} cannot read the tokenizer ({first_line(error)}). "
            "If a later version wrote it, upgrade tokenizers. If not, copy it again from the model."
        ) from error


def token_ids(tokenizer: Tokenizer, texts: Sequence[str], limit: int = MAX_TOKENS) -> np.ndarray:
    """`[n, MAX_TOKENS]` ids, of which each text has at most `limit`, and then padding.

    A long text keeps its start and its end, which is where writers state and sum up their point.
    """
    ids = np.full((len(texts), MAX_TOKENS), PADDING, np.int32)
    for start in range(0, len(texts), _AT_ONCE):
        portion = [PREFIX + _shortened(text) for text in texts[start : start + _AT_ONCE]]
        encodings = tokenizer.encode_batch(portion)
        for row, encoding in enumerate(encodings, start):
            kept = encoding.ids
            if len(kept) > limit:
                kept = kept[: limit // 2] + kept[-limit // 2 :]
            ids[row, : len(kept)] = kept
    return ids


def pieces_per_word(tokenizer: Tokenizer, texts: Sequence[str]) -> float:
    """How finely a sample of the words is split. It rises for a language that is not known."""
    sample = " ".join(_shortened(texts[row])[:1000] for row in sample_rows(len(texts), 200))
    words = re.findall(r"[^\W\d_]+", sample)
    pieces = tokenizer.encode(" ".join(words), add_special_tokens=False).ids
    # A word in an unknown script is a single piece, and is worse than one that is spelled out.
    return (len(pieces) + 3 * pieces.count(tokenizer.token_to_id("[UNK]"))) / max(len(words), 1)


def _shortened(text: str) -> str:
    """Without a middle that is far from any token that is kept, so that a book costs little."""
    text = text.strip()
    if len(text) > 2 * _CHARACTERS_A_SIDE:
        text = f"{text[:_CHARACTERS_A_SIDE]} {text[-_CHARACTERS_A_SIDE:]}"
    return text.encode(errors="replace").decode()  # The library refuses a lone surrogate.
