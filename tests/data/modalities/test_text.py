import json
import re
import shutil

import huggingface_hub
import numpy as np
import pandas as pd
import pytest

from artn_jax.data.modalities import restore_preprocessor
from artn_jax.data.tokens import token_ids
from artn_jax.errors import ArtnError
from artn_jax.inference.embedder import Embedder
from artn_jax.models.bert import MAX_TOKENS, MULTILINGUAL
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
    assert found.numeric.tolist() == [False] * 384 + [True, False, False]
    with pytest.raises(ArtnError, match="has only text, and the source is a table of review"):
        found.preprocessor.check(TEXTS, found.source.shape[1:])
    with pytest.raises(ArtnError, match="missing the column price"):
        text(MIXED, MIXED[["review", "shop"]])


def test_long_and_empty_texts_are_counted(text):
    found = text(TEXTS, ["good " * 300, "", None, "bad day"])
    assert len(found.target) == 4 and "1 text(s) reach the limit" in found.notes[1]
    assert "target has 2 empty text(s)" in found.warnings[0]


@pytest.mark.parametrize(
    ("stated", "keys", "limit"),
    [(16, {}, 16), (512, {}, 256), (None, {}, 256), (16, {"data.tokens": 33}, 33)],
)
def test_a_text_keeps_no_more_tokens_than_the_encoder_learned_to_read(
    text, encoder, tmp_path, stated, keys, limit
):
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": stated}))
    long = f"good {'day ' * 300}bad"
    found = text(TEXTS, [long, "bad"], **{"model.weights": str(folder)}, **keys)
    whole = word_tokenizer(WORDS).encode(f"query: {long}").ids
    kept = whole[:4] + whole[4:5] * (limit - 6) + whole[-2:]
    assert found.target[0].tolist() == kept + [-1] * (MAX_TOKENS - limit)
    assert found.keys["data.tokens"] == limit and f"limit of {limit} tokens" in found.notes[1]
    restored = restore_preprocessor(found.preprocessor.to_json())
    np.testing.assert_array_equal(restored.check([long], (MAX_TOKENS,)), found.target[:1])


def test_a_limit_out_of_range_is_refused(text):
    with pytest.raises(ArtnError, match="data.tokens must be from 8 to 256, not 512"):
        text(TEXTS, **{"data.tokens": 512})


@pytest.mark.parametrize(
    ("config", "warning"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, None),
        ({"pooling_mode": "mean"}, None),
        ({"pooling_mode_mean_tokens": False, "pooling_mode_cls_token": True}, "with cls pooling"),
        ({"pooling_mode": ["mean", "max"]}, "with mean and max pooling"),
        (None, "has no 1_Pooling/config.json"),
    ],
)
def test_an_encoder_that_does_not_pool_by_the_mean_gets_a_warning(
    text, encoder, tmp_path, config, warning
):
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    path = folder / "1_Pooling/config.json"
    path.write_text(json.dumps(config)) if config else path.unlink()
    found = text(TEXTS, **{"model.weights": str(folder)}).warnings
    assert [warning in one for one in found] == [True] if warning else not found


def test_the_recommended_encoder_is_pinned_and_its_configs_are_optional(text, encoder, monkeypatch):
    asked = {}

    def download(name, file, revision):
        asked[file] = revision
        if not (encoder / file).exists():
            raise huggingface_hub.errors.EntryNotFoundError(file)
        return encoder / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    found = text(TEXTS, **{"model.weights": MULTILINGUAL})
    assert found.keys["data.tokens"] == MAX_TOKENS and not found.warnings
    assert len(asked) == 4 and all(re.fullmatch("[0-9a-f]{40}", one) for one in asked.values())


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
