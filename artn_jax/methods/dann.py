"""DANN (Ganin and Lempitsky 2015): a discriminator D tells the domains' features apart.

    L = L_class + L_s + L_t,    L_s = -log D(G(x_s)),    L_t = -log(1 - D(G(x_t)))

D descends this loss. Gradient reversal makes G ascend the last two terms, times lambda.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import domain_loss
from artn_jax.losses.reversal import reverse_gradient
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Ramp, Term, bind, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification

Shown = Callable[[Context], tuple[Array, Array]]  # What D sees of the source and of the target.


def method(keys: Objective) -> Method:
    phases = one_phase(classification(keys), adversarial(keys, features))
    return Method("dann", phases, keys.statistics)


def features(context: Context) -> tuple[Array, Array]:
    return context.source.features, context.target.features


def adversarial(keys: Objective, shown: Shown) -> Term:
    function = bind(_reversed_loss, shown=shown, strength=keys.reversal, ramp=keys.schedule)
    return Term("domain", function, keys.domain)


def discriminator_loss(context: Context, source: Array, target: Array) -> Array:
    source, target = (context.network.discriminate(x, context.mode) for x in (source, target))
    context.log("discriminator_accuracy", (jnp.mean(source > 0) + jnp.mean(target < 0)) / 2)
    return domain_loss(source, target)


def _reversed_loss(context: Context, shown: Shown, strength: float, ramp: Ramp) -> Array:
    context.log("ramp", ramp(context.progress))
    coefficient = strength * ramp(context.progress)
    source, target = (reverse_gradient(x, coefficient) for x in shown(context))
    return discriminator_loss(context, source, target)
