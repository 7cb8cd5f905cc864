import numpy as np

from artn_jax.data import tokens
from artn_jax.models.bert import MAX_TOKENS, PADDING
from tests.small_encoder import word_tokenizer

TOKENIZER = word_tokenizer(["first", "filler", "last"])
START, UNKNOWN, END, FIRST, FILLER, LAST = [2, 4, 5], 1, 3, 6, 7, 8


def test_texts_get_the_prefix_and_are_padded_at_the_end():
    ids = tokens.token_ids(TOKENIZER, ["First last", "", " \n", "\ud800"])
    wanted = [[*START, FIRST, LAST, END], [*START, END], [*START, END], [*START, UNKNOWN, END]]
    assert ids.tolist() == [row + [PADDING] * (MAX_TOKENS - len(row)) for row in wanted]


def test_a_long_text_keeps_its_start_and_its_end():
    texts = [f"first {'filler ' * count}last" for count in (250, 251, 1_000_000)]
    wanted = [*START, FIRST, *[FILLER] * 250, LAST, END]
    np.testing.assert_array_equal(tokens.token_ids(TOKENIZER, texts), [wanted] * 3)


def test_a_tokenizers_own_limit_and_padding_are_dropped():
    limited = word_tokenizer(["first"])
    limited.enable_truncation(4)
    limited.enable_padding(length=20)
    assert len(tokens.open_tokenizer(limited.to_str()).encode("first " * 9).ids) == 11


def test_unknown_words_count_as_finely_split():
    assert tokens.pieces_per_word(TOKENIZER, ["first, 12 last!"]) == 1
    assert tokens.pieces_per_word(TOKENIZER, ["erste letzte"]) > 2
