"""Exports a saved model, and writes the file only once its outputs match ours."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import jax
import numpy as np

from artn_jax import files
from artn_jax.data.preprocessor import Preprocessor
from artn_jax.data.scalers import Scaler
from artn_jax.errors import ArtnError, check_choice
from artn_jax.inference.outputs import Output
from artn_jax.models.bert import MAX_TOKENS
from artn_jax.models.layers import Mode, Variables
from artn_jax.models.network import Architecture, is_embedded

_TOLERANCE = 1e-3  # Relative to the largest value of an output.

Exported = tuple[bytes, Callable[[np.ndarray], Any]]  # A file, and a way to run what it holds.


class Exportable(Protocol):
    """What an export needs of a `Model`, whose own `export` method calls this module."""

    @property
    def architecture(self) -> Architecture: ...
    @property
    def output(self) -> Output: ...
    @property
    def input_shape(self) -> tuple[int, ...]: ...
    @property
    def variables(self) -> Variables: ...
    @property
    def preprocessor(self) -> Preprocessor: ...
    @property
    def scaler(self) -> Scaler | None: ...
    def forward(self, variables: Variables, x: Any, mode: Mode) -> tuple[Any, Any]: ...
    def run(self, inputs: Any) -> tuple[np.ndarray, np.ndarray]: ...


def export(model: Exportable, form: str, path: files.PathLike) -> float:
    """Writes "onnx" or "stablehlo", and returns the largest difference that the check found."""

    def forward(variables: Any, x: jax.Array) -> tuple[jax.Array, ...]:
        found = model.forward(variables, model.preprocessor.arrange(x), Mode())
        return tuple(_named(model, *found).values())

    x = _probes(model)
    shape = (*jax.export.symbolic_shape("batch"), *x.shape[1:])
    if model.preprocessor.kind == "text" and x.shape[1] == MAX_TOKENS:
        shape = token_shape()
    check_choice("format", form, ("onnx", "stablehlo"))
    write = {"onnx": _onnx, "stablehlo": _stablehlo}[form]
    # A GPU's default precision would hide faults, or pass for one.
    with jax.default_matmul_precision("highest"):
        try:
            content, run = write(model, forward, jax.ShapeDtypeStruct(shape, x.dtype))
        except (TypeError, jax.errors.InconclusiveDimensionOperation) as error:
            # `_DimExpr` is JAX's type for the free batch size. Other type errors are not about it.
            if isinstance(error, TypeError) and "_DimExpr" not in str(error):
                raise
            raise ArtnError(
                "An export takes batches of any size, but your module needs that size as a number. "
                "Write `x.shape[0]` in place of `len(x)`, and do not branch or loop on it."
            ) from error
        ours = _named(model, *model.run(x)).values()
        gap = largest_gap(lambda count: run(x[:count]), ours, len(x))
    return write_if_close(path, content, gap, "Try the other --format.")


def token_shape() -> tuple[Any, ...]:
    """Texts need padding only to the longest of their batch."""
    limit = [f"tokens <= {MAX_TOKENS}"]
    return tuple(jax.export.symbolic_shape("batch, tokens", constraints=limit))


def largest_gap(run: Callable[[int], Any], wanted: Iterable[np.ndarray], rows: int) -> float:
    """`run` gives an export's outputs for the first so many of the rows."""
    gaps = [
        np.abs(theirs - ours[:count]).max() / max(np.abs(ours).max(), 1e-6)
        for count in (1, rows)
        for theirs, ours in zip(run(count), wanted, strict=True)
    ]
    return float(np.max(gaps))


def write_if_close(path: files.PathLike, content: bytes, gap: float, fix: str) -> float:
    if not gap <= _TOLERANCE:
        raise ArtnError(
            f"The exported model's outputs differ from ours by {gap:.1e}, so {path} was not "
            f"written. {fix}"
        )
    files.write(path, content)
    return gap


def output_names(model: Exportable) -> list[str]:
    width = model.output.width
    return list(_named(model, np.zeros((1, 1)), np.zeros((1, width), np.float32)))


def _named(model: Exportable, features: Any, outputs: Any) -> dict[str, Any]:
    """The features come second, whatever else there is."""
    first, *others = model.output.exported(outputs).items()
    return dict([first, ("features", features), *others])


def describe_input(model: Exportable) -> str:
    return model.preprocessor.describe_input(model.input_shape)


def describe_readers(form: str) -> str:
    """What can open the file. JAX offers no way to write StableHLO for an older version."""
    if form == "onnx":
        return "Opens in: ONNX Runtime"
    return (
        f"Opens in: JAX {jax.__version__}, and its releases of the next six months. An older JAX "
        "may refuse it, so export with the oldest one that must open it."
    )


def _onnx(model: Exportable, forward: Any, x: jax.ShapeDtypeStruct) -> Exported:
    from artn_jax.inference.to_onnx import convert

    graph = convert(forward, model.variables, x, output_names(model))
    notes = model.output.notes() | {"input": describe_input(model)}
    if names := model.preprocessor.input_names():
        notes["columns"] = names
    content, session = opened(graph, notes)
    return content, lambda batch: session.run(None, {"input": batch})


def opened(graph: Any, notes: Mapping[str, Any]) -> tuple[bytes, Any]:
    """An ONNX model's file with these notes, and a session that runs the file."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnx
    import onnxruntime

    onnx.helper.set_model_props(graph, {name: json.dumps(note) for name, note in notes.items()})
    content = graph.SerializeToString()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 2  # A set number stops it from pinning threads to cores.
    return content, onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def _stablehlo(model: Exportable, forward: Any, x: jax.ShapeDtypeStruct) -> Exported:
    function = jax.jit(lambda batch: forward(model.variables, batch))
    content = jax.export.export(function, platforms=("cpu", "cuda", "tpu"))(x).serialize()
    return bytes(content), jax.export.deserialize(content).call


def _probes(model: Exportable) -> np.ndarray:
    """Five random inputs, in the range that the model was trained on."""
    rng, shape = np.random.default_rng(0), (5, *model.input_shape)
    if (examples := model.preprocessor.example_inputs(rng, shape)) is not None:
        return examples
    scaler = None if is_embedded(model.architecture) else model.scaler
    x = scaler.typical_inputs(rng, shape) if scaler else rng.random(shape)
    return np.asarray(x, np.float32)
