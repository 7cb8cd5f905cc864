"""What a user has told of the target, as numbers: some of its labels, and its class shares."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from artn_jax.adapt.request import Positive
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.novelty import UNKNOWN
from artn_jax.inference.outputs import OperatingPoint

Shares = str | Mapping[str, float]  # As --target-shares takes them, or by class.


@dataclass(frozen=True)
class Hints:
    classes: tuple[str, ...]  # The source's, and then any that only a given label has.
    given: np.ndarray  # For each of the task's target rows, its given class or -1.
    shares: np.ndarray | None = None
    warnings: tuple[str, ...] = ()
    unknown: bool = False  # Whether examples of no class get a label that says so.
    point: OperatingPoint | None = None

    @property
    def answers(self) -> tuple[str, ...]:
        """All the labels that a prediction may have."""
        is_added = self.unknown and UNKNOWN not in self.classes
        return (*self.classes, UNKNOWN) if is_added else self.classes

    @property
    def given_rows(self) -> np.ndarray:
        return np.flatnonzero(self.given >= 0)

    @property
    def count(self) -> int:
        """Of the given labels."""
        return len(self.given_rows)


def make_hints(
    classes: Sequence[str],
    source_shares: np.ndarray,
    rows: int,
    labels: Mapping[int, str],
    target_shares: Shares | None = None,
    unknown: bool = False,
) -> Hints:
    """`labels` are by target row, of which there are `rows`."""
    known, warnings = list(classes), []
    for label in sorted(set(labels.values())):
        if class_numbers([label], known)[0][0] >= 0:
            continue
        if unknown and fold(label) == UNKNOWN:
            known.append(UNKNOWN)
        else:
            warnings.append(_new_class_warning(label, known))
            known.append(label)
    given = np.full(rows, -1, np.int32)
    given[list(labels)] = class_numbers(list(labels.values()), known)[0]
    shares = None
    if target_shares is not None:
        # All that is known of an added class is its share of the given labels.
        seen = np.bincount(given[given >= 0], minlength=len(known)) / max(len(labels), 1)
        usual = np.concatenate([source_shares, seen[len(classes) :]])
        shares = parse_shares(target_shares, known, usual / usual.sum())
    return Hints(tuple(known), given, shares, tuple(warnings), unknown)


def with_point(hints: Hints, positive: Positive | None) -> Hints:
    if positive is None:
        return hints
    number = int(class_numbers([positive.name], hints.classes)[0][0])
    if number < 0:
        raise ArtnError(
            f"--positive names '{positive.name}'. The classes are {some_of(hints.classes)}."
        )
    return replace(hints, point=OperatingPoint(number, positive.threshold, positive.recall))


def parse_shares(given: Shares, classes: Sequence[str], usual: np.ndarray) -> np.ndarray:
    """Reads `same` or `NAME=SHARE,...`. Classes that it leaves out divide the rest as `usual`."""
    if not isinstance(given, str):
        pairs = [_parse_share(f"{name}={share}") for name, share in given.items()]
    elif given.strip().lower() == "same":
        return usual
    else:
        pairs = [_parse_share(part) for part in given.split(",") if part.strip()]
    shares = np.full(len(classes), np.nan)
    for name, share in pairs:
        number = class_numbers([name], classes)[0][0]
        if number < 0:
            raise ArtnError(f"--target-shares names '{name}'. The classes are {some_of(classes)}.")
        if not np.isnan(shares[number]):
            raise ArtnError(f"--target-shares names '{name}' twice. Give each class once.")
        shares[number] = share
    unnamed, total = np.isnan(shares), np.nansum(shares)
    if unnamed.all() or (not unnamed.any() and total == 0):
        raise ArtnError("--target-shares needs `same`, or a class with a share above 0.")
    if not unnamed.any():
        return np.asarray(shares / total)
    if total > 1 + 1e-9:
        raise ArtnError(
            f"The shares in --target-shares add up to {total:g}. Write 30 in 100 as 0.3 or 30%."
        )
    shares[unnamed] = max(1 - total, 0) * usual[unnamed] / usual[unnamed].sum()
    return shares


def _parse_share(part: str) -> tuple[str, float]:
    name, equals, number = (piece.strip() for piece in part.rpartition("="))
    try:
        share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not equals or not 0 <= share < math.inf:
        raise ArtnError(
            f"--target-shares cannot read '{part}'. Write `same`, or such as ok=0.97,fault=0.03."
        )
    return name, share


def _new_class_warning(label: str, classes: Sequence[str]) -> str:
    near = difflib.get_close_matches(label, classes, n=1)
    slip = f"If you meant '{near[0]}'" if near else "If it is a slip"
    return (
        f"The label '{label}' is not a class of the source, so it is added as a new class. {slip}, "
        "give that input again with --labels, with the right label or with ? to withdraw it."
    )
