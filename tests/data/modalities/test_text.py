import numpy as np
import pandas as pd
import pytest

from artn_jax.data.modalities import restore_preprocessor
from artn_jax.data.tokens import token_ids
from artn_jax.errors import ArtnError
from artn_jax.inference.embedder import Embedder
from artn_jax.models.bert import MAX_TOKENS
from artn_jax.models.network import Architecture
from tests.small_encoder import WORDS, sentences, word_tokenizer

TEXTS = sentences(30)[0]
IDS = token_ids(word_tokenizer(WORDS), TEXTS)
MIXED = pd.DataFrame({"review": TEXTS, "price": np.arange(30) % 7 / 2, "shop": ["a", "b"] * 15})


@pytest.fixture
def text(fitted, encoder):
    def fit(source, target=None, **keys):
        return fitted(source, target, keys={"model.weights": str(encoder)} | keys)

    return fit


def test_a_single_text_may_have_any_name_in_the_target(text):
    targets = (TEXTS, pd.DataFrame({"body": TEXTS}), MIXED.rename(columns={"review": "body"}))
    for target in targets:
        found = text(pd.DataFrame({"review": TEXTS}), target)
        np.testing.assert_array_equal(found.target, IDS)
    assert found.vectors == "embeddings"


def test_other_columns_follow_the_ids(text):
    found = text(MIXED, MIXED[["shop", "review", "price"]])
    others = np.c_[MIXED.price, MIXED.shop == "a", MIXED.shop == "b"]
    np.testing.assert_array_equal(found.target, np.c_[IDS, others])
    assert found.preprocessor.vector_names()[-3:] == ["price", "shop=a", "shop=b"]
    assert found.numeric[-4:].tolist() == [True, True, False, False]
    with pytest.raises(ArtnError, match="has only text, and the source is a table of review"):
        found.preprocessor.check(TEXTS, found.source.shape[1:])
    with pytest.raises(ArtnError, match="missing the column price"):
        text(MIXED, MIXED[["review", "shop"]])


def test_long_and_empty_texts_are_counted(text):
    found = text(TEXTS, ["good " * 300, "", None, "bad day"])
    assert len(found.target) == 4 and "1 text(s) reach the limit" in found.notes[1]
    assert "target has 2 empty text(s)" in found.warnings[0]


def test_the_stored_form_takes_strings_or_ids_and_nothing_else(text):
    restored, shape = restore_preprocessor(text(TEXTS).preprocessor.to_json()), (MAX_TOKENS,)
    for given in (TEXTS, np.array(TEXTS), pd.Series(TEXTS), IDS):
        np.testing.assert_array_equal(restored.check(given, shape), IDS)
    for given, message in [
        (IDS + 100, "not token ids"),
        (IDS / 7, "not token ids"),
        (IDS[:, :9], r"\[n, 256\]"),
        (["good", 3], "3 is not a text"),
        ("good", "list of strings"),
        ([], "one or more"),
    ]:
        with pytest.raises(ArtnError, match=message):
            restored.check(given, shape)


def test_features_depend_on_neither_the_batch_nor_the_padding(encoder):
    ids = token_ids(word_tokenizer(WORDS), [*TEXTS[:3], "good day " * 20, ""])
    embedder = Embedder(Architecture("e5_small", str(encoder), -1), "none", (MAX_TOKENS,))
    np.testing.assert_allclose(embedder.embed(ids), embedder.compute(ids), atol=1e-5)


def test_a_missing_or_damaged_tokenizer_is_named(text, encoder, tmp_path):
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(ArtnError, match=f"There is no {tmp_path}/tokenizer.json"):
        text(TEXTS, **{"model.weights": str(tmp_path)})
    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(ArtnError, match="tokenizer.json is not a tokenizer"):
        text(TEXTS, **{"model.weights": str(tmp_path)})
