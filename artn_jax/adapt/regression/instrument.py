"""Whether the instrument moved or the population did, and the views of the target that follow.

A population moves along the directions in which its members differ. A new instrument also moves
every row along directions in which the source hardly varies. Whitening by the source magnifies
just those, so after it another population still overlaps the source, and another instrument lies
many radii away. Directions that are too faint for ridge regression to use are not magnified.
"""

from dataclasses import dataclass

import numpy as np

from artn_jax.adapt.regression.candidates import Stack
from artn_jax.adapt.regression.rules import Rules
from artn_jax.adapt.regression.trend import scale_of
from artn_jax.inference.trend import standardize

_FEWEST_ROWS = 5  # The mean of fewer says more about those rows than about their instrument.


@dataclass(frozen=True)
class View:
    """The centre and the gain with which the source's models are shown the target."""

    name: str
    centre: np.ndarray
    gain: np.ndarray


def make_views(
    stack: Stack, target: np.ndarray, numeric: np.ndarray, rules: Rules
) -> tuple[list[View], float]:
    """The view to take without labels, then the others; and the share of the move it removes."""
    plain = View("as measured", stack.centre, stack.gain)
    if len(target) < _FEWEST_ROWS:
        return [plain], 0.0
    centre, gain = scale_of(target, numeric)
    known = ~np.isnan(target).all(0)
    centre, usable = np.where(known, centre, stack.centre), numeric & (stack.gain > 0)
    narrowing = np.divide(gain, stack.gain, out=np.ones_like(gain), where=usable & (gain > 0))
    move = np.where(usable, centre - stack.centre, 0)
    views = [
        plain,
        View("centred", stack.centre + move, stack.gain),
        View("standardized", stack.centre + move, stack.gain * narrowing),
    ]

    # A few columns can move alone, as a year or a unit does. That is no reason to centre the rest.
    x, shift = standardize(target, centre, stack.gain), (centre - stack.centre) * stack.gain
    is_far = np.abs(shift) > rules.far_move
    is_alone = is_far & (is_far.sum() <= max(usable.sum() / 4, 1)) | ~numeric
    is_rescaled = is_alone & (np.abs(np.log(narrowing)) > np.log(rules.new_unit))
    rescaling = np.where(is_rescaled, narrowing, 1)
    whole = _instruments_share(stack, x * np.minimum(rescaling, 1), shift, rules)
    rest = min(whole, _instruments_share(stack, x * rescaling, shift * ~is_alone, rules))
    if not whole or not move.any():
        return views, 0.0
    shares = np.where(is_alone, whole, rest)
    corrected = View(
        "corrected", stack.centre + shares * move, stack.gain * rescaling ** (whole - rest)
    )
    removed = np.linalg.norm(shares * move * stack.gain) / np.linalg.norm(move * stack.gain)
    return [corrected, *views], min(float(removed), 1.0)


def _instruments_share(stack: Stack, centred: np.ndarray, shift: np.ndarray, rules: Rules) -> float:
    ridge = stack.ridge
    if not len(ridge.variances):
        return 0.0
    variances = ridge.variances + ridge.penalty
    # The wider domain sets the radius, or a narrow part of the source would pass for far away.
    spreads = ridge.variances, (centred @ ridge.axes).var(0)
    radius = np.sqrt(max(np.sum(spread / variances) for spread in spreads))
    distance = np.sqrt(np.sum((shift @ ridge.axes) ** 2 / variances))
    return float(
        np.interp(np.log(distance / radius + 1e-12), np.log(rules.instrument_radii), (0, 1))
    )
