"""Residual transfer networks (Long, Zhu, Wang and Jordan 2016), whose block and entropy DART took.

    L = L_class(f_s + R(f_s), y_s) + gamma H(p_t) + lambda MMD(G(x_s) ⊗ p_s, G(x_t) ⊗ p_t)

p is the softmax of the logits f. gamma is `objective.entropy`.
"""

from artn_jax.methods import dart, discrepancy
from artn_jax.methods.method import Method, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification


def method(keys: Objective) -> Method:
    phases = one_phase(classification(keys), dart.entropy(keys), discrepancy.distance(keys))
    return Method("rtn", phases, keys.statistics, source_head=dart.source_head(keys))
