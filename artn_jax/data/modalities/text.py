"""Free text, which a frozen pretrained encoder embeds. A table's other columns are used with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from artn_jax import files, tuned
from artn_jax.data import tokens
from artn_jax.data.modalities.modality import Fitted, Modality, Request, choose_backbone, require
from artn_jax.data.modalities.table import last_columns
from artn_jax.data.preprocessor import ATTACHMENTS, Preprocessor, UserColumn, batch_shape
from artn_jax.data.readers.meaning import columns
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.schema import Column, Schema
from artn_jax.data.rows import Inputs
from artn_jax.errors import ArtnError, some_of
from artn_jax.models.bert import MAX_TOKENS, MULTILINGUAL, PADDING, WIDTH
from artn_jax.models.network import Architecture
from artn_jax.models.pretrained import ORIGINAL, RANDOM, published_config, tokenizer_file

_TOKENIZER = "tokenizer.json"
_LIMITS = range(8, MAX_TOKENS + 1)  # The prefix and the marks of start and end take up to 5.
# Where sentence-transformers keeps what an encoder was trained with.
_LENGTH_CONFIG, _POOLING_CONFIG = "sentence_bert_config.json", "1_Pooling/config.json"
_MOST_PIECES = 1.5  # For a word, on average. English takes about 1.1, and German about 2.


@dataclass(frozen=True, kw_only=True)
class Texts(Preprocessor):
    """The network takes `MAX_TOKENS` ids, and then the values of any other columns."""

    kind = "text"
    tokenizer: str = field(repr=False)  # The content of a `tokenizer.json`.
    limit: int = MAX_TOKENS  # Of a text's tokens. Format 2 did not store it.
    text_columns: Sequence[str] = ()  # Empty for a source of .txt files.
    columns: Sequence[Column] = ()
    header: Sequence[str] = ()  # The source's, for a file that has none.

    def schema(self) -> Schema:
        names = [*self.text_columns, *(column["name"] for column in self.columns)]
        return replace(super().schema(), header=self.header, names=names, columns=self.columns)

    def texts(self, collection: Collection) -> list[str]:
        """Each example's text. A row's columns of text are joined."""
        if collection.kind == "texts":
            return [file.text for file in collection.content]
        if collection.kind != "table":
            raise ArtnError(
                f"{collection.path} holds no text, as the source does. "
                "Give a table with a column of text, or .txt files."
            )
        return columns.to_texts(collection.content, self._text_columns_of(collection))

    def inputs(self, collection: Collection) -> np.ndarray:
        ids = self._token_ids(self.texts(collection))
        if not self.columns:
            return ids
        if collection.kind != "table":
            raise self._needs_columns(collection.path)
        # Float32 holds every whole number up to 16 million exactly, and so every id.
        others = columns.to_matrix(collection.content, self.columns)
        return np.hstack([ids, others], dtype=np.float32)

    def check(self, x: Any, shape: tuple[int, ...]) -> np.ndarray:
        if isinstance(x, str):
            raise ArtnError("The input is one string. Give a list of strings.")
        x = x if isinstance(x, np.ndarray) else np.array(x, object)
        if x.ndim == 1 and len(x):
            if self.columns:
                raise self._needs_columns("A list of texts")
            return self._token_ids(_as_strings(x))
        inputs = np.asarray(super().check(x, shape), np.float32)
        ids, count = inputs[:, :MAX_TOKENS], tokens.open_tokenizer(self.tokenizer).get_vocab_size()
        if not np.all((ids >= PADDING) & (ids < count) & (ids == np.rint(ids))):
            raise ArtnError(
                f"The inputs are not token ids. Give a list of strings, or whole numbers below "
                f"{count:,} with {PADDING} as padding."
            )
        return inputs

    def check_description(self, shape: tuple[int, ...]) -> None:
        if shape != (MAX_TOKENS + len(self.input_names() or ()),):
            raise ValueError(f"its columns do not give the shape {shape}")
        if self.limit not in _LIMITS:
            raise ValueError(f"it limits a text to {self.limit!r} tokens")

    def describe_input(self, shape: tuple[int, ...]) -> str:
        ids = f"token ids from the model's {_TOKENIZER}, padded at the end with {PADDING}"
        if self.limit < MAX_TOKENS:
            ids += f" (at most {self.limit} for a text)"
        if not self.columns:
            return f"int32 [batch, tokens]: up to {MAX_TOKENS} {ids}"
        return (
            f"float32 {batch_shape(shape)}: {MAX_TOKENS} {ids}, and then the other columns, "
            "with NaN for a missing number, and zeros for a missing category"
        )

    def example_inputs(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        count = tokens.open_tokenizer(self.tokenizer).get_vocab_size()
        ids = rng.integers(count, size=(shape[0], MAX_TOKENS), dtype=np.int32)
        ids[np.arange(MAX_TOKENS) >= rng.integers(1, 32, (shape[0], 1))] = PADDING
        if not self.columns:
            return ids
        others = rng.normal(size=(shape[0], shape[1] - MAX_TOKENS))
        return np.hstack([ids, others], dtype=np.float32)

    def input_names(self) -> list[str] | None:
        """Those of the columns after the token ids."""
        return columns.feature_names(self.columns) or None

    def vector_names(self) -> list[str] | None:
        names = self.input_names()
        return names and [*(f"text feature {number}" for number in range(WIDTH)), *names]

    def empty_row(self) -> np.ndarray | None:
        gaps = np.full((1, len(self.input_names() or ())), np.nan)
        return np.hstack([self._token_ids([""]), gaps], dtype=np.float32) if gaps.size else None

    def user_columns(self, inputs: Inputs) -> list[UserColumn]:
        x = np.asarray(inputs)
        has_text = (x[:, :MAX_TOKENS] != self._token_ids([""])).any(1)
        text = UserColumn(", ".join(self.text_columns) or "text", np.where(has_text, 0, np.nan))
        return [replace(text, categories=["some text"]), *last_columns(x, self.columns)]

    def to_json(self) -> dict[str, Any]:
        stored = super().to_json()
        stored[ATTACHMENTS] = {_TOKENIZER: stored.pop("tokenizer")}
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return super().from_json({**stored, "tokenizer": stored[ATTACHMENTS][_TOKENIZER]})

    def _token_ids(self, texts: Sequence[str]) -> np.ndarray:
        return tokens.token_ids(tokens.open_tokenizer(self.tokenizer), texts, self.limit)

    def _text_columns_of(self, collection: Collection) -> Sequence[str]:
        """The source's. Where it had one text and nothing else, any name for that will do."""
        table, names = collection.content, self.text_columns
        if self.columns or len(names) > 1 or (names and names[0] in table):
            return names
        found = table.names if len(table.names) == 1 else collection.survey.texts
        if len(found) == 1 or (found and not names):
            return list(found)
        return names or ["text"]

    def _needs_columns(self, source: object) -> ArtnError:
        names = [*self.text_columns, *(column["name"] for column in self.columns)]
        return ArtnError(
            f"{source} has only text, and the source is a table of {some_of(names)}. "
            "Give a table with those columns, or adapt with --ignore for all but the text."
        )


