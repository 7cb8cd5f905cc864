"""A run folder's rounds. Each time the user tells more about the target, a new round trains.

The folder's top always holds the latest result. `rounds/N/` holds what round N was given and, once
a later round replaces it, a copy of its result. Nothing there is ever deleted.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from etils import epath

from artn_jax import files
from artn_jax.adapt.folder import sheets
from artn_jax.errors import ArtnError, raise_unless_damage

ADAPTED_MODEL = "adapted_model"  # Holds the adapted model when the source-only one is kept.
_GIVEN = "given.json"
_MODELS = ("model", ADAPTED_MODEL)
# The last of these marks that all are there.
_RESULT = ("predictions.csv", "probabilities.npy", "analysis.json", "report.html", "results.json")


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

    @property
    def labels(self) -> dict[int, str]:
        return {answer.row: answer.label for answer in self.answers}


def latest(folder: epath.Path) -> Round | None:
    """The last round that was started, or None in a new folder."""
    found = [path.parent.name for path in folder.glob(f"rounds/*/{_GIVEN}")]
    if numbers := [int(name) for name in found if name.isdecimal()]:
        return read(folder, max(numbers))
    return Round() if (folder / "config.json").exists() else None


def read(folder: epath.Path, number: int) -> Round:
    path = home(folder, number) / _GIVEN
    if not path.exists():
        return Round(number)
    try:
        found: Round = files.from_json(Round, files.read_json(path))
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
    last: Round | None, answers: Sequence[Answer], target_shares: str | None, unknown: bool | None
) -> Round:
    """The round with all these answers, or the last one if nothing has changed.

    For a hint that is None, the last round's stands.
    """
    before = last or Round()
    result = Round(
        before.number,
        tuple(sorted(answers, key=lambda answer: answer.row)),
        target_shares or before.target_shares,
        before.unknown if unknown is None else unknown,
    )
    if last is None or result == last:
        return result
    return dataclasses.replace(result, number=last.number + 1)


def begin(folder: epath.Path, current: Round) -> None:
    """Puts the user's answers and the earlier result in safety, before any training."""
    earlier = finished(folder)
    if earlier is not None and earlier != current.number:
        _copy_result(folder, home(folder, earlier))
    own = home(folder, current.number)
    if current != Round() and not (own / _GIVEN).exists():
        if current.answers:
            rows = [
                (one.input, one.label, sheets.fingerprint(sheets.GIVEN, one.digest))
                for one in current.answers
            ]
            header = sheets.INPUT, sheets.LABEL, sheets.FINGERPRINT
            files.write(own / "labels.csv", sheets.to_csv(header, rows))
        files.write_json(own / _GIVEN, dataclasses.asdict(current))


def _copy_result(folder: epath.Path, own: epath.Path) -> None:
    if (own / "results.json").exists():
        return
    models = [f"{name}/{path.name}" for name in _MODELS for path in (folder / name).glob("*")]
    for name in (*models, *_RESULT):
        if (folder / name).is_file():
            files.write(own / name, (folder / name).read_bytes())


def home(folder: epath.Path, number: int) -> epath.Path:
    return folder / "rounds" / str(number)
