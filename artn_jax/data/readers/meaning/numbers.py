"""Reads a table's columns of numbers. They settle together whether `1,234` has a decimal comma."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.tables import LARGEST, Table
from artn_jax.data.readers.meaning import times
from artn_jax.data.readers.meaning.labels import truth_of
from artn_jax.data.readers.meaning.schema import Column
from artn_jax.errors import ArtnError, BadCell


def read_numbers(table: Table, columns: Sequence[Column]) -> Iterator[tuple[str, np.ndarray]]:
    """Each column's name and values, with NaN for a gap. The ambiguous ones come last."""
    settled = {table.decimal} if table.decimal else set()
    ambiguous = []
    for column in columns:
        name, found = column["name"], table[column["name"]]
        if not cells.is_text(found):
            yield name, _checked(table, name, np.asarray(found))
            continue
        if "unit" in column:
            numbers, units = cells.split_units(found)
            ours = cells.unit_keys(pa.array([column["unit"]]))[0]
            found = pc.if_else(pc.equal(cells.unit_keys(units), ours), numbers, found)
        possible = cells.readings(found) or _truth_values(found) or _seconds(found)
        if not possible:
            raise _not_numbers(table, column, found)
        first, last = (list(possible.values())[end] for end in (0, -1))
        if len(possible) == 1:
            settled |= set(possible)
        if first is last or np.array_equal(first, last, equal_nan=True):
            yield name, _checked(table, name, first)
        else:
            ambiguous.append((column, found, possible))
    for column, found, possible in ambiguous:
        mark = table.preferred_decimal or (min(settled) if len(settled) == 1 else None)
        values = possible[mark or _decimal_mark(table, column, found)]
        yield column["name"], _checked(table, column["name"], values)


def _decimal_mark(table: Table, column: Column, found: Cells) -> str:
    """For a column whose marks all stand before three digits, if its file does not say."""
    seen, other = (",", ".") if cells.matching(found, ",").any() else (".", ",")
    if cells.matching(found, r"[$£¥]|USD|GBP").any():
        return "."
    if seen == "." and table.separator not in (";", "\t", ""):
        return "."
    # Whoever writes 950 without decimals would write 1.2, not 1.200.
    has_bare_hundreds = cells.matching(found, r"^\D*\d{3}\D*$").any()
    if has_bare_hundreds and cells.matching(found, rf"[{seen}]\d\d0\D*$").any():
        return other
    if seen == "," and table.separator == ";":
        return ","
    if seen == "." and (table.separator == "\t" or not column.get("thousands")):
        return "."
    row = int(cells.matching(found, f"[{seen}]").argmax())
    raise ArtnError(
        f"{table.place(row)}, column '{column['name']}': the mark in '{found[row]}' could mean "
        f"decimals or thousands. Add --decimal {seen} for decimals, or --decimal {other} for "
        "thousands."
    )


def _truth_values(found: Cells) -> dict[str, np.ndarray]:
    """TRUE and FALSE, where the source has 1 and 0."""
    distinct = pc.unique(found)
    values = [np.nan if cells.is_missing(x) else truth_of(x) for x in distinct[:20].to_pylist()]
    if None in values or len(distinct) > 20:
        return {}
    return dict.fromkeys(".,", np.array(values, float)[np.asarray(pc.index_in(found, distinct))])


def _seconds(found: Cells) -> dict[str, np.ndarray]:
    """Durations such as 1:05:00, which a workbook or Parquet gives as seconds."""
    seconds = times.durations(found)
    return {} if seconds is None else dict.fromkeys(".,", seconds)


def _not_numbers(table: Table, column: Column, found: Cells) -> ArtnError:
    name, gaps = column["name"], cells.are_missing(found)
    wrong = ~(gaps | cells.are_numbers(found))
    problem = f"holds numbers in {column['unit']}" if "unit" in column else "holds numbers"
    if not wrong.any():
        problem = "mixes decimal commas and points"
        wrong = min((~(gaps | cells.are_numbers(found, mark)) for mark in ".,"), key=np.sum)
    row = int(wrong.argmax())
    cell = found.cast(pa.string())[row].as_py()
    return BadCell(
        f"{table.place(row)}: column '{name}' {problem}, and has {cell[:40]!r}. Correct that cell "
        "or empty it. `artn adapt` can also take the column with --categorical, or --ignore it.",
        name,
    )


def _checked(table: Table, name: str, values: np.ndarray) -> np.ndarray:
    if (huge := np.abs(values) > LARGEST).any():
        row = int(huge.argmax())
        raise ArtnError(
            f"{table.place(row)}: column {name} is {values[row]}. Replace it with a value below "
            "1e30, or leave it empty."
        )
    return values
