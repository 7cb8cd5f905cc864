"""Signs that training on the target did harm, which can be seen without target labels.

The published scores all reward confident predictions in equal shares, which self-training gives
whether it helped or not. So they are reported, and decide nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from artn_jax.analysis.records import Facts
from artn_jax.losses.self_training import class_shift

_SOURCE_DROP = 0.1  # Of held-out source accuracy.
_NO_SHIFT = 0.25  # An A-distance below this is within what chance gives.
_MOVED_SHARES = 0.1  # Total variation between two sets of class shares.
_FEWEST_EXAMPLES = 30


@dataclass(frozen=True)
class Comparison:
    """A source-only model and an adapted one."""

    before: Facts
    after: Facts
    source_shares: Sequence[float]
    examples: int  # In the target.
    recalibrated: bool = False  # Whether the target's columns were corrected for the adapted one.

    @property
    def collapsed(self) -> bool:
        before, after = (_effective_classes(facts.shares) for facts in (self.before, self.after))
        return after < 0.6 * before and not self.recalibrated

    @property
    def looks_skewed(self) -> bool:
        return _shift(self.source_shares, self.before.shares) > 0.5


def plain_harm(pair: Comparison) -> str | None:
    """A reason to keep the source-only model that holds whatever the target's class shares are."""
    if pair.examples < _FEWEST_EXAMPLES and not pair.recalibrated:
        return f"The target has fewer than {_FEWEST_EXAMPLES} examples to adapt to."
    before, after = pair.before.source, pair.after.source
    if before and after:
        allowed = max(_SOURCE_DROP, 1 / np.sqrt(before.examples))  # A small sample is noisy.
        if before.accuracy - after.accuracy > allowed:
            return "Adapting lost much accuracy on held-out source examples."
    if pair.collapsed:
        return "The adapted model's predictions collapsed onto fewer classes."
    distance = pair.before.a_distance
    if distance is not None and distance < _NO_SHIFT and not pair.recalibrated:
        return "The two domains cannot be told apart, so there is nothing to adapt."
    return None


def possible_harm(pair: Comparison) -> str | None:
    """A reason that holds if the target's class shares differ from the source's."""
    before, after = pair.before.shares, pair.after.shares
    if not pair.looks_skewed or distance_between(before, after) <= _MOVED_SHARES:
        return None
    if len(before) == 2:  # Correcting the columns does not help: it too takes skew for a shift.
        return (
            "Adapting moved many answers from one class to the other. With two classes, a shift "
            "in the data and a change in how common the classes are look the same."
        )
    if _effective_classes(after) > _effective_classes(before) and not pair.recalibrated:
        return "The target's classes look skewed, and adapting spread its predictions over more."
    return None


def harm_to_shares(pair: Comparison, shares: Sequence[float]) -> str | None:
    """In place of `possible_harm`, when the target's class shares are known."""
    before, after = (distance_between(facts.shares, shares) for facts in (pair.before, pair.after))
    if after > before + _MOVED_SHARES:
        return "Adapting moved the predictions away from the class shares that you gave."
    return None


def harm_warnings(pair: Comparison) -> list[str]:
    warnings = []
    if pair.collapsed:
        before, after = (_effective_classes(facts.shares) for facts in (pair.before, pair.after))
        warnings.append(
            f"Collapse: the adapted model predicts about {after:.1f} classes, and the source-only "
            f"model {before:.1f}."
        )
    # Shares that only the source-only model finds unusual may be errors that correcting undid.
    shifted = _shift(pair.source_shares, pair.after.shares) > 0.3
    if shifted or (pair.looks_skewed and not pair.recalibrated):
        warnings.append(
            "Class shift: the predicted class shares are far from the source's. If the target "
            "should resemble the source in this, the model is confusing classes."
        )
    return warnings


def distance_between(a: Sequence[float], b: Sequence[float]) -> float:
    """The share of examples that must change class to turn one set of shares into the other."""
    first, second = _same_length(a, b)
    return float(np.abs(first - second).sum() / 2)


def _shift(source: Sequence[float], seen: Sequence[float]) -> float:
    return float(jax.jit(class_shift)(*_same_length(source, seen)))


def _same_length(a: Sequence[float], b: Sequence[float]) -> list[np.ndarray]:
    """A class that a given label added has no share in the source."""
    return [np.pad(shares, (0, max(len(a), len(b)) - len(shares))) for shares in (a, b)]


def _effective_classes(shares: Sequence[float]) -> float:
    return float(1 / np.sum(np.square(shares)))
