"""Fits several cheap candidates that err in different ways, and combines their answers.

It takes and gives NumPy arrays, and decides nothing: `adapt.choose` does that.
"""

from artn_jax.adapt.committee.advice import Advice, advise
from artn_jax.adapt.committee.problem import Baseline, Problem, make_problem

__all__ = ["Advice", "Baseline", "Problem", "advise", "make_problem"]
