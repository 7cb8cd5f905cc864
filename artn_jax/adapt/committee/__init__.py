"""Fits several cheap candidates that err in different ways, and judges by how far they agree."""

from artn_jax.adapt.committee.advice import advise, judge
from artn_jax.adapt.committee.records import Advice, Estimate, Member, Problem

__all__ = ["Advice", "Estimate", "Member", "Problem", "advise", "judge"]
