"""What the target's numbers are, by a few candidates. It takes and gives NumPy arrays."""

from artn_jax.adapt.regression.advice import Advice, advise
from artn_jax.adapt.regression.rules import RULES, Rules
from artn_jax.adapt.regression.trend import fit_trend
from artn_jax.inference.trend import Trend

__all__ = ["RULES", "Advice", "Rules", "Trend", "advise", "fit_trend"]