def fit(request: Request) -> Fitted:
    backbone = choose_backbone(request, "e5_small", takes="text")
    fixed = {"model.backbone": backbone, "model.frozen_stages": -1, "data.normalize": "none"}
    keys = require(request, fixed) | tuned.reversal_keys(request.method)
    weights = request.keys.get("model.weights", "")
    encoder = Architecture(backbone, weights)
    tokenizer = tokens.read_tokenizer(tokenizer_file(encoder))
    keys["data.tokens"] = limit = _limit(encoder, request.keys.get("data.tokens"))
    preprocessor = Texts(tokenizer=tokenizer, limit=limit, label=request.label_name)
    if request.source.kind == "table":
        survey = request.source.survey
        preprocessor = replace(
            preprocessor, text_columns=survey.texts, columns=survey.columns, header=survey.header
        )
    source, target = preprocessor.inputs(request.source), preprocessor.inputs(request.target)

    notes = [f"Text: each becomes {WIDTH} features of a frozen encoder, {weights or backbone}."]
    if long := sum(np.count_nonzero(x[:, limit - 1] != PADDING) for x in (source, target)):
        notes.append(
            f"{long:,} text(s) reach the limit of {limit} tokens. "
            "A longer text keeps its start and its end."
        )
    warnings = _pooling_warnings(encoder) + [
        warning
        for domain in (request.source, request.target)
        for warning in _doubts(domain, preprocessor, is_english=not weights)
    ]
    if not preprocessor.columns:
        vectors, numeric, keys = "embeddings", None, tuned.head_keys(request.method) | keys
    else:
        # A feature has no unit of its own to correct, so like categories they share one scale.
        numeric = np.append(np.zeros(WIDTH, bool), columns.numeric_mask(preprocessor.columns))
        vectors, keys = "measurements", tuned.TABLES | keys
        notes.append(f"The other {len(preprocessor.columns)} column(s) are used beside them.")
    return Fitted(
        preprocessor,
        source,
        target,
        keys,
        tuple(notes),
        tuple(warnings),
        vectors=vectors,
        numeric=numeric,
    )


