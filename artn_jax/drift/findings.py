"""Judges one batch: it is ok, shifted or broken. Each finding ends in one action."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from artn_jax.data.preprocessor import UserColumn
from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import Standardizer
from artn_jax.drift import moves
from artn_jax.drift.moves import Move
from artn_jax.drift.profiling import Sampler, Seen, present
from artn_jax.errors import BadCell, some_of
from artn_jax.inference.model import Model
from artn_jax.inference.profile import ColumnProfile, Profile

OK, SHIFTED, BROKEN = "ok", "shifted", "broken"
NOTHING, MEND, ADAPT, LABEL = "nothing", "mend", "adapt", "label"
NO_PROFILE = (
    "This model holds no profile of the data that it was adapted to, as it is from an earlier "
    "version or from `artn train`. Only missing and empty columns, new categories and very "
    "different units can be found. `artn adapt MODEL DATA` gives it a profile."
)

_SHIFTED = 0.15  # A distance, or the columns' mean distance by their importance.
_FEATURES_SHIFTED = 0.1  # The squared move of the features' mean, over their variance.
_MATTERS = 0.05  # Of the mean importance. A fault in a column with less changes next to nothing.
_FLOOD = 0.3  # Of the rows, that have newly become empty or unknown.
# One column that doubles beside steady ones is suspect. Among many that moved, it is not.
_UNIT, _UNIT_OF_MANY, _FEW = 2.0, 7.0, 5
_FEWEST = 10  # Examples. Fewer may all be alike, or lack a value, by chance.


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    action: str
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, error: BadCell) -> Self:
        return cls("unreadable", str(error), MEND, (error.column,))


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...]  # The gravest first.
    moves: tuple[Move, ...] = ()
    shift: float | None = None  # From 1 on, the batch has shifted.

    @property
    def status(self) -> str:
        actions = {finding.action for finding in self.findings}
        return BROKEN if MEND in actions else SHIFTED if actions - {NOTHING} else OK

    @property
    def columns(self) -> list[str]:
        """Those that are broken, and then the others that moved, the most important first."""
        broken = [name for one in self.findings if one.action == MEND for name in one.columns]
        return list(dict.fromkeys([*broken, *(move.name for move in self.moves)]))

    def as_json(self) -> dict[str, Any]:
        found = {"status": self.status, "columns": self.columns, "shift": self.shift}
        return found | {"findings": list(map(asdict, self.findings))}


def judge(model: Model, seen: Seen, missing: Sequence[str] = ()) -> Verdict:
    """`missing` names the columns that the batch lacks, and that were filled in as empty."""
    found = [Finding("missing", f"The column '{x}' is missing.", MEND, (x,)) for x in missing]
    if seen.is_uniform and len(seen) >= _FEWEST:
        found.append(Finding("uniform", "All of the examples are the same.", MEND))
    profile, moved, shift = model.profile, [], None
    if profile is None:
        faults = _faults_without_profile(model, seen)
    else:
        profiles, columns = profile.columns, seen.columns
        if len(profiles) != len(columns):  # A sparse matrix has no columns to look at.
            profiles, columns = (), []
        moved = moves.moves_of(profiles, profile.examples, columns)
        faults = _faults(profiles, columns, {move.name for move in moved})
    found += [fault for fault in faults if fault.columns[0] not in missing]
    if profile is not None:
        shift, finding = _shift(profile, seen, moved)
        if finding and not any(one.action == MEND for one in found):  # A fault comes first.
            found.append(finding)
    return Verdict(tuple(sorted(found, key=lambda x: x.action == NOTHING)), tuple(moved), shift)


def judge_inputs(model: Model, inputs: Inputs, embedded: Inputs) -> Verdict:
    """`judge`, for a batch that is in memory, before and after any frozen backbone."""
    sampler = Sampler(model)
    sampler.add(inputs, model.predict_embedded(embedded))
    return judge(model, sampler.seen)


def _faults(
    profiles: Sequence[ColumnProfile], columns: Sequence[UserColumn], moved: set[str]
) -> list[Finding]:
    pairs = sorted(zip(profiles, columns, strict=True), key=lambda pair: -pair[0].importance)
    factors = [moves.unit_factor(*pair, len(pairs)) or 1.0 for pair in pairs]
    least = _UNIT if len(moved) <= min(_FEW, len(pairs) / 2) else _UNIT_OF_MANY
    found = []
    for (profile, column), factor in zip(pairs, factors, strict=True):
        name, fault = column.name, None
        if max(factor, 1 / factor) >= least:
            fault = "unit", _in_another_unit(name, factor)
        elif name in moved:
            fault = _lost(column, profile.gaps) or _stuck(column, profile)
        if fault and profile.importance >= _MATTERS / len(pairs):
            found.append(Finding(*fault, MEND, (name,)))
        elif fault:
            found.append(
                Finding(fault[0], f"{fault[1]} The model hardly uses it.", NOTHING, (name,))
            )
    return found


def _faults_without_profile(model: Model, seen: Seen) -> list[Finding]:
    """A table's scaler knows how large each column's values were."""
    scaler, found = model.scaler, []
    for column in seen.columns if len(seen) >= _FEWEST else ():
        values = present(column).astype(float)
        # Nothing says how many gaps are usual, so only nearly all of them count.
        fault = _lost(column, 0.9 - _FLOOD)
        if isinstance(scaler, Standardizer) and column.inputs and not column.categories:
            mean, gain = scaler.mean[column.inputs][0], scaler.gain[column.inputs][0]
            sizes = np.abs(values[values != 0])
            if gain and len(sizes) >= _FEWEST:
                usual = np.hypot(mean, 1 / gain)
                factor = np.sqrt(np.mean(np.square(sizes)) * len(sizes) / len(values)) / usual
                # A long tail makes most samples look smaller, so only steady columns can shrink.
                if factor >= _UNIT_OF_MANY or (factor <= 1 / _UNIT_OF_MANY and mean * gain > 1):
                    fault = "unit", _in_another_unit(column.name, factor)
        if fault:
            found.append(Finding(*fault, MEND, (column.name,)))
    return found


def _in_another_unit(name: str, factor: float) -> str:
    size = "as large" if factor > 1 else "smaller"
    times = float(f"{max(factor, 1 / factor):.2g}")
    return f"'{name}' is about {times:,g} times {size}, as if it were in another unit."


def _lost(column: UserColumn, usual: float) -> tuple[str, str] | None:
    gaps = 1 - len(present(column)) / len(column.values)
    if gaps - usual < _FLOOD:
        return None
    if len(column.categories) > 1:
        return (
            "categories",
            f"'{column.name}' is empty or a new category in {gaps:.0%} of the rows.",
        )
    return "dead", f"'{column.name}' is empty or flat in {gaps:.0%} of the examples."


def _stuck(column: UserColumn, profile: ColumnProfile) -> tuple[str, str] | None:
    """A batch may well be of one category, or of one value among a few, such as its month."""
    values = present(column)
    if profile.values is None or len(values) < _FEWEST or np.ptp(values):
        return None
    is_one_of_few = sum(profile.values.shares[1::2]) > 0.9 and values[0] in profile.values.edges
    if len(profile.values.edges) < 2 or (is_one_of_few and values[0] != 0):
        return None
    return "dead", f"'{column.name}' is {values[0]:g} throughout, and used to vary."


def _shift(profile: Profile, seen: Seen, moved: list[Move]) -> tuple[float, Finding | None]:
    """How far what matters has moved, where 1 is an alarm. Significance alone raises none."""
    inputs = sum(move.impact for move in moved) / _SHIFTED
    if seen.features is not None and len(profile.means) == seen.features.shape[1]:
        gap = np.square(seen.features.mean(0) - profile.means).sum() / (profile.variance + 1e-12)
        # Even if the features vary along one line only, chance gives this once in 200 times.
        by_chance = 8 * (1 / profile.examples + 1 / len(seen))
        inputs = max(inputs, float(gap - by_chance) / _FEATURES_SHIFTED)
    answers = moves.distance_of(profile.answers, profile.examples, seen.answers, 1) / _SHIFTED
    names = tuple(move.name for move in moved)
    shift = max(inputs, answers)
    if inputs >= 1:
        what = f"most of all in {some_of(names[:3])}" if names else "in what the model looks at"
        return shift, Finding("inputs", f"The data has shifted, {what}.", ADAPT, names)
    if answers >= 1:
        [move] = moves.moves_of([profile.answers], profile.examples, [seen.answers])
        text = (
            f"The model's answers went from {move.before} to {move.after}. Only labels can tell "
            "whether the truth did too."
        )
        return shift, Finding("answers", text, LABEL, names)
    text = f"{some_of(names, 3)} moved, but too little to matter to the model."
    return shift, Finding("harmless", text, NOTHING, names) if names else None
