"""Labels that are numbers to predict: their gaps, their unit and their decimal mark."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.outliers import fences, gap_codes, outside
from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.names import NO_LABEL, Labels
from artn_jax.data.readers.formats.tables import LARGEST, Table, trimmed
from artn_jax.data.readers.meaning import gap_codes as codes
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.numbers import read_numbers
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, some_of

_BINS = 5
_FEWEST_IN_BIN = 5
_SIGN = r"(?P<sign>R?\$|[€£¥₹%]|USD|EUR|GBP|CHF)"
_CODES = {"USD": "$", "EUR": "€", "GBP": "£"}


def read_values(labels: Labels, where: object, reading: Reading) -> np.ndarray:
    """Cells such as `12,5 mg` and `$1,200` as float64, with NaN for a gap or a `--missing` code.

    `12%` is 12, so that answers are in the units that were written. `where` names the file.
    """
    return _read(labels, where, reading, None)[0]


def with_values(collection: Collection, missing: Sequence[str] = ()) -> Collection:
    """Respells each label as Python writes a float, and notes their unit.

    `missing` are more codes for a gap. The collection's other columns help to settle the mark.
    """
    reading = replace(collection.reading, missing=(*missing, *collection.reading.missing))
    values, unit = _read(collection.labels, collection.path, reading, collection.table)
    return replace(collection, labels=spelled(values), unit=unit)


def with_usable_values(collection: Collection, missing: Sequence[str] = ()) -> Collection:
    """`with_values`, for a file that needs no labels. It loses them if they are not numbers."""
    try:
        return with_values(collection, missing)
    except ArtnError as error:
        warnings = (*collection.warnings, f"The labels of {collection.path} are not used. {error}")
        return replace(collection, labels=[None] * len(collection), warnings=warnings)


def spelled(values: np.ndarray) -> Labels:
    return [repr(x) if x == x else None for x in values.tolist()]


def values_of(labels: Labels) -> np.ndarray:
    """The numbers again, of labels that `with_values` has respelled."""
    return np.array([np.nan if x is None else float(x) for x in labels], np.float64)


def shared_unit(collections: Sequence[Collection]) -> str:
    """The unit that the labels are written with, or "". Files may leave it out, but not differ."""
    written = [one for one in collections if one.unit]
    if len(cells.unit_names(pa.array([one.unit for one in written], pa.string()))) > 1:
        units = some_of([f"{one.path} has {one.unit}" for one in written])
        raise ArtnError(f"The labels are in different units: {units}. Convert them to one.")
    return written[0].unit if written else ""


def check_varies(values: np.ndarray, where: object) -> None:
    known = values[~np.isnan(values)]
    if not len(known):
        raise ArtnError(f"{where} has no labels. The source needs a number in each line or row.")
    if known.min() == known.max():
        raise ArtnError(
            f"Every label of {where} is {known[0]:g}. Regression needs at least two values. "
            "Name another column with --label-column."
        )


def bin_edges(values: np.ndarray) -> np.ndarray:
    """The values at which a new quantile starts. There are two to five bins, and none is empty."""
    known = values[~np.isnan(values)]
    count = int(np.clip(len(known) // _FEWEST_IN_BIN, 2, _BINS))
    edges = np.unique(np.quantile(known, np.arange(1, count) / count, method="higher"))
    above = known[known > known.min()]
    return np.unique(np.maximum(edges, above.min()))


def bin_numbers(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right")).astype(np.int32)


def bin_names(edges: np.ndarray) -> tuple[str, ...]:
    short = [f"{edge:g}" for edge in edges]
    names = short if len(set(short)) == len(edges) else list(map(repr, edges.tolist()))
    between = [f"{low} to {high}" for low, high in zip(names, names[1:], strict=False)]
    return f"below {names[0]}", *between, f"{names[-1]} or more"


def describe(values: np.ndarray, unit: str) -> str:
    low, middle, high = (_shown(x) for x in np.nanquantile(values, (0, 0.5, 1)))
    number = f"a number in {unit}" if unit else "a number"
    return f"The label is {number}, from {low} to {high}, with a median of {middle}."


def doubts(values: np.ndarray, where: object) -> list[str]:
    """A warning about labels that look like a code for a gap, or like slips."""
    known = values[~np.isnan(values)][:, None]
    if not len(known):
        return []
    if not np.isnan(code := gap_codes(known)[0]):
        return [
            f"{np.sum(known == code):,} labels of {where} are {code:g}, far from all others. If "
            f"that means no label, add --missing={code:g}."
        ]
    if len(wild := known[outside(known, fences(known))]):
        return [
            f"{len(wild):,} label(s) of {where} lie far from the rest, such as "
            f"{_shown(wild[np.abs(wild).argmax()])}. If they are slips, correct or empty them."
        ]
    return []


def _shown(value: float) -> str:
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def _read(
    labels: Labels, where: object, reading: Reading, table: Table | None
) -> tuple[np.ndarray, str]:
    written = trimmed(pa.array(list(labels), pa.string()))
    distinct = pc.unique(written)
    rows = np.asarray(pc.index_in(written, distinct))
    found = codes.emptied(distinct, reading.missing)
    is_gap = cells.are_missing(found) | np.isin(pc.utf8_lower(found).to_pylist(), NO_LABEL)
    if is_gap.all():
        return np.full(len(labels), np.nan), ""
    found = pc.if_else(pa.array(is_gap), "", found)
    numbers, units = _split(found)
    if (wrong := ~(is_gap | cells.are_numbers(numbers))).any():
        texts = some_of([f"'{x[:40]}'" for x in found.filter(pa.array(wrong)).to_pylist()], 4)
        fix = "Correct or empty those cells, or name them in --missing."
        if wrong.sum() == np.sum(~is_gap):
            fix = "Name another column with --label-column. If they are classes, drop --regression."
        raise ArtnError(f"{where} has labels that are not numbers: {texts}. {fix}")
    names = cells.unit_names(units)
    if len(names) > 1:
        raise ArtnError(
            f"The labels of {where} mix the units {some_of(names)}. Convert them to one."
        )
    is_bare = ~is_gap & np.asarray(pc.equal(units, ""))
    if names and names[0].lower() in ("k", "mn", "bn", "mio") and is_bare.any():
        raise ArtnError(f"Only some labels of {where} end in {names[0]}. Write them all in full.")
    values = _numbers(numbers, where, reading, table)
    if (huge := np.abs(values) > LARGEST).any():
        raise ArtnError(
            f"{where} has the label {values[huge][0]}. Replace it with a value below 1e30, or "
            "leave it empty."
        )
    return codes.with_nan(values, reading.missing)[rows], names[0] if names else ""


def _split(found: Cells) -> tuple[Cells, Cells]:
    """Numbers and units. A currency is a unit, and stays with its number to hint at the mark."""
    numbers, units = cells.split_units(found)
    signs = pc.fill_null(pc.struct_field(pc.extract_regex(found, _SIGN), "sign"), "")
    units = pc.if_else(pc.equal(units, ""), signs, units)
    for code, sign in _CODES.items():
        units = pc.if_else(pc.equal(units, code), sign, units)
    return pc.replace_substring_regex(numbers, r"\pZ*%$", ""), units


def _numbers(numbers: Cells, where: object, reading: Reading, table: Table | None) -> np.ndarray:
    possible = list(cells.readings(numbers).values())
    if not possible:
        raise ArtnError(f"The labels of {where} mix decimal commas and points. Write them alike.")
    if np.array_equal(possible[0], possible[-1], equal_nan=True):
        return np.asarray(possible[0], np.float64)
    # The labels become a column beside the file's other numbers, which settle the mark together.
    others = [
        column[:1000]
        for column in (table.columns[:50] if table else ())
        if cells.is_text(column) and len(cells.readings(column[:1000])) == 1
    ]
    marks = {mark for column in others for mark in cells.readings(column)}
    marks |= {table.decimal} if table and table.decimal else set()
    alone = Table(
        Path(str(where)),
        ("label",),
        (numbers,),
        separator=table.separator if table else ",",
        decimal=min(marks) if len(marks) == 1 else None,
        preferred_decimal=reading.decimal,
    )
    try:
        return np.asarray(dict(read_numbers(alone, [{"name": "label"}]))["label"], np.float64)
    except ArtnError:
        cell = numbers.filter(pa.array(cells.matching(numbers, "[.,]")))[0]
        raise ArtnError(
            f"The mark in the label '{cell}' of {where} could mean decimals or thousands. Add "
            "--decimal , or --decimal . to say which is the decimal mark."
        ) from None
