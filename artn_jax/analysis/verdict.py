"""Whether to keep the adapted model or the source-only one, decided without target labels.

The published scores all reward confident predictions in equal shares, which self-training gives
whether it helped or not. So they are reported, and the decision rests on signs of harm instead.
"""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from artn_jax.losses.self_training import class_shift

Facts = dict[str, Any]  # From `observe`.

_SOURCE_DROP = 0.1  # Of held-out source accuracy.
_NO_SHIFT = 0.25  # An A-distance below this is within what chance gives.
_MOVED_SHARES = 0.1  # Total variation between the two models' predicted shares.
_FEWEST_EXAMPLES = 30


@dataclass(frozen=True)
class Verdict:
    keep_adapted: bool
    reason: str
    warnings: list[str]


def judge(
    baseline: Facts, adapted: Facts, source_shares: np.ndarray, examples: int, recalibrated: bool
) -> Verdict:
    """`examples` is the target's size. `recalibrated` says that its columns were corrected."""
    before, after = np.array(baseline["shares"]), np.array(adapted["shares"])
    # Shares that only the source-only model finds unusual are its own errors, which adapting undid.
    shifted = _shift(source_shares, after) > 0.3
    suspected = _shift(source_shares, before) > 0.5
    collapsed = _effective_classes(after) < 0.6 * _effective_classes(before) and not recalibrated
    warnings = []
    if collapsed:
        warnings.append(
            f"Collapse: the adapted model predicts about {_effective_classes(after):.1f} classes, "
            f"and the source-only model {_effective_classes(before):.1f}."
        )
    if shifted or (suspected and not recalibrated):
        warnings.append(
            "Class shift: the predicted class shares are far from the source's. If the target "
            "should resemble the source in this, the model is confusing classes."
        )
    moved = suspected and not recalibrated and np.abs(after - before).sum() / 2 > _MOVED_SHARES
    distance = baseline["a_distance"]
    against = {
        f"The target has fewer than {_FEWEST_EXAMPLES} examples to adapt to.": (
            examples < _FEWEST_EXAMPLES and not recalibrated
        ),
        "Adapting lost much accuracy on held-out source examples.": _lost_source(baseline, adapted),
        "The adapted model's predictions collapsed onto fewer classes.": collapsed,
        "The two domains cannot be told apart, so there is nothing to adapt.": (
            distance is not None and distance < _NO_SHIFT and not recalibrated
        ),
        "The target's classes look skewed, and adapting spread its predictions over more.": (
            moved and _effective_classes(after) > _effective_classes(before)
        ),
        # With two classes, a model's bias and a skewed target look the same.
        "Adapting pushed further toward one class, which may be only the model's bias.": (
            moved and len(before) == 2
        ),
    }
    for reason, holds in against.items():
        if holds:
            return Verdict(False, reason, warnings)
    return Verdict(True, "Nothing that can be seen without labels speaks against it.", warnings)


def _shift(source: np.ndarray, seen: np.ndarray) -> float:
    return float(class_shift(jnp.asarray(source), jnp.asarray(seen)))


def _effective_classes(shares: np.ndarray) -> float:
    return float(1 / np.sum(shares**2))


def _lost_source(baseline: Facts, adapted: Facts) -> bool:
    if baseline["source_accuracy"] is None:
        return False
    noise = 1 / np.sqrt(baseline["source_test_examples"])
    return bool(baseline["source_accuracy"] - adapted["source_accuracy"] > max(_SOURCE_DROP, noise))
