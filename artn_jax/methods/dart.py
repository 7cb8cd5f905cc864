"""DART: domain-adversarial residual-transfer networks.

The target's logits are f = C(G(x)). The source's are f + R(f), where R is a small residual block.
The discriminator D sees features and labels together, so that it aligns their joint distribution.

    L = L_class(f_s + R(f_s), y_s) + alpha H(softmax(f_t)) + beta L_domain
    L_domain = -log D(G(x_s) ⊗ y_s) - log(1 - D(G(x_t) ⊗ softmax(f_t)))

H is the entropy, and ⊗ is the Kronecker product. G feels L_domain through gradient reversal.
"""

import jax
from jax import Array

from artn_jax.losses.papers import entropy_loss, kronecker_product
from artn_jax.methods import dann
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, bind, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.passes import SourceHead, same_logits
from artn_jax.methods.supervised import classification
from artn_jax.models.network import Network


def method(keys: Objective) -> Method:
    phases = one_phase(
        classification(keys),  # L_class
        adversarial(keys),  # beta L_domain
        entropy(keys),  # alpha H
    )
    return Method("dart", phases, keys.statistics, source_head=source_head(keys))


def adversarial(keys: Objective) -> Term:
    return dann.adversarial(keys, shown(keys))


def entropy(keys: Objective) -> Term:
    schedule = keys.schedule if keys.ramp_entropy else None
    return Term("entropy", target_entropy, keys.entropy, schedule)


def source_head(keys: Objective) -> SourceHead:
    return with_residual if keys.residual else same_logits


def with_residual(network: Network, logits: Array) -> Array:
    """f + R(f)."""
    return network.residual(logits)


def target_entropy(context: Context) -> Array:
    return entropy_loss(context.target.logits)


def shown(keys: Objective) -> dann.Shown:
    if keys.product == "none":
        return dann.features
    return bind(times_labels, factor=keys.product, through_softmax=keys.product_gradient)


def times_labels(context: Context, factor: str, through_softmax: bool) -> tuple[Array, Array]:
    """The source's true labels, and the target's predicted ones, times "features" or "logits"."""
    source, target = context.source, context.target
    predicted = jax.nn.softmax(target.logits)
    if not through_softmax:
        predicted = jax.lax.stop_gradient(predicted)
    true = jax.nn.one_hot(source.labels, predicted.shape[-1])
    if factor == "logits":
        return kronecker_product(source.logits, true), kronecker_product(target.logits, predicted)
    return kronecker_product(source.features, true), kronecker_product(target.features, predicted)
