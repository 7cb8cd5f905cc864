"""The labels of one `artn adapt`: those that the user gives, and those that it asks for."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt.checks import is_like_chance
from artn_jax.adapt.folder import rounds, sheets
from artn_jax.adapt.folder.answers import Answers, Index, read_answers
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.pipeline import Outcome
from artn_jax.adapt.scoring import Target
from artn_jax.data.readers.meaning import quantities
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, some_of

logger = logging.getLogger(__name__)

TO_LABEL = "to_label.csv"


def index_of(target: Target) -> Index:
    return Index(target.names, target.ids, target.digest)


def read_given(
    location: str | None, index: Index, classes: Sequence[str], reading: Reading
) -> Answers:
    """What the file of an option says, which is nothing if the option was not given."""
    if location is None:
        return Answers({})
    found = read_answers(Path(location).expanduser(), index, classes, reading)
    if reading.regression and found.labels:  # The next round's file may spell numbers otherwise.
        values = quantities.read_values(list(found.labels.values()), location, reading)
        pairs = zip(found.labels, quantities.spelled(values), strict=True)
        return replace(found, labels={row: label for row, label in pairs if label is not None})
    return found


def merged(
    earlier: Mapping[int, str], new: Answers, location: str | None, index: Index
) -> dict[int, str]:
    """The labels so far. It says what a file takes away, and when it changes nothing."""
    labels = new.added_to(earlier)
    if withdrawn := [index.names[row] for row in earlier if row not in labels]:
        logger.warning(f"{location} withdraws the label(s) of {some_of(withdrawn, 5)}.")
    elif location is not None and not new.labels:
        logger.warning(f"No label is filled in in {location}, so it adds nothing.")
    if blank := [index.names[row] for row in new.listed if row in labels and row not in new.labels]:
        logger.info(
            f"{location} has no label for {some_of(blank, 5)}, so the earlier one stands. To "
            "withdraw a label, write ? in its place."
        )
    return labels


def has_unused(
    path: epath.Path,
    used: Mapping[int, str],
    index: Index,
    classes: Sequence[str],
    reading: Reading,
) -> bool:
    """Whether a sheet in the run folder has labels for examples that were not given any."""
    if not path.exists() or files.is_remote(path):
        return False
    try:
        return not read_answers(Path(path), index, classes, reading).labels.keys() <= used.keys()
    except ArtnError:  # Only an edit makes a sheet unreadable.
        return True


def misplaced_warnings(
    new: Answers, location: str | None, hints: Hints, outcome: Outcome
) -> list[str]:
    """Row numbers say nothing of whether the target was sorted again, but the models can."""
    rows = np.array([row for row in new.by_number if hints.given[row] >= 0], int)
    if not len(rows):
        return []
    # Both of these answered without any label. Even leave-one-out answers lean towards the
    # labels, which chose the candidates' weights.
    before, advice = outcome.source_only.trained.seen.predicted, outcome.advice
    aligned = before.copy()
    aligned[advice.sample.rows] = advice.at_source_prior
    if not is_like_chance(hints.given[rows], (before[rows], aligned[rows])):
        return []
    return [
        f"The labels in {location} agree with the models no better than chance, and name their "
        "examples only by row number. If the target was sorted or filtered after they were "
        "written, they are on the wrong rows, and neither this model nor its verdict can be "
        "trusted. Then adapt to the target in its earlier order, with a new --workdir."
    ]


def write_questions(
    folder: epath.Path, target: Target, rows: Sequence[int], replaced: int | None
) -> None:
    """Writes `to_label.csv`, without losing what the user typed into the one that is there.

    `replaced` is the round that asked the old questions, if a new round has followed it.
    """
    path, text = folder / TO_LABEL, sheets.questions(target, dict.fromkeys(rows, sheets.TRAIN))
    if path.exists() and not sheets.is_blank(path.read_bytes(), text):
        if replaced is None:
            logger.warning(f"{path} has been edited, and is left as it is. Give it to --labels.")
            return
        put_away(path, rounds.home(folder, replaced))
    files.write(path, text)


def put_away(path: epath.Path, home: epath.Path) -> None:
    content = path.read_bytes()
    names = itertools.chain([path.name], (f"{path.stem}_{n}.csv" for n in itertools.count(2)))
    copies = (home / name for name in names)
    copy = next(one for one in copies if not one.exists() or one.read_bytes() == content)
    files.write(copy, content)
    logger.info(f"The {path.name} that you filled in is now {copy}.")
