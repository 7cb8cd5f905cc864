"""Writes the files that a person fills in, such as `to_label.csv`."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from artn_jax.adapt.scoring import Target
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.rows import take
from artn_jax.inference.predict import as_text

INPUT, LABEL, FINGERPRINT = "input", "label", "fingerprint"
# A fingerprint starts with what its row was listed for. The word also keeps a spreadsheet from
# reading the digest after it as a number.
TRAIN, CHECK, GIVEN = "train", "check", "given"

_MOST_COLUMNS = 200
_MOST_CHARACTERS = 32_000  # Excel breaks a longer cell over several rows.


def fingerprint(purpose: str, digest: str) -> str:
    return f"{purpose}-{digest}"


def questions(
    target: Target, purposes: Mapping[int, str], labels: Mapping[int, str] | None = None
) -> str:
    """A line for some of the task's target rows, with all that a person needs to answer it."""
    rows = list(purposes)
    names, cells = shown_values(target, np.array(rows, int), _MOST_COLUMNS)
    lines = [
        (
            target.names[row],
            (labels or {}).get(row, ""),
            *(cell[:_MOST_CHARACTERS] for cell in values),
            fingerprint(purposes[row], target.digest(row)),
        )
        for row, values in zip(rows, cells, strict=True)
    ]
    return to_csv([INPUT, LABEL, *map(column_name, names), FINGERPRINT], lines)


def shown_values(target: Target, rows: np.ndarray, most: int) -> tuple[list[str], list[list[str]]]:
    """The names of an example's id and of its values or its text, and those cells of some rows."""
    examples, own = target.examples, target.order[rows]
    names: list[str] = []
    cells: list[list[str]] = [[] for _ in rows]
    if examples.kind == "table":
        names, cells = examples.preview(own, most)
    elif examples.kind == "texts":
        names, cells = ["text"], [[examples.content[row].text] for row in own]
    elif len(target.inputs.shape) == 2:
        width = min(target.inputs.shape[1], most)
        names = list(examples.column_names[:width] or map(str, range(width)))
        cells = [list(map(str, take(target.inputs, row)[0, :width])) for row in rows[:, None]]
    if (ids := examples.ids) and ids.name not in names:
        names = [ids.name, *names]
        cells = [[ids.values[row], *values] for row, values in zip(own, cells, strict=True)]
    return names, cells


def column_name(name: str) -> str:
    """What a sheet calls one of the user's columns, which must not pass for one of its own."""
    is_taken = fold(name) in (INPUT, LABEL, FINGERPRINT, "confidence")
    return f"{name} (in the target)" if is_taken else name


def to_csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    content = io.StringIO()
    csv.writer(content).writerows(map(as_text, row) for row in (header, *rows))
    text = content.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Without the mark, Excel garbles UTF-8.


def is_blank(content: bytes, new: str) -> bool:
    """Whether a sheet has no label, and no column of the user's that the `new` one would lose."""
    old, wanted = (
        list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline="")))
        for text in (content.decode(errors="replace"), new)
    )
    if not old or old[0][:2] != [INPUT, LABEL] or not set(old[0]) <= set(wanted[0]):
        return False
    return all(len(row) == len(old[0]) and not row[1] for row in old[1:])
