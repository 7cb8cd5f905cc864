"""Every tuned constant of regression. `benchmarks.regression_rules` varies them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    # How far the target's mean lies from the source's, in radii of a domain, once the source is
    # whitened. Up to the first, the domains overlap, as two populations do. From the second on,
    # the move is wholly the instrument's. In between, both may have moved.
    instrument_radii: tuple[float, float] = (2.5, 5.0)
    far_move: float = 3.0  # In a column's deviations. Such a column may have moved by itself.
    new_unit: float = 1.5  # It is rescaled too, if its spread has changed by this factor.

    # A few labels.
    # The factor of their log likelihood in a candidate's weight. Real errors have longer tails than
    # the likelihood assumes, which makes it too sure of itself.
    sharpness: float = 0.5
    other_views: float = 0.3  # The weight before labels of an alignment that was not chosen,
    unchanged_weight: float = 10.0  # and of changing nothing, since labels are noisy too.
    # Prior variances of a correction's parts, in units of the noise's. An offset is the commonest
    # fault. The kernels' go from a slight correction to one that replaces the candidate.
    offset_variance: float = 2.0
    slope_variance: float = 0.3
    kernel_variances: tuple[float, ...] = (0.3, 3.0, 30.0)


RULES = Rules()
