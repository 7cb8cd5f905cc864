"""Minimum class confusion (Jin, Wang, Long and Wang 2020): no two classes should share examples.

    L = L_class + mu * mean_i (1 - C_ii / sum_j C_ij),    C = P^T W P

P holds the target batch's probabilities at a temperature, and the diagonal W favours the examples
that are sure. mu is `objective.entropy`.
"""

from jax import Array

from artn_jax.losses.predictions import class_confusion
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, bind, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification


def method(keys: Objective) -> Method:
    confusion = bind(_confusion, temperature=keys.temperature)
    term = Term("confusion", confusion, keys.entropy, keys.schedule)
    return Method("mcc", one_phase(classification(keys), term), keys.statistics)


def _confusion(context: Context, temperature: float) -> Array:
    return class_confusion(context.target.logits, temperature)
