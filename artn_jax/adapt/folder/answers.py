"""Reads a filled-in sheet, and finds the example that each of its labels belongs to."""

import functools
import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from artn_jax.adapt.folder.sheets import CHECK, FINGERPRINT, INPUT, LABEL, TRAIN, column_name
from artn_jax.data.readers.formats import text_files
from artn_jax.data.readers.formats.names import NO_LABEL, SPREADSHEET_ERRORS, fold
from artn_jax.data.readers.formats.tables import Table
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.meaning.ids import Ids
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.predict import as_text

logger = logging.getLogger(__name__)

_SHARE = re.compile(rf"{CHECK}(0\.\d{{4}})?-")


@dataclass(frozen=True)
class Index:
    """What each row of a target is known by."""

    names: Sequence[object]  # As in predictions.csv.
    ids: Ids | None = None
    digest: Callable[[int], str] | None = None

    @functools.cached_property
    def by_name(self) -> dict[str, list[int]]:
        return _places(_identity(str(name)) for name in self.names)

    @functools.cached_property
    def by_id(self) -> dict[str, list[int]]:
        return _places(map(_plain_number, self.ids.values if self.ids else ()))

    @functools.cached_property
    def by_digest(self) -> dict[str, list[int]]:
        """This reads every example, so it is asked for only when one has moved."""
        return _places(map(self.digest, range(len(self.names))) if self.digest else ())


@dataclass(frozen=True)
class Answers:
    """What a file says, by the target's rows."""

    labels: dict[int, str]
    listed: tuple[int, ...] = ()  # With or without a label, in the file's order.
    doubted: frozenset[int] = frozenset()  # Marked with a question mark.
    purposes: frozenset[str] = frozenset()  # What its fingerprints say that it was written for.
    by_number: frozenset[int] = frozenset()  # Nothing but their row's number vouches for these.
    shares: dict[int, float] = field(default_factory=dict)  # Of a to_check.csv, as in `Check`.

    def added_to(self, earlier: Mapping[int, str]) -> dict[int, str]:
        """The earlier labels, with this file's additions, corrections and withdrawals.

        An empty cell withdraws only in a file of corrections. In a sheet of questions, someone
        else may have answered it in another copy.
        """
        corrects = not self.purposes & {TRAIN, CHECK} and self.labels.keys() <= earlier.keys()
        withdrawn = set(self.listed) if corrects else self.doubted
        return {row: x for row, x in earlier.items() if row not in withdrawn} | self.labels


class _Line(NamedTuple):
    place: str  # In the file, for a message.
    input: str
    id: str
    fingerprint: str
    label: str


def read_answers(path: Path, index: Index, classes: Sequence[str], reading: Reading) -> Answers:
    if not path.is_file():
        raise ArtnError(f"{path} is not a file. Give a filled-in to_label.csv or to_check.csv.")
    return answers_in(_read_table(path, reading), index, classes)


def answers_in(table: Table, index: Index, classes: Sequence[str], label: str = LABEL) -> Answers:
    """`label` names the column of labels."""
    path, lines = table.path, _lines(table, index, label)
    gaps = _gaps({line.label for line in lines}, classes)
    rows, is_sure = _locate(lines, index, path)
    labels: dict[int, str] = {}
    absent = []
    for line, row in zip(lines, rows, strict=True):
        if line.label in gaps:
            continue
        name = line.input or line.id
        if row is not None:
            if fold(earlier := labels.setdefault(row, line.label)) != fold(line.label):
                raise ArtnError(
                    f"{path} labels {name} both '{earlier}' and '{line.label}'. Remove one."
                )
        elif not name or fold(name) in SPREADSHEET_ERRORS:
            found = f"is the spreadsheet's error {name}" if name else "is empty"
            raise ArtnError(
                f"{line.place}: the input of the label '{line.label}' {found}. Copy it from "
                "predictions.csv again, or remove the row."
            )
        else:
            absent.append(line)
    if absent:
        raise _absent(path, absent, index)
    placed = [(line, row) for line, row in zip(lines, rows, strict=True) if row is not None]
    unsure = {row for row, sure in zip(rows, is_sure, strict=True) if not sure}
    return Answers(
        labels,
        tuple(dict.fromkeys(row for _, row in placed)),
        frozenset(row for line, row in placed if set(line.label) == {"?"} and line.label in gaps),
        frozenset(re.split(r"[-\d]", line.fingerprint)[0] for line in lines if line.fingerprint),
        frozenset(row for row in labels if row in unsure and str(index.names[row]).isdecimal()),
        {row: float(x[1] or 1) for line, row in placed if (x := _SHARE.match(line.fingerprint))},
    )


def as_typed(cell: str) -> str:
    """Takes off the apostrophe that `as_text` adds."""
    cell = cell.strip()
    return cell[1:] if as_text(cell[1:]) == cell else cell


