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


@dataclass(frozen=True)
class Comparison:
    """A source-only model and an adapted one."""

    before: Facts
    after: Facts
    source_shares: Sequence[float]
    examples: int  # In the target.
    is_corrected: bool = False  # Whether the target's columns were corrected for the adapted one.

    @property
    def collapsed(self) -> bool:
        before, after = (effective_classes(facts.shares) for facts in (self.before, self.after))
        return after < 0.6 * before and not self.is_corrected

    @property
    def looks_skewed(self) -> bool:
        return _shift(self.source_shares, self.before.shares) > 0.5


def harm_warnings(pair: Comparison) -> list[str]:
    warnings = []
    if pair.collapsed:
        before, after = (effective_classes(facts.shares) for facts in (pair.before, pair.after))
        warnings.append(
            f"Collapse: the adapted model predicts about {after:.1f} classes, and the source-only "
            f"model {before:.1f}."
        )
    # Shares that only the source-only model finds unusual may be errors that correcting undid.
    shifted = _shift(pair.source_shares, pair.after.shares) > 0.3
    if shifted or (pair.looks_skewed and not pair.is_corrected):
        warnings.append(
            "Class shift: the predicted class shares are far from the source's. If the target "
            "should resemble the source in this, the model is confusing classes."
        )
    return warnings


def total_variation(a: Sequence[float], b: Sequence[float]) -> float:
    """The share of examples that must change class to turn one set of shares into the other."""
    first, second = _same_length(a, b)
    return float(np.abs(first - second).sum() / 2)


def _shift(source: Sequence[float], seen: Sequence[float]) -> float:
    return float(jax.jit(class_shift)(*_same_length(source, seen)))


def _same_length(a: Sequence[float], b: Sequence[float]) -> list[np.ndarray]:
    """A class that a given label added has no share in the source."""
    return [np.pad(shares, (0, max(len(a), len(b)) - len(shares))) for shares in (a, b)]


def effective_classes(shares: Sequence[float]) -> float:
    """How many equally common classes would be as diverse (the inverse Simpson index)."""
    return float(1 / np.sum(np.square(shares)))
