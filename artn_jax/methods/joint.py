"""ARTN and DART at once: the tower and its regularizer, the product, the block and the entropy.

L = L_class(f_s + R(f_s), y_s) + L_domain + beta r + alpha H,    f_s = C(T(G(x_s)))
"""

from artn_jax.methods import artn, dart
from artn_jax.methods.method import Method, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification


def method(keys: Objective) -> Method:
    phases = one_phase(
        classification(keys), dart.adversarial(keys), artn.cosine(keys), dart.entropy(keys)
    )
    path, head = artn.source_path(keys), dart.source_head(keys)
    return Method("joint", phases, keys.statistics, source_path=path, source_head=head)
