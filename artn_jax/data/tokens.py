"""From texts to the token ids that the text encoder takes."""

import functools
from collections.abc import Sequence

import numpy as np
import tokenizers

from artn_jax.models.bert import MAX_TOKENS, PADDING

PREFIX = "query: "  # e5 was trained with this before every text. Other encoders hardly notice it.
_AT_ONCE = 1024  # The library keeps several objects for each token, so texts go in portions.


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
        # A lone surrogate, which a Python string may hold, is not text that the library takes.
        portion = [x.encode(errors="replace").decode() for x in texts[start : start + _AT_ONCE]]
        encodings = tokenizer.encode_batch([PREFIX + text.strip() for text in portion])
        for row, encoding in enumerate(encodings, start):
            kept = encoding.ids
            if len(kept) > MAX_TOKENS:
                kept = kept[: MAX_TOKENS // 2] + kept[-MAX_TOKENS // 2 :]
            ids[row, : len(kept)] = kept
    return ids
