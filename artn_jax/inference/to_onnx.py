"""Translates a JAX function to ONNX, one primitive at a time, with symbolic sizes left free."""

import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend import core
from onnx import helper, numpy_helper

from artn_jax.errors import ArtnError

_OPSET, _IR_VERSION = 18, 8
_OPSET_WITH_PATTERNS, _IR_VERSION_WITH_PATTERNS = 20, 9
_SAME_ARGUMENTS = {
    **{name.lower(): name for name in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Neg")},
    **{name.lower(): name for name in ("Exp", "Log", "Sqrt", "Erf", "Tanh", "Asinh")},
    **{"gt": "Greater", "ge": "GreaterOrEqual", "lt": "Less", "eq": "Equal"},
    "stop_gradient": "Identity",
}
_CHANNELS_FIRST, _CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


def convert(
    function: Callable[..., Any], weights: Any, x: jax.ShapeDtypeStruct, outputs: Sequence[str]
) -> Any:
    """The model of `function(weights, x)`."""
    graph = Graph({"input": x})
    results = graph.call(function, weights, {"input": x})
    return graph.model(dict(zip(outputs, results, strict=True)))


def _takes_rows(equation: Any) -> bool:
    """Whether a gather is `jnp.take(matrix, rows, axis=0, mode="clip")`."""
    table, p = equation.invars[0].aval, equation.params
    last_axis = equation.outvars[0].aval.ndim - 1
    wanted = jax.lax.GatherDimensionNumbers((last_axis,), (0,), (0,))
    return bool(
        p["dimension_numbers"] == wanted
        and p["slice_sizes"] == (1, table.shape[-1])
        and p["mode"] == jax.lax.GatherScatterMode.CLIP
    )


class Graph:
    """An ONNX graph that is being built. Values go by their names."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        """Each input has a `shape` and a `dtype`, which is `object` for strings."""
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._inputs = inputs
        self._sizes: dict[str, str] = {}
        for name, like in inputs.items():
            for axis, size in enumerate(like.shape):
                if jax.export.is_symbolic_dim(size) and str(size) not in self._sizes:
                    self._sizes[str(size)] = self.add("Shape", name, start=axis, end=axis + 1)

    def add(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"artn/{kind.lower()}_{len(self.nodes)}"  # Unlike the name of any user's column.
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: Any = None) -> str:
        name = f"artn/constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def integers(self, values: Sequence[int]) -> str:
        return self.constant(values, np.int64)

    def shape(self, sizes: Sequence[Any]) -> str:
        if not any(map(jax.export.is_symbolic_dim, sizes)):
            return self.integers(sizes)
        parts = [self._sizes.get(str(size)) or self.integers([size]) for size in sizes]
        return self.add("Concat", *parts, axis=0)

    def call(
        self, function: Callable[..., Any], weights: Any, arguments: Mapping[str, Any]
    ) -> list[tuple[str, Any]]:
        """Adds `function(weights, *arguments)`. Each result comes with its shape and type."""
        traced = jax.make_jaxpr(function)(weights, *arguments.values())
        results = self.run(traced, [*map(self.constant, jax.tree.leaves(weights)), *arguments])
        return list(zip(results, traced.out_avals, strict=True))

    def model(self, outputs: Mapping[str, tuple[str, Any]]) -> Any:
        def declare(name: str, like: Any) -> Any:
            shape = [str(x) if jax.export.is_symbolic_dim(x) else x for x in like.shape]
            kind = helper.np_dtype_to_tensor_dtype(np.dtype(like.dtype))
            return helper.make_tensor_value_info(name, kind, shape)

        ends = [helper.make_node("Identity", [x], [name]) for name, (x, _) in outputs.items()]
        body = helper.make_graph(
            [*self.nodes, *ends],
            "artn",
            [declare(name, like) for name, like in self._inputs.items()],
            [declare(name, like) for name, (_, like) in outputs.items()],
            self.constants,
        )
        opset, version = _OPSET, _IR_VERSION
        if any(node.op_type == "RegexFullMatch" for node in self.nodes):
            opset, version = _OPSET_WITH_PATTERNS, _IR_VERSION_WITH_PATTERNS
        opsets = [helper.make_opsetid("", opset)]
        return helper.make_model(
            body, opset_imports=opsets, ir_version=version, producer_name="artn_jax"
        )

    def run(self, traced: Any, arguments: list[str]) -> list[str]:
        jaxpr = traced.jaxpr
        names = dict(zip(jaxpr.invars, arguments, strict=True))
        names |= zip(jaxpr.constvars, map(self.constant, traced.consts), strict=True)

        def read(var: Any) -> str:
            literal = isinstance(var, core.Literal)
            return self.constant(var.val, var.aval.dtype) if literal else names[var]

        for equation in jaxpr.eqns:
            inputs = list(map(read, equation.invars))
            inner = equation.params.get("jaxpr") or equation.params.get("call_jaxpr")
            results = self.run(inner, inputs) if inner else [self._translate(equation, *inputs)]
            names |= zip(equation.outvars, results, strict=True)
        return list(map(read, jaxpr.outvars))

    def _translate(self, equation: Any, *inputs: str) -> str:
        name, p, out = equation.primitive.name, equation.params, equation.outvars[0].aval
        add, x = self.add, inputs[0]
        if name in _SAME_ARGUMENTS:
            return add(_SAME_ARGUMENTS[name], *inputs)
        match name:
            case "rsqrt":
                return add("Reciprocal", add("Sqrt", x))
            case "square":
                return add("Mul", x, x)
            case "ne":
                return add("Not", add("Equal", *inputs))
            case "select_n":
                return add("Where", x, inputs[2], inputs[1])
            case "convert_element_type":
                return add("Cast", x, to=helper.np_dtype_to_tensor_dtype(out.dtype))
            case "reduce_sum" | "reduce_max" | "reduce_min":
                kind = name.title().replace("_", "")
                return add(kind, x, self.integers(p["axes"]), keepdims=0)
            case "argmax":
                best = add("ArgMax", x, axis=p["axes"][0], keepdims=0)
                return add("Cast", best, to=helper.np_dtype_to_tensor_dtype(out.dtype))
            case "reshape" | "squeeze":
                return add("Reshape", x, self.shape(out.shape))
            case "transpose":
                return add("Transpose", x, perm=p["permutation"])
            case "concatenate":
                return add("Concat", *inputs, axis=p["dimension"])
            case "broadcast_in_dim":
                new = [axis for axis in range(out.ndim) if axis not in p["broadcast_dimensions"]]
                x = add("Unsqueeze", x, self.integers(new)) if new else x
                return add("Expand", x, self.shape(out.shape))
            case "slice" if set(p["strides"] or [1]) == {1}:
                return add("Slice", x, *map(self.shape, (p["start_indices"], p["limit_indices"])))
            case "pad" if not any(between for _, _, between in p["padding_config"]):
                pads = [sides[side] for side in (0, 1) for sides in p["padding_config"]]
                return add("Pad", x, self.integers(pads), inputs[1])
            case "gather" if _takes_rows(equation):
                rows = add("Squeeze", inputs[1], self.integers([-1]))
                last = equation.invars[0].aval.shape[0] - 1
                limits = (self.constant(row, equation.invars[1].aval.dtype) for row in (0, last))
                return add("Gather", x, add("Clip", rows, *limits))
            case "dot_general":
                return self._product(equation, *inputs)
            case "conv_general_dilated":  # Always NHWC with an HWIO kernel, in these networks.
                kernel = add("Transpose", inputs[1], perm=(3, 2, 0, 1))
                return self._windowed("Conv", [x, kernel], p["window_strides"], p["padding"])
            case "reduce_window_max":
                size, strides, padding = (
                    p[key][1:3] for key in ("window_dimensions", "window_strides", "padding")
                )
                return self._windowed("MaxPool", [x], strides, padding, kernel_shape=size)
        raise ArtnError(f"The operation {name} has no ONNX form here. Use --format stablehlo.")

    def _windowed(
        self, kind: str, inputs: list[str], strides: Any, padding: Any, **more: Any
    ) -> str:
        x = self.add("Transpose", inputs[0], perm=_CHANNELS_FIRST)
        # ONNX lists every axis's start before any end.
        pads = [int(pair[side]) for side in (0, 1) for pair in padding]
        y = self.add(kind, x, *inputs[1:], strides=strides, pads=pads, **more)
        return self.add("Transpose", y, perm=_CHANNELS_LAST)

    def _product(self, equation: Any, a: str, b: str) -> str:
        (summed_a, summed_b), (batch_a, batch_b) = equation.params["dimension_numbers"]
        rank_a, rank_b = (var.aval.ndim for var in equation.invars)
        if (tuple(summed_a), tuple(summed_b), rank_b) == ((rank_a - 1,), (0,), 2):
            return self.add("MatMul", a, b)
        left, right = string.ascii_lowercase[:rank_a], list(string.ascii_lowercase[-rank_b:])
        for i, j in zip((*summed_a, *batch_a), (*summed_b, *batch_b), strict=True):
            right[j] = left[i]
        kept = [left[i] for i in batch_a] + [c for c in left if c not in right]
        kept += [c for c in right if c not in left]
        return self.add("Einsum", a, b, equation=f"{left},{''.join(right)}->{''.join(kept)}")
