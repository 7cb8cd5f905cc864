"""The random sample of `to_check.csv`, and its labels. Both last through every round."""

import dataclasses
import itertools
import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt import sampling
from artn_jax.adapt.folder import labelling, rounds, sheets
from artn_jax.adapt.folder.answers import Answers, Index
from artn_jax.adapt.request import USUAL_CHECKS, USUAL_QUESTIONS, Options
from artn_jax.adapt.scoring import Target
from artn_jax.errors import ArtnError, some_of

logger = logging.getLogger(__name__)

TO_CHECK = "to_check.csv"
_STORED = "checks.json"


@dataclass(frozen=True)
class Check:
    row: int  # In the task's target.
    label: str | None = None
    is_doubted: bool = False  # The user could not tell its class.
    share: float = 1.0  # Of the target, that its stratum makes up.


@dataclass(frozen=True)
class Sample:
    checks: tuple[Check, ...] = ()  # In the order of the draw, so that any first part is random.
    # The rows on which the models differed at the draw, as bits in hexadecimal. A sample that was
    # brought from another folder has none, and cannot grow.
    differing: str | None = None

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
    def shares(self) -> np.ndarray:
        """Of the labelled examples."""
        return np.array([check.share for check in self.checks if check.label is not None])

    @property
    def purposes(self) -> dict[int, str]:
        """What each row's fingerprint starts with. It takes the share along to any other folder."""
        return {
            check.row: sheets.CHECK + ("" if check.share == 1 else f"{check.share:.4f}")
            for check in self.checks
        }

    @property
    def skipped(self) -> list[float]:
        """The shares of the examples that were passed over. To stop before the end skips none."""
        seen = [at for at, one in enumerate(self.checks) if one.label is not None or one.is_doubted]
        return [one.share for one in self.checks[: max(seen, default=-1) + 1] if one.label is None]


def read(folder: epath.Path) -> Sample | None:
    """None in a folder that has not drawn one."""
    path = folder / _STORED
    if not path.exists():
        return None
    try:
        found: Sample = files.from_json(Sample, files.read_json(path))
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
) -> tuple[dict[int, str], dict[int, str]]:
    """The labels that train and those that measure, which never share an example.

    `earlier` are the labels of the last round, and the two answers are this command's files.
    """
    _check_purposes(stored, to_train, to_check, options)
    before = stored or Sample()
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
    labels = {row: label for row, label in labels.items() if row not in given}
    if stored and not options.ask_checks:  # Then this need not wait for the training.
        _check_inside(labels, _latest(stored, to_check).rows, index, options)
    return given, labels


def drawn(
    stored: Sample | None,
    labels: Mapping[int, str],
    given: Mapping[int, str],
    to_check: Answers,
    differs: np.ndarray,
    index: Index,
    options: Options,
) -> Sample:
    """The sample at its full size, with the `labels` that measure.

    `differs` marks the rows on which the models differ. Only a folder's first draw looks at it.
    """
    before = _latest(stored, to_check)
    # Without --ask-checks, a small target still leaves enough examples for to_label.csv.
    usual = min(USUAL_CHECKS, len(index.names) - len(given) - USUAL_QUESTIONS)
    size = options.ask_checks or (len(before.rows) if stored or before.rows else usual)
    differing = before.differing
    if not before.rows:
        differing = np.packbits(differs).tobytes().hex()
    shares = {one.row: one.share for one in before.checks if one.row not in given}
    if differing is not None:
        bits = np.unpackbits(np.frombuffer(bytes.fromhex(differing), np.uint8), count=len(differs))
        taken = {*shares, *given}
        free = (pair for pair in sampling.draw(bits > 0) if pair[0] not in taken)
        shares |= itertools.islice(free, max(size - len(shares), 0))
    elif size > len(before.rows):
        logger.warning("The sample was drawn in another folder. Lengthen it there.")
    _check_inside(labels, list(shares), index, options)
    doubted = to_check.doubted | {check.row for check in before.checks if check.is_doubted}
    checks = (Check(row, labels.get(row), row in doubted, share) for row, share in shares.items())
    return Sample(tuple(checks), differing)


def _latest(stored: Sample | None, to_check: Answers) -> Sample:
    """Another folder's to_check.csv is as random as this one's, and replaces one with no label."""
    before, brought = stored or Sample(), to_check.shares
    own = {check.row: check.share for check in before.checks}
    if not brought or before.labels or brought.items() <= own.items():
        return before
    return Sample(tuple(Check(row, share=share) for row, share in brought.items()))


def _check_inside(
    labels: Mapping[int, str], rows: list[int], index: Index, options: Options
) -> None:
    if others := [index.names[row] for row in sorted(labels.keys() - set(rows))]:
        raise ArtnError(
            f"{options.checks} labels examples outside the random sample: {some_of(others, 5)}. "
            f"Give this folder's {TO_CHECK} to --checks, and other labels to --labels or to "
            "`artn evaluate`."
        )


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


def write_sheet(
    folder: epath.Path, target: Target, sample: Sample, stored: Sample | None, number: int
) -> None:
    """Writes `to_check.csv`. One that the user has edited stays, unless the sample has changed."""
    path, text = (
        folder / TO_CHECK,
        sheets.questions(target, sample.purposes, sample.labels),
    )
    if path.exists() and not sheets.is_blank(path.read_bytes(), text):
        if stored and stored.rows == sample.rows:
            return
        labelling.put_away(path, rounds.home(folder, number))
    files.write(path, text)
