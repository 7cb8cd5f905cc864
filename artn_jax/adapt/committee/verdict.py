"""Which model to keep, and why, in words for the user."""

from dataclasses import dataclass
from typing import NamedTuple

from artn_jax.adapt.committee.records import Estimate, Verdict

_FEW_CHANGES = 0.01
_CLEAR_GAIN = 0.03
_CLEAR_SUPPORT = 0.25  # Five candidates for a change to every three against it.


@dataclass(frozen=True)
class Findings:
    shifted: bool
    changed: float  # The share of rows on which the adapted and the source-only answers differ.
    support: float  # On those rows, the candidates' weight for the one, minus that for the other.
    ambiguous: bool  # Two classes, and nothing tells a moved boundary from changed shares.
    self_trained: bool  # Much of the weight is with candidates that learn the target's own groups.
    damaged: bool  # Some column is plainly in another unit, or is missing.
    label_count: int
    adapted: Estimate
    source_only: Estimate


class Decision(NamedTuple):
    verdict: Verdict
    keep_adapted: bool
    reason: str


def decide(found: Findings) -> Decision:
    gain = found.adapted.value - found.source_only.value
    changes = f"Adapting changes {found.changed:.0%} of the predictions"
    if found.label_count:
        labels = f"the {found.label_count:,} given label(s)"
        if gain >= _CLEAR_GAIN:
            return Decision("likely_helped", True, f"{changes}, and {labels} favour the changes.")
        return Decision("unsure", True, f"{changes}, and {labels} show no clear gain from that.")
    if not found.shifted:
        reason = "The target cannot be told from the source, so there is nothing to adapt to."
        return Decision("not_adapted", False, reason)
    has_grounds = found.damaged or found.self_trained
    if found.ambiguous:
        return _either_reading(found, has_grounds and found.changed >= _FEW_CHANGES)
    if found.changed < _FEW_CHANGES:
        reason = "The target differs from the source, but adapting changes hardly any prediction."
        return Decision("not_adapted", False, reason)
    if gain >= _CLEAR_GAIN and found.support >= _CLEAR_SUPPORT:
        reason = f"{changes}, and models that adapt in different ways agree on most of the changes."
        return Decision("likely_helped", True, reason)
    if gain >= _CLEAR_GAIN:
        reason = f"{changes}, but models that adapt in different ways disagree on many of them."
        return Decision("unsure", True, reason)
    return Decision(
        "unsure",
        gain > 0 and has_grounds,
        f"{changes}, and the likely gain is too small to be sure of.",
    )


def _either_reading(found: Findings, keep_adapted: bool) -> Decision:
    reason = (
        "One of the two classes may have become more common, or the boundary between them may have "
        "moved. The data alone cannot tell which, so "
    )
    if not keep_adapted:
        reason += "the model that never saw the target is the safe one."
    elif found.self_trained:
        reason += "the boundary only follows the groups that the target itself forms."
    else:
        reason += "only columns that are plainly in another unit, or missing, were corrected."
    return Decision("unsure", keep_adapted, reason)