def _read_table(path: Path, reading: Reading) -> Table:
    """A sheet is written as UTF-8, so it must open as that whatever the data's encoding is."""
    try:
        table = opening.read_table(path)
    except ArtnError as error:
        if str(error) != str(text_files.not_text(path, None)):
            raise
        if reading.encoding is None:
            raise ArtnError(
                f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or name its encoding after one "
                "for each source and the target, as in --encoding utf-8,utf-8,cp1252."
            ) from None
        table = opening.read_table(path, Reading(encoding=reading.encoding))
    if table.sheet:  # The reader's note offers --sheet, which is for the data.
        note = f"{path}: the labels are read from the sheet '{table.sheet}', its first table."
        return replace(table, notes=(*table.notes[:-1], note))
    return table


def _lines(table: Table, index: Index, label: str) -> list[_Line]:
    own = column_name(index.ids.name) if index.ids else ""
    ids = (table.text(own) or table.text(as_text(own))) if own else None
    names, labels = table.text(INPUT), table.text(label)
    if labels is None or not (names or ids):
        key = f"input (or {own})" if own else "input"
        raise ArtnError(f"{table.path} needs the columns {key} and label, as in to_label.csv.")
    if "confidence" in table:
        raise ArtnError(
            f"{table.path} holds a model's predictions, which would count as the truth. Keep only "
            "the rows that you checked, and delete the column confidence."
        )
    for note in table.notes:
        logger.info(note)
    empty = [""] * len(table)
    columns = zip(
        names or empty, ids or empty, table.text(FINGERPRINT) or empty, labels, strict=True
    )
    return [_Line(table.place(at), *map(as_typed, cells)) for at, cells in enumerate(columns)]


def _gaps(labels: set[str], classes: Sequence[str]) -> set[str]:
    """The labels that say nothing: those that are gaps in a source, and question marks."""
    listed = sorted(labels)
    numbers, others = class_numbers(listed, classes)
    return {
        label
        for label, number in zip(listed, numbers, strict=True)
        if number < 0 and (label not in others or fold(label.strip("?")) in NO_LABEL)
    }


def _locate(lines: list[_Line], index: Index, path: Path) -> tuple[list[int | None], list[bool]]:
    """Each line's row, and whether its content or its id confirms that."""
    by_content = [_by_content(line, index) for line in lines]
    if not any(by_content) and index.digest and any(line.fingerprint for line in lines):
        logger.warning(
            f"No fingerprint in {path} matches the target, so it was written for other data, or "
            "for other columns or settings. Its labels are placed by their id or input."
        )
    trusts_content = any(by_content)
    rows: list[int | None] = []
    is_sure, taken = [], set()
    for line, alike in zip(lines, by_content, strict=True):
        named = index.by_name.get(_identity(line.input), []) if line.input else []
        same_id = index.by_id.get(_plain_number(line.id), []) if line.id else []
        if alike:  # Of several equal examples, each line takes another.
            row = min(alike, key=lambda x: (x not in same_id, x not in named, x in taken))
        elif len(same_id) == 1:
            row = same_id[0]
        elif named and not (trusts_content and line.fingerprint and line.input.isdecimal()):
            row = named[0]
        else:
            row = None
        rows.append(row)
        taken.add(row)
        is_sure.append(bool(alike) or len(same_id) == 1)
    moved = sum(
        row is not None
        and bool(line.input)
        and row not in index.by_name.get(_identity(line.input), [])
        for line, row in zip(lines, rows, strict=True)
    )
    if moved:
        logger.info(
            f"{moved:,} example(s) of {path} have moved in the target, and were found again."
        )
    return rows, is_sure


def _by_content(line: _Line, index: Index) -> list[int]:
    digest = line.fingerprint.partition("-")[2]
    if not digest or index.digest is None:
        return []
    hinted = index.by_name.get(_identity(line.input), [])
    if len(same_id := index.by_id.get(_plain_number(line.id), [])) == 1:
        hinted = [*same_id, *hinted]
    found = [row for row in hinted if index.digest(row) == digest]
    return found or index.by_digest.get(digest, [])


def _absent(path: Path, lines: list[_Line], index: Index) -> ArtnError:
    names = some_of([repr(line.input or line.id) for line in lines], 5)
    if lines[0].fingerprint:
        return ArtnError(
            f"{path} labels examples that the target no longer holds: {names}. Remove those rows."
        )
    if not lines[0].input:
        return ArtnError(
            f"{path} has ids that the target lacks or repeats: {names}. Remove those rows, or name "
            "the examples in a column input, as predictions.csv does."
        )
    return ArtnError(
        f"{path} names inputs that the target lacks: {names}. "
        f"Write each as predictions.csv does, such as '{index.names[0]}'."
    )


def _places(keys: Iterable[str]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return dict(places)


def _plain_number(name: str) -> str:
    """The same for 7, 007 and 7.0, since a spreadsheet turns one into another."""
    number = name.removesuffix(".0").removesuffix(",0")
    return number.lstrip("0") or "0" if number.isdecimal() else name


def _identity(name: str) -> str:
    """The same for two spellings of one row's number, or of one path."""
    plain = _plain_number(name)
    return plain if plain.isdecimal() else os.path.abspath(name)
