"""The random sample of `to_check.csv`, and its labels. Both last through every round."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt import checks
from artn_jax.adapt.folder import labelling, rounds, sheets
from artn_jax.adapt.folder.answers import Answers, Index
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.request import USUAL_CHECKS, USUAL_QUESTIONS, Options
from artn_jax.adapt.scoring import Target
from artn_jax.analysis.stored import from_json
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.novelty import UNKNOWN

logger = logging.getLogger(__name__)

TO_CHECK = "to_check.csv"
_STORED = "checks.json"


@dataclass(frozen=True)
class Check:
    row: int  # In the task's target.
    label: str | None = None
    is_doubted: bool = False  # The user could not tell its class.


@dataclass(frozen=True)
class Sample:
    checks: tuple[Check, ...] = ()  # In the order of the draw, so that any first part is random.

    @property
    def rows(self) -> list[int]:
        return [check.row for check in self.checks]

    @property
    def labels(self) -> dict[int, str]:
        return {check.row: check.label for check in self.checks if check.label is not None}

    @property
    def unanswered(self) -> list[int]:
        return [check.row for check in self.checks if check.label is None]

    @property
    def skipped(self) -> int:
        """The examples that were passed over. To stop before the end skips none."""
        seen = [at for at, one in enumerate(self.checks) if one.label is not None or one.is_doubted]
        return max(seen, default=-1) + 1 - len(self.labels)


def read(folder: epath.Path) -> Sample | None:
    """None in a folder that has not drawn one."""
    path = folder / _STORED
    if not path.exists():
        return None
    try:
        found: Sample = from_json(Sample, files.read_json(path))
    except (TypeError, ValueError, AttributeError) as error:
        raise ArtnError(f"{path} is damaged. Restore it, or choose another --workdir.") from error
    return found


def store(folder: epath.Path, sample: Sample) -> None:
    files.write_json(folder / _STORED, dataclasses.asdict(sample))


def divided(
    stored: Sample | None,
    earlier: Mapping[int, str],
    to_train: Answers,
    to_check: Answers,
    index: Index,
    options: Options,
) -> tuple[dict[int, str], Sample]:
    """The labels that train and the sample that measures, which never share an example.

    `earlier` are the labels of the last round, and the two answers are this command's files.
    """
    _check_purposes(stored, to_train, to_check, options)
    before = stored or Sample()
    # A to_check.csv from another folder is as random as this one's.
    brought = to_check.listed if sheets.CHECK in to_check.purposes else ()
    rows = list(dict.fromkeys([*before.rows, *brought]))
    labels = labelling.merged(before.labels, to_check, options.checks, index)

    given = labelling.merged(earlier, to_train, options.labels, index)
    if held := [row for row in given if row in labels and row not in earlier]:
        logger.warning(
            f"{len(held):,} example(s) in {options.labels} are checks, and are not trained on: "
            f"{some_of([index.names[row] for row in held], 5)}."
        )
        given = {row: label for row, label in given.items() if row not in held}
    if trained := [row for row in labels if row in given]:
        logger.warning(
            f"{len(trained):,} example(s) in {options.checks} were trained on, and measure "
            f"nothing: {some_of([index.names[row] for row in trained], 5)}."
        )
    # Without --ask-checks, a small target still leaves enough examples for to_label.csv.
    usual = min(USUAL_CHECKS, len(index.names) - len(given) - USUAL_QUESTIONS)
    size = options.ask_checks or (len(before.rows) if stored else usual)
    rows = checks.extended([row for row in rows if row not in given], size, len(index.names), given)
    if others := [index.names[row] for row in labels.keys() - {*rows, *given}]:
        raise ArtnError(
            f"{options.checks} labels examples outside the random sample: {some_of(others, 5)}. "
            f"Give a filled-in {TO_CHECK} to --checks, and other labels to --labels or to "
            "`artn evaluate`."
        )
    doubted = to_check.doubted | {check.row for check in before.checks if check.is_doubted}
    return given, Sample(tuple(Check(row, labels.get(row), row in doubted) for row in rows))


def _check_purposes(
    stored: Sample | None, to_train: Answers, to_check: Answers, options: Options
) -> None:
    is_the_sample = stored and stored.rows and set(to_train.listed) == set(stored.rows)
    if sheets.CHECK in to_train.purposes or is_the_sample:
        raise ArtnError(
            f"{options.labels} holds the random sample of {TO_CHECK}, which could measure nothing "
            "once it was trained on. Give it to --checks."
        )
    if sheets.TRAIN in to_check.purposes:
        raise ArtnError(
            f"{options.checks} holds examples of {labelling.TO_LABEL}, which were chosen for being "
            "hard, and so measure nothing. Give it to --labels."
        )


def class_of_each(sample: Sample, hints: Hints) -> tuple[np.ndarray, list[str]]:
    """The class numbers of the sample's labels, and any warning. No answer equals a -1."""
    numbers, others = class_numbers(list(sample.labels.values()), hints.answers)
    if hints.unknown:
        return np.where(numbers < 0, hints.answers.index(UNKNOWN), numbers), []
    warning = (
        f"The checks have classes that the model lacks: {some_of(others)}. They count as its "
        "mistakes. If one is a slip, correct it and give the file to --checks again."
    )
    return numbers, [warning] if others else []


def write_sheet(
    folder: epath.Path, target: Target, sample: Sample, stored: Sample | None, number: int
) -> None:
    """Writes `to_check.csv`. One that the user has edited stays, unless the sample has changed."""
    path, text = (
        folder / TO_CHECK,
        sheets.questions(target, sample.rows, sheets.CHECK, sample.labels),
    )
    if path.exists() and not sheets.is_blank(path.read_bytes(), text):
        if stored and stored.rows == sample.rows:
            return
        labelling.put_away(path, rounds.home(folder, number))
    files.write(path, text)
