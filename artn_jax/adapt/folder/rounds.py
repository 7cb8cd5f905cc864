"""A run folder's rounds. Each time the user tells more about the target, a new round trains.

The folder's top always holds the latest result. `rounds/N/` holds what round N was given and, once
a later round replaces it, a copy of its result. Nothing there is ever deleted.
"""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from etils import epath

from artn_jax import files
from artn_jax.adapt.folder import answers
from artn_jax.analysis.stored import from_json
from artn_jax.errors import ArtnError, raise_unless_damage

logger = logging.getLogger(__name__)

QUESTIONS = "to_label.csv"
ADAPTED_MODEL = "adapted_model"  # Holds the adapted model when the source-only one is kept.
_GIVEN = "given.json"
_MODELS = ("model", ADAPTED_MODEL)
_RESULT = ("predictions.csv", "analysis.json", "report.html", "results.json")  # The last marks all.


@dataclass(frozen=True)
class Answer:
    """A target label that training may use."""

    row: int  # In the task's target.
    input: str
    label: str
    digest: str  # Of the example, so that `artn evaluate` knows it in any file.


@dataclass(frozen=True)
class Round:
    """All that the user has told of the target, in this round and before it."""

    number: int = 0
    answers: tuple[Answer, ...] = ()
    target_shares: str | None = None
    unknown: bool = False


def latest(folder: epath.Path) -> Round | None:
    """The last round that was started, or None in a new folder."""
    found = [path.parent.name for path in folder.glob(f"rounds/*/{_GIVEN}")]
    if numbers := [int(name) for name in found if name.isdecimal()]:
        return read(folder, max(numbers))
    return Round() if (folder / "config.json").exists() else None


def read(folder: epath.Path, number: int) -> Round:
    path = _home(folder, number) / _GIVEN
    if not path.exists():
        return Round(number)
    try:
        found: Round = from_json(Round, files.read_json(path))
    except (TypeError, AttributeError) as error:
        raise_unless_damage(error)
        raise ArtnError(f"{path} is damaged. Restore it, or choose another --workdir.") from error
    return found


def finished(folder: epath.Path) -> int | None:
    """The number of the round whose result is at the top, if any is."""
    if not (folder / "results.json").exists():
        return None
    return int(files.read_json(folder / "results.json").get("round", 0))


def following(
    last: Round | None, new: Sequence[Answer], target_shares: str | None, unknown: bool = False
) -> Round:
    """The round that adds these to the last one, or the last one if they add nothing."""
    before = last or Round()
    by_row = {answer.row: answer for answer in before.answers}
    for answer in new:
        if answer.row not in by_row or by_row[answer.row].label != answer.label:
            by_row[answer.row] = answer
    merged = tuple(by_row[row] for row in sorted(by_row))
    result = Round(before.number, merged, target_shares or before.target_shares, unknown)
    if last is None or result == last:
        return result
    return dataclasses.replace(result, number=last.number + 1)


def begin(folder: epath.Path, current: Round) -> None:
    """Puts the user's answers and the earlier result in safety, before any training."""
    earlier = finished(folder)
    if earlier is not None and earlier != current.number:
        _copy_result(folder, _home(folder, earlier))
    home = _home(folder, current.number)
    if current != Round() and not (home / _GIVEN).exists():
        if current.answers:
            rows = [(answer.input, answer.label) for answer in current.answers]
            files.write(home / "labels.csv", answers.to_csv(rows))
        files.write_json(home / _GIVEN, dataclasses.asdict(current))


def write_questions(folder: epath.Path, names: Sequence[object], replaced: int | None) -> None:
    """Writes `to_label.csv`, without losing what the user typed into the one that is there.

    `replaced` is the round that asked the old questions, if a new round has followed it.
    """
    path = folder / QUESTIONS
    if path.exists() and not answers.is_blank(content := path.read_bytes()):
        if replaced is None:
            logger.warning(f"{path} has been edited, and is left as it is. Give it to --labels.")
            return
        copies = (_home(folder, replaced) / name for name in _numbered_names())
        copy = next(one for one in copies if not one.exists() or one.read_bytes() == content)
        files.write(copy, content)
        logger.info(f"The {QUESTIONS} that you filled in is now {copy}.")
    files.write(path, answers.to_csv((name, "") for name in names))


def _numbered_names() -> Iterator[str]:
    return itertools.chain([QUESTIONS], (f"to_label_{n}.csv" for n in itertools.count(2)))


def _copy_result(folder: epath.Path, home: epath.Path) -> None:
    if (home / "results.json").exists():
        return
    models = [f"{name}/{path.name}" for name in _MODELS for path in (folder / name).glob("*")]
    for name in (*models, *_RESULT):
        if (folder / name).is_file():
            files.write(home / name, (folder / name).read_bytes())


def _home(folder: epath.Path, number: int) -> epath.Path:
    return folder / "rounds" / str(number)
