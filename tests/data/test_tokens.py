import json

import numpy as np
import pytest

from artn_jax.data import tokens
from artn_jax.errors import ArtnError
from artn_jax.models.bert import MAX_TOKENS, PADDING
from tests.small_encoder import tokenizer_json, word_tokenizer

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


def test_a_tokenizer_keeps_its_format_and_loses_its_own_limit_and_padding(tmp_path):
    plain = json.loads(tokenizer_json(["first"]))
    limit = {"max_length": 4, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 20}, "direction": "Right", "pad_to_multiple_of": None}
    padding |= {"pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
    limited = json.dumps(plain | {"truncation": limit, "padding": padding})
    assert len(tokens.open_tokenizer(limited).encode("first " * 9).ids) == 20
    (tmp_path / "tokenizer.json").write_text(limited)
    content = tokens.read_tokenizer(tmp_path / "tokenizer.json")
    assert json.loads(content) == plain | {"truncation": None, "padding": None}
    assert len(tokens.open_tokenizer(content).encode("first " * 9).ids) == 11


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": "1.0", "mod', "is not a tokenizer"),
        ("[]", "is not a tokenizer"),
        ('{"version": "9.0"}', "cannot read the tokenizer .*version.*upgrade tokenizers"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(content, message, tmp_path):
    (tmp_path / "tokenizer.json").write_text(content)
    with pytest.raises(ArtnError, match=f"{tmp_path}/tokenizer.json.* {message}"):
        tokens.read_tokenizer(tmp_path / "tokenizer.json")


def test_a_change_in_the_library_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    (tmp_path / "tokenizer.json").write_text(tokenizer_json(["unseen"]))
    monkeypatch.setattr(tokens.tokenizers, "Tokenizer", object)
    with pytest.raises(AttributeError, match="from_str"):
        tokens.read_tokenizer(tmp_path / "tokenizer.json")


def test_unknown_words_count_as_finely_split():
    assert tokens.pieces_per_word(TOKENIZER, ["first, 12 last!"]) == 1
    assert tokens.pieces_per_word(TOKENIZER, ["erste letzte"]) > 2
