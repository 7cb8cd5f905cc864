"""From texts to the token ids that the text encoder takes."""

import functools
import re
from collections.abc import Sequence

import numpy as np
import tokenizers

from artn_jax.data.rows import sample_rows
from artn_jax.models.bert import MAX_TOKENS, PADDING

PREFIX = "query: "  # e5 was trained with this before every text. Other encoders hardly notice it.
_AT_ONCE = 1024  # The library keeps several objects for each token, so texts go in portions.
_CHARACTERS_A_SIDE = 32 * MAX_TOKENS


@functools.lru_cache(maxsize=2)
def open_tokenizer(content: str) -> tokenizers.Tokenizer:
    """The tokenizer in a `tokenizer.json`, without any limit or padding of its own."""
    tokenizer = tokenizers.Tokenizer.from_str(content)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def token_ids(tokenizer: tokenizers.Tokenizer, texts: Sequence[str]) -> np.ndarray:
    """`[n, MAX_TOKENS]` ids, padded at the end.

    A long text keeps its start and its end, which is where writers state and sum up their point.
    """
    ids = np.full((len(texts), MAX_TOKENS), PADDING, np.int32)
    for start in range(0, len(texts), _AT_ONCE):
        portion = [PREFIX + _shortened(text) for text in texts[start : start + _AT_ONCE]]
        encodings = tokenizer.encode_batch(portion)
        for row, encoding in enumerate(encodings, start):
            kept = encoding.ids
            if len(kept) > MAX_TOKENS:
                kept = kept[: MAX_TOKENS // 2] + kept[-MAX_TOKENS // 2 :]
            ids[row, : len(kept)] = kept
    return ids


def pieces_per_word(tokenizer: tokenizers.Tokenizer, texts: Sequence[str]) -> float:
    """How finely a sample of the words is split. It rises for a language that is not known."""
    sample = " ".join(_shortened(texts[row])[:1000] for row in sample_rows(len(texts), 200))
    words = re.findall(r"[^\W\d_]+", sample)
    pieces = tokenizer.encode(" ".join(words), add_special_tokens=False).tokens
    # A word in an unknown script is a single piece, and is worse than one that is spelled out.
    return (len(pieces) + 3 * pieces.count("[UNK]")) / max(len(words), 1)


def _shortened(text: str) -> str:
    """Without a middle that is far from any token that is kept, so that a book costs little."""
    text = text.strip()
    if len(text) > 2 * _CHARACTERS_A_SIDE:
        text = f"{text[:_CHARACTERS_A_SIDE]} {text[-_CHARACTERS_A_SIDE:]}"
    return text.encode(errors="replace").decode()  # The library refuses a lone surrogate.