def _limit(encoder: Architecture, asked: int | None) -> int:
    """How many tokens a text keeps: no more than the encoder was trained to read, unless asked."""
    if asked is None:
        stated = published_config(encoder, _LENGTH_CONFIG) if encoder.weights else {}
        own = stated.get("max_seq_length")
        return own if isinstance(own, int) and own in _LIMITS else MAX_TOKENS
    if asked not in _LIMITS:
        raise ArtnError(f"data.tokens must be from {_LIMITS[0]} to {MAX_TOKENS}, not {asked}.")
    return asked


def _pooling_warnings(encoder: Architecture) -> list[str]:
    """The backbone takes the mean of the tokens, which is what the default weights learned."""
    if encoder.weights in ("", RANDOM, ORIGINAL):
        return []
    config = published_config(encoder, _POOLING_CONFIG)
    # Earlier files have a flag for each way of pooling, and later ones name it.
    flags = [key for key, value in config.items() if key.startswith("pooling_mode_") and value]
    named = np.atleast_1d(config.get("pooling_mode") or flags)
    modes = [re.sub("^pooling_mode_|_tokens?$", "", str(mode)) for mode in named]
    if modes == ["mean"]:
        return []
    found = f"was trained with {' and '.join(modes)} pooling"
    if not modes:
        found = f"has no {_POOLING_CONFIG} that says how it pools its tokens"
    return [
        f"The encoder {encoder.weights} {found}. Here its tokens are averaged, and the features "
        "may be poor unless it was trained for that. Prefer an encoder with mean pooling."
    ]


def _doubts(domain: Collection, preprocessor: Texts, is_english: bool) -> list[str]:
    """Warnings about texts that the encoder can make little of."""
    texts, warnings = preprocessor.texts(domain), []
    if empty := sum(not text.strip() for text in texts):
        warnings.append(f"{domain.path} has {empty:,} empty text(s), which all look the same.")
    tokenizer = tokens.open_tokenizer(preprocessor.tokenizer)
    if is_english and tokens.pieces_per_word(tokenizer, texts) > _MOST_PIECES:
        warnings.append(
            f"Many words in {domain.path} are new to the encoder, which knows only English. If "
            f"they are in another language, add --config.model.weights={MULTILINGUAL}."
        )
    return warnings


def _as_strings(values: Any) -> list[str]:
    for value in values:
        if not isinstance(value, str):
            raise ArtnError(f"{value!r} is not a text. Give strings, with '' for an empty one.")
    return list(values)


def _accepts(source: Collection) -> bool:
    return source.kind == "texts" or (source.kind == "table" and bool(source.survey.texts))


def _digests(collection: Collection) -> list[str] | None:
    if collection.kind != "texts":
        return None
    return [files.digest([file.text.encode(errors="replace")]) for file in collection.content]


MODALITY = Modality("text", _accepts, fit, (Texts,), _digests)
