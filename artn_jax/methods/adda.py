"""ADDA (Tzeng, Hoffman, Saenko and Darrell 2017): the target gets an extractor of its own.

First, the source's extractor M_s and the classifier learn the source. Then both are fixed, and
M_t starts as a copy of M_s. Each later step makes two updates:

    D   descends  -log D(M_s(x_s)) - log(1 - D(M_t(x_t)))
    M_t descends  -log D(M_t(x_t)), which is that loss with the target's label inverted

There is no gradient reversal, so there is no lambda and no ramp.
"""

from dataclasses import replace

import jax
from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.methods import dann, dart
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Phase, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.passes import SourceFeatures
from artn_jax.methods.supervised import classification
from artn_jax.models.layers import SOURCE_STATS, Mode, Variables
from artn_jax.models.network import Network


def extend(base: Method, keys: Objective) -> Method:
    """Puts the two phases in place of `base`'s. Its other terms, if any, train M_t too."""
    terms = [t for t in base.phases[-1].updates[0].terms if t.name not in ("class", "domain")]
    updates = []
    if keys.domain:
        shown = dart.shown(keys)
        tell = Term("domain", bind(_tell_apart, shown=shown), keys.domain)
        updates.append(Update((tell,), trains=("discriminator",)))
        terms.append(Term("inverted", bind(_pass_for_source, shown=shown), keys.domain))
    updates.append(Update(tuple(terms), trains=("extractor",), rate=keys.target_rate))
    adapting = Phase(1 - keys.pretrain, tuple(updates))
    return after_learning_the_source(replace(base, phases=(adapting,)), keys)


def after_learning_the_source(base: Method, keys: Objective) -> Method:
    """Puts a phase that trains M_s before those of `base`, which start with M_t as its copy."""
    check_pretrains(keys)
    learn = Update((classification(keys),), trains=("source_extractor", "classifier", "residual"))
    phases = (
        Phase(keys.pretrain, (learn,), second_batch=None),
        replace(base.phases[0], on_start=_copy_the_source_extractor),
        *base.phases[1:],
    )
    return replace(base, phases=phases, source_path=_source_extractor)


def check_pretrains(keys: Objective) -> None:
    if not keys.pretrain:
        raise ArtnError("This method first trains on the source. Set objective.pretrain above 0.")


def _source_extractor(network: Network, x: Array, mode: Mode) -> SourceFeatures:
    features = network.separate_features(x, mode)
    return SourceFeatures(features, features)


def _tell_apart(context: Context, shown: dann.Shown) -> Array:
    return dann.discriminator_loss(context, *shown(context))


def _pass_for_source(context: Context, shown: dann.Shown) -> Array:
    logits = context.network.discriminate(shown(context)[1], context.mode)
    return jax.nn.softplus(-logits).mean()


def _copy_the_source_extractor(variables: Variables) -> Variables:
    copied = {}
    for name, parts in variables.items():
        theirs = variables["params" if name == "params" else SOURCE_STATS]
        copied[name] = dict(parts)
        if "extractor" in parts:
            copied[name]["extractor"] = theirs["source_extractor"]
    return copied
