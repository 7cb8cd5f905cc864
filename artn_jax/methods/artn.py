"""ARTN: unsupervised domain adaptation with adversarial residual transform networks.

The extractor G serves both domains. A tower T, with G's stages and its own weights, moves the
source's features toward the target's. Equation numbers are the paper's.

    t_i = T_i(t_{i-1}) + G_i(x_s)                                             (6)
    r   = -cos(G(x_s), T(G(x_s)))                                             (14)
    L   = L_c(C(T(G(x_s)))) - lambda (L_s(D(T(G(x_s)))) + L_t(D(G(x_t)))) + beta r    (15)

G, T and C descend L, and D descends L_s + L_t (Algorithm 1). The target is predicted by C(G(x)).
L_s and L_t are each a mean over their own domain, as in Algorithm 1. Equation 15 takes one mean
over both, which is half their sum: `objective.domain=0.5` gives that reading.
"""

from jax import Array

from artn_jax.losses.papers import cosine_loss
from artn_jax.methods import dann
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.passes import SourceFeatures, SourcePath, shared_extractor
from artn_jax.methods.supervised import classification
from artn_jax.models.layers import Mode
from artn_jax.models.network import Network


def method(keys: Objective) -> Method:
    phases = one_phase(
        classification(keys),  # L_c
        dann.adversarial(keys, dann.features),  # L_s + L_t, through gradient reversal
        cosine(keys),  # beta r
    )
    return Method("artn", phases, keys.statistics, source_path=source_path(keys))


def source_path(keys: Objective) -> SourcePath:
    return transform if keys.source_path == "tower" else shared_extractor


def cosine(keys: Objective) -> Term:
    return Term("cosine", regularizer, keys.cosine if keys.source_path == "tower" else 0)


def transform(network: Network, x: Array, mode: Mode) -> SourceFeatures:
    """G(x) and T(G(x)). `models.network.Stages` joins the two towers, by equation 6."""
    return SourceFeatures(*network.transformed_features(x, mode))


def regularizer(context: Context) -> Array:
    """Equation 14, which keeps the move small."""
    return cosine_loss(context.source.plain, context.source.features)
