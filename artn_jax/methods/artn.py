"""ARTN: unsupervised domain adaptation with adversarial residual transform networks.

The extractor G serves both domains. A tower T, with G's stages and its own weights, moves the
source's features toward the target's. Equation numbers are the paper's.

    t_i = T_i(t_{i-1}) + G_i(x_s)                                             (6)
    r   = -cos(G(x_s), T(G(x_s)))                                             (14)
    L   = L_c(C(T(G(x_s)))) - lambda (L_s(D(T(G(x_s)))) + L_t(D(G(x_t)))) + beta r    (15)

G, T and C descend L, and D descends L_s + L_t (Algorithm 1). The target is predicted by C(G(x)).
"""

from jax import Array

from artn_jax.losses.papers import cosine_loss
from artn_jax.methods import dann
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, SourceFeatures, Term, one_phase, shared_extractor
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification
from artn_jax.models.layers import Mode
from artn_jax.models.network import Network


def method(keys: Objective) -> Method:
    has_tower = keys.source_path == "tower"
    phases = one_phase(
        classification(keys),  # L_c
        dann.adversarial(keys, dann.features),  # L_s + L_t, through gradient reversal
        Term("cosine", regularizer, keys.cosine if has_tower else 0),  # beta r
    )
    return Method("artn", phases, source_path=transform if has_tower else shared_extractor)


def transform(network: Network, x: Array, mode: Mode) -> SourceFeatures:
    """G(x) and T(G(x)). `models.network.Stages` joins the two towers, by equation 6."""
    return SourceFeatures(*network.transformed_features(x, mode))


def regularizer(context: Context) -> Array:
    """Equation 14, which keeps the move small."""
    return cosine_loss(context.source.plain, context.source.features)
