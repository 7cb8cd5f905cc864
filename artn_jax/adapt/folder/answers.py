"""`to_label.csv`: writing the question, and reading the user's answers back."""

import csv
import io
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from artn_jax import files
from artn_jax.data.readers.formats.names import SPREADSHEET_ERRORS, fold
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.options import Reading
from artn_jax.data.rows import Inputs, take
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.predict import as_text

logger = logging.getLogger(__name__)

_COLUMNS = ("input", "label")
_NO_ANSWER = ("?", "??", "-", "na", "n/a", "nan", *SPREADSHEET_ERRORS)  # Unless it is a class.


def to_csv(rows: Iterable[tuple[object, str]]) -> str:
    """A file of inputs and their labels."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    writer.writerows((as_text(name), as_text(label)) for name, label in rows)
    return text.getvalue()


def read_answers(
    path: Path, names: Sequence[object], classes: Sequence[str], reading: Reading
) -> dict[int, str]:
    """The labels that a file gives, by their place among the target's `names`."""
    skipped = {"", *_NO_ANSWER} - {fold(name) for name in classes}
    filled = []
    for place, name, label in _read_rows(path, reading):
        if fold(label) in skipped:
            continue
        if not name or fold(name) in SPREADSHEET_ERRORS:
            found = f"is the spreadsheet's error {name}" if name else "is empty"
            raise ArtnError(
                f"{place}: the input of the label '{label}' {found}. Copy it from to_label.csv "
                "again, or remove the row."
            )
        filled.append((_as_typed(name), _as_typed(label)))
    places = {_identity(str(name)): place for place, name in enumerate(names)}
    if absent := [repr(name) for name, _ in filled if _identity(name) not in places]:
        raise ArtnError(
            f"{path} names inputs that the target lacks: {some_of(absent, 5)}. "
            f"Write each as predictions.csv does, such as '{names[0]}'."
        )
    answers: dict[int, str] = {}
    for name, label in filled:
        earlier = answers.setdefault(places[_identity(name)], label)
        if fold(earlier) != fold(label):
            raise ArtnError(f"{path} labels {name} both '{earlier}' and '{label}'. Remove one.")
    return answers


def is_blank(content: bytes) -> bool:
    """Whether a `to_label.csv` is as it was written, with nothing of the user's in it."""
    rows = list(csv.reader(io.StringIO(content.decode(errors="replace"), newline="")))
    return rows[:1] == [list(_COLUMNS)] and all(row[1:] == [""] for row in rows[1:])


def example_digest(inputs: Inputs, row: int) -> str:
    """Stands for one example as the network takes it, whichever file it is in."""
    return files.digest([np.ascontiguousarray(take(inputs, np.array([row])))])


def _read_rows(path: Path, reading: Reading) -> list[tuple[str, str, str]]:
    """Where each row is, its input and its label."""
    if not path.is_file():
        raise ArtnError(f"--labels {path} is not a file. Give a filled-in to_label.csv.")
    table = opening.read_table(path, Reading(encoding=reading.encoding))
    names, labels = map(table.text, _COLUMNS)
    if names is None or labels is None:
        raise ArtnError(f"{path} needs the columns input and label, as in to_label.csv.")
    if "confidence" in table:
        raise ArtnError(
            f"{path} holds a model's predictions, which would count as the truth. Keep only the "
            "rows that you checked, and delete the column confidence."
        )
    for note in table.notes:
        logger.info(note)
    return list(zip(map(table.place, range(len(table))), names, labels, strict=True))


def _as_typed(cell: str) -> str:
    """Takes off the apostrophe that `as_text` adds."""
    cell = cell.strip()
    return cell[1:] if as_text(cell[1:]) == cell else cell


def _identity(name: str) -> str:
    """The same for 7 and 7.0, and for two spellings of one path."""
    number = name.removesuffix(".0").removesuffix(",0")
    return str(int(number)) if number.isdecimal() else os.path.abspath(name)
