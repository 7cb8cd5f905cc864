"""The critic of CoGAN and UNIT, which is also the classifier.

The extractor G serves both domains, apart from its first stage. One head C names the classes, and
another, D, tells real images from drawn ones. The generator draws each code z in both domains'
looks, and the tie asks that G sees the same in the two. That carries the labels to the target.
The target's look ends in a learned warp.

    G, C, D descend  10 L_class + L_critic + consistency * |G(g_s(z)) - G(g_t(z))|^2
    g descends       -log D(G(g_s(z))) - log D(G(g_t(z)))
"""

from collections.abc import Callable
from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import domain_loss
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Ramp, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators import common
from artn_jax.methods.translators.common import DOMAINS
from artn_jax.models.network import Part
from artn_jax.models.translation import Drawer

_CLASS = 10.0  # The weight of the labels.
_FEATURES = 2.5  # Their weight in the tie, beside 1 for the logits.
_CRITIC_NOISE = 0.5
_CRITIC_RATE = 0.5
_TIE_START = 0.2  # Until then, the critic is free to teach the generator how the domains differ.

Pairs = Callable[[Context], dict[str, Array]]  # By domain: the same codes, drawn in its look.


def method(
    name: str,
    keys: Objective,
    pairs: Pairs,
    terms: tuple[Term, ...] = (),
    parts: tuple[Part, ...] = (),
) -> Method:
    """`terms` and `parts` are the generator's further ones."""
    seen = _Seen(pairs)
    judging = (
        Term("class", bind(_class, seen=seen, smoothing=keys.smoothing), _CLASS),
        Term("critic", bind(_tell_real_from_drawn, seen=seen), keys.domain),
        Term("tie", bind(_tie, seen=seen), keys.consistency, Ramp(keys.ramp, _TIE_START)),
    )
    drawing = Term("realism", bind(_pass_for_real, pairs=pairs), keys.domain), *terms
    drawer = common.part("generator", Drawer, width=keys.generator_width, domains=DOMAINS)
    parts = drawer, common.WARP, *parts
    phase = common.phase(
        1.0,
        Update(judging, ("source_extractor", "extractor", "classifier", "critic"), _CRITIC_RATE),
        Update(drawing, tuple(part.name for part in parts)),
        on_start=common.start_alike,
    )
    shown = bind(_shown, pairs=pairs)
    parts = *parts, common.part("critic", nn.Dense, features=1)
    return Method(name, (phase,), keys.statistics, parts, common.coupled_source, translations=shown)


def draw(context: Context, codes: Array) -> dict[str, Array]:
    """Pixels in each domain's look, both at the source's size."""
    return context.network.generator(codes, context.inputs.source.shape[1:], context.mode)


def as_pairs(context: Context, source: Array, target: Array) -> dict[str, Array]:
    """From pixels in each look, the target's after the warp."""
    pixels = zip(DOMAINS, (source, target), strict=True)
    return {domain: common.as_inputs(context, x, domain) for domain, x in pixels}


def _features(context: Context, images: Array, domain: str, train: bool = True) -> Array:
    images = common.noisy(context, images, domain, _CRITIC_NOISE)
    return common.coupled_features(context, images, domain, train)


@dataclass(frozen=True)
class _Seen:
    """By domain: the features of its real images, and of its drawn ones."""

    pairs: Pairs

    def __call__(self, context: Context) -> dict[str, list[Array]]:
        found = {}
        for domain, drawn in self.pairs(context).items():
            # One pass, or batch norm would hide how the drawn batch differs from the real one.
            both = jnp.concatenate([common.real(context, domain), drawn])
            features = _features(context, both, domain)
            found[domain] = jnp.split(features, [len(both) - len(drawn)])
        return found


def _class(context: Context, seen: _Seen, smoothing: float) -> Array:
    return common.class_loss(context, context.once(seen)["source"][0], smoothing)


def _tell_real_from_drawn(context: Context, seen: _Seen) -> Array:
    losses = [
        domain_loss(*(context.network.critic(x) for x in features))
        for features in context.once(seen).values()
    ]
    return jnp.stack(losses).mean()


def _tie(context: Context, seen: _Seen) -> Array:
    """The logits are tied too, since the features that decide a class may be few."""
    features = [context.once(seen)[domain][1] for domain in DOMAINS]
    logits = [
        context.network.classify(x, common.mode_of(context, "source", False)) for x in features
    ]
    gaps = [jnp.square(source - target).mean() for source, target in (features, logits)]
    return _FEATURES * gaps[0] + gaps[1]


def _pass_for_real(context: Context, pairs: Pairs) -> Array:
    losses = []
    for domain, drawn in pairs(context).items():
        features = _features(context, drawn, domain, train=False)
        losses.append(jax.nn.softplus(-context.network.critic(features)).mean())
    return jnp.stack(losses).mean()


def _shown(context: Context, pairs: Pairs) -> tuple[Array, Array]:
    drawn = pairs(context)
    return drawn["source"], drawn["target"]
