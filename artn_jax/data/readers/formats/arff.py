"""Reads Weka's ARFF, with the types and classes that it declares.

SciPy's reader refuses strings and accented letters, and neither it nor liac-arff takes weights or
a comment after a row.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells, delimited, text_files
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.layout import Layout, Row
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import Declared, Table
from artn_jax.errors import ArtnError, some_of

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
# A percent sign starts a comment, unless it ends a value such as 50%.
_TOKEN = re.compile(rf"{_QUOTED}|[,}}]|%.*|\{{[^}}]*\}}|(?:[^,%\t{{}} ]|(?<=\d)%(?=[,}}]|$))+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_TYPES = {
    **dict.fromkeys(("numeric", "real", "integer"), Declared.NUMBERS),
    "string": Declared.STRINGS,
    "date": Declared.DATES,
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: Declared
    values: tuple[str, ...] = ()  # Those of a nominal one.


def read_arff(path: Path, encoding: str | None) -> Table:
    attributes: list[_Attribute] = []
    weights: list[float] = []
    with text_files.open_text(path, encoding) as file:
        lines = (
            (at, text) for at, line in enumerate(file, 1) if (text := line.strip())[:1] not in "%"
        )
        for number, text in lines:
            if text.lower().startswith("@data"):
                break
            if found := _ATTRIBUTE.match(text):
                attributes.append(_attribute(f"{path}, line {number}", *found.groups()))
        else:
            attributes = []
        if not attributes:
            raise ArtnError(f"{path} is not ARFF. It needs @attribute lines, then @data and rows.")
        names = [attribute.name for attribute in attributes]
        rows = _rows(path, lines, len(names), weights)
        table = delimited.build(path, rows, Layout(names, len(names), 0, has_comments=False))
    return replace(
        table,
        columns=tuple(_typed(table, attribute) for attribute in attributes),
        declared={fold(attribute.name): attribute.kind for attribute in attributes},
        weights=np.array(weights) if set(weights) != {1} else None,
        last_is_label=True,
        decimal=".",
    )


def _attribute(place: str, name: str, kind: str) -> _Attribute:
    name = _unquoted(name).strip()
    if kind.startswith("{"):
        values = [_unquoted(value).strip() for value in _split(kind[1:])]
        return _Attribute(name, Declared.NOMINAL, tuple(values))
    word = re.split(r"\W", kind.lower())[0]
    if word not in _TYPES:
        raise ArtnError(
            f"{place}: attributes of the type '{word}' are not read. Declare it numeric, string, "
            "date or nominal. Save series of several channels with numpy.savez(path, X=X, y=y)."
        )
    return _Attribute(name, _TYPES[word])


def _rows(
    path: Path, lines: Iterator[tuple[int, str]], width: int, weights: list[float]
) -> Iterator[Row]:
    """Adds each row's weight to `weights`."""
    for number, text in lines:
        if text.startswith("{"):
            raise ArtnError(f"{path}: sparse ARFF is not read. Save it as plain ARFF or svmlight.")
        values, weight = _split(text), "1"
        if len(values) == width + 1 and values[-1].startswith("{"):
            weight = values.pop()[1:-1].strip()
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", weight):
            raise ArtnError(
                f"{path}, line {number} has the weight '{weight[:40]}'. Give a number from 0 up."
            )
        weights.append(float(weight))
        yield number, ["" if value == "?" else _unquoted(value) for value in values]


def _split(text: str) -> list[str]:
    """The values before a comment or a closing brace. Commas separate them, or else white space."""
    if "," in text and not re.search(r"""['"%{}]""", text):
        return [value.strip() for value in text.split(",")]
    tokens = []
    for token in _TOKEN.finditer(text):
        if token[0][0] in "%}":
            break
        tokens.append(token)
    weight = [tokens.pop()[0]] if tokens and tokens[-1][0].startswith("{") else []
    if weight and tokens and tokens[-1][0] == ",":
        tokens.pop()
    commas = [token.start() for token in tokens if token[0] == ","]
    if not commas:
        return [*(token[0] for token in tokens), *weight]
    spans = zip([-1, *commas], [*commas, tokens[-1].end()], strict=True)
    return [*(text[start + 1 : end].strip() for start, end in spans), *weight]


def _unquoted(value: str) -> str:
    if value[:1] not in ("'", '"') or not re.fullmatch(_QUOTED, value):
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _typed(table: Table, attribute: _Attribute) -> Cells:
    column = table[attribute.name]
    if attribute.kind == Declared.NOMINAL:
        wrong = ~np.asarray(pc.is_in(column, pa.array(["", *attribute.values])))
        expected = f"one of {some_of(attribute.values)}"
    elif attribute.kind == Declared.NUMBERS:
        gaps = cells.are_missing(column)
        if (values := cells.readings(column).get(".")) is not None:
            is_whole = (gaps | cells.matching(column, r"^[-+]?\d{1,15}$")).all()
            return pa.array(values, from_pandas=True).cast(pa.int64() if is_whole else pa.float64())
        wrong, expected = ~(gaps | cells.are_numbers(column, ".")), "a number"
    else:
        return column
    if wrong.any():
        row = int(wrong.argmax())
        raise ArtnError(
            f"{table.place(row)}: '{attribute.name}' is declared to be {expected}, and is "
            f"{column[row].as_py()[:40]!r}. Correct the row or the @attribute line."
        )
    return column
