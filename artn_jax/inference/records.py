"""`artn export --records`: an ONNX file that takes the user's columns as they are."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from onnx import TensorProto

from artn_jax import files
from artn_jax.data.modalities.table import Columns, Matrix
from artn_jax.data.modalities.text import Texts
from artn_jax.data.readers.formats.cells import TRUTH
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.meaning.labels import truth_of, value_of
from artn_jax.data.readers.meaning.schema import Column
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference import export
from artn_jax.inference.model import Model, unrounded
from artn_jax.inference.outputs import decide
from artn_jax.inference.to_onnx import Graph
from artn_jax.models.bert import MAX_TOKENS
from artn_jax.models.layers import Mode

TOKENS = "token_ids"
_PROBES = 6


class _Like(NamedTuple):
    shape: tuple[Any, ...]
    dtype: Any


def export_records(model: Model, path: files.PathLike) -> tuple[float, list[str]]:
    """Returns the largest difference that the check found, and the outputs' names."""
    model = unrounded(model)
    columns, has_text = _columns(model), isinstance(model.preprocessor, Texts)
    batch, tokens = export.token_shape()
    inputs = {name: _Like((batch,), _type_of(column)) for name, column in columns.items()}
    graph = Graph(({TOKENS: _Like((batch, tokens), np.int32)} if has_text else {}) | inputs)
    arguments = {TOKENS: jax.ShapeDtypeStruct((batch, tokens), np.int32)} if has_text else {}
    if columns:
        parts = [x for item in columns.items() for x in _encoded(graph, *item, model)]
        matrix = graph.add("Concat", *parts, axis=1)
        arguments[matrix] = jax.ShapeDtypeStruct((batch, len(parts)), np.float32)

    def forward(variables: Any, *parts: Any) -> tuple[Any, ...]:
        vectors = [model.embedding(variables, parts[0], Mode()), *parts[1:]]
        _, outputs, novelty = model.head(variables, jnp.hstack(vectors), Mode(), model.novelty)
        return tuple(_outputs(model, outputs, novelty).values())

    with jax.default_matmul_precision("highest"):
        records, x = _probes(model, columns)
        predicted = model.predict(x)
        wanted = _outputs(model, predicted.probabilities, predicted.novelty)
        results = dict(zip(wanted, graph.call(forward, model.variables, arguments), strict=True))
    if "label" in results:
        names = np.array(list(map(str, model.classes)), object)
        label = graph.add("Gather", graph.constant(names), results["label"][0])
        results["label"] = label, _Like((batch,), object)
        del wanted["label"]  # It follows from the probabilities.
    named = {f"predicted_{name}" if name in inputs else name: x for name, x in results.items()}
    content, session = export.opened(graph.model(named), model.output.notes())

    def run(count: int) -> Any:
        found = session.run(None, {name: cells[:count] for name, cells in records.items()})
        return found[-len(wanted) :]

    gap = export.largest_gap(run, wanted.values(), _PROBES)
    return export.write_if_close(path, content, gap, "Remove --records."), list(named)


def describe_inputs(model: Model) -> str:
    columns, parts = _columns(model), []
    if isinstance(model.preprocessor, Texts):
        parts.append(f"{TOKENS} as int32 [batch, tokens], from the model's tokenizer.json")
    for kind, words in (
        (np.float32, "float32 [batch], with NaN for a gap"),
        (np.float64, "float64 [batch], with NaN for a gap"),
        (object, "strings [batch], with an empty one for a gap"),
    ):
        if names := [name for name, column in columns.items() if _type_of(column) is kind]:
            parts.append(f"{some_of(names)} as {words}")
    return "; ".join(parts)


def _columns(model: Model) -> dict[str, Column]:
    """By the name of each one's input."""
    found = model.preprocessor
    columns: Sequence[Column]
    if isinstance(found, Columns | Texts):
        columns = found.columns
    elif isinstance(found, Matrix) and found.names:
        pairs = zip(found.names, found.offsets or [0] * found.width, strict=True)
        columns = [{"name": name} | ({"offset": x} if x else {}) for name, x in pairs]
    else:
        raise ArtnError("--records needs a model of text or of named columns. Remove it.")
    return {x["name"] + (f" ({x['part']})" if "part" in x else ""): x for x in columns}


def _type_of(column: Column) -> type:
    return object if "categories" in column else np.float64 if "offset" in column else np.float32


def _encoded(graph: Graph, name: str, column: Column, model: Model) -> list[str]:
    """What `columns.to_matrix` does, as values of `[batch, 1]`."""
    x, kind = graph.add("Unsqueeze", name, graph.integers([1])), _type_of(column)
    if "categories" in column:
        marks = [graph.add("RegexFullMatch", x, pattern=one) for one in _patterns(column)]
        return [graph.add("Cast", mark, to=TensorProto.FLOAT) for mark in marks]
    for code in map(value_of, model.preprocessor.missing):
        if isinstance(code, Decimal):
            is_code = graph.add("Equal", x, graph.constant(float(code), kind))
            x = graph.add("Where", is_code, graph.constant(np.nan, kind), x)
    if "offset" in column:
        x = graph.add("Sub", x, graph.constant(column["offset"], kind))
    return [graph.add("Cast", x, to=TensorProto.FLOAT)]


def _patterns(column: Column) -> list[str]:
    """For each category, the spellings that `labels.match_names` takes for it."""
    categories = column["categories"]
    truths, counts = list(map(truth_of, categories)), Counter(map(value_of, categories))
    are_truths = None not in truths and len(set(truths)) == len(truths)
    found = []
    for category, truth in zip(categories, truths, strict=True):
        if counts[value_of(category)] > 1:
            found.append(rf"\s*{re.escape(category)}\s*")
            continue
        words = {category, fold(category)}
        if are_truths:
            words |= {str(truth), *(word for word, value in TRUTH.items() if value == truth)}
        found.append(rf"(?i)\s*({'|'.join(sorted(set(map(_pattern, words))))})\s*")
    return found


def _pattern(word: str) -> str:
    if not re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", word):
        return r"\s+".join(map(re.escape, word.split()))
    whole, _, fraction = word.replace(",", ".").removeprefix("-").partition(".")
    ending = f"[.,]{fraction.rstrip('0')}0*" if fraction.strip("0") else "([.,]0*)?"
    return ("-" if word.startswith("-") else r"\+?") + f"0*{int(whole)}{ending}"


def _outputs(model: Model, outputs: Any, novelty: Any) -> dict[str, Any]:
    if model.output.is_number:
        return model.output.exported(outputs)
    found = {"label": decide(outputs, model.point), "probabilities": outputs}
    return found if novelty is None else found | {"novelty": novelty}


def _probes(model: Model, columns: dict[str, Column]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Random records, the last of which is all gaps, and the same as the network takes them."""
    rng, records, parts = np.random.default_rng(0), {}, []
    shape = (_PROBES, *model.input_shape)
    usual = model.preprocessor.example_inputs(rng, shape)
    if usual is not None:
        records[TOKENS] = usual[:, :32].astype(np.int32)
        parts.append(usual[:, :MAX_TOKENS])
    else:
        usual = model.scaler.typical_inputs(rng, shape) if model.scaler else rng.random(shape)
    for name, column in columns.items():
        if categories := column.get("categories"):
            places = np.append(rng.integers(len(categories), size=_PROBES - 1), -1)
            records[name] = np.array([*categories, ""], object)[places]
            parts.append(places[:, None] == np.arange(len(categories)))
        else:
            # In float64, or a large offset would round the values away.
            values = np.append(usual[:-1, sum(x.shape[1] for x in parts)].astype(float), np.nan)
            records[name] = (values + column.get("offset", 0)).astype(_type_of(column))
            parts.append(values[:, None])
    return records, np.hstack(parts, dtype=np.float32)
