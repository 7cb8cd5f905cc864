"""CyCADA (Hoffman, Tzeng, Park, Zhu, Isola, Saenko, Efros and Darrell 2018), in four stages.

1. The network f learns the source.
2. Generators g and g' learn to translate to the target and back, while f is fixed:

       2 L_realism(g(x_s)) + L_realism(g'(x_t)) + |g'(g(x_s)) - x_s| + |g(g'(x_t)) - x_t|
       + consistency * (CE(f(g(x_s)), y_s) + CE(f(g'(x_t)), argmax f(x_t)))

3. The network learns the finished translations.
4. ADDA matches the target's logits to those of the translations. The extractor moves only while
   the discriminator is over 60% right. `objective.reversal=0` leaves this out: "pixel only".
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.generative import critic_loss, pixel_loss, realism_loss
from artn_jax.losses.papers import classification_loss
from artn_jax.methods import adda, dann
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Phase, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification
from artn_jax.methods.translators import common
from artn_jax.methods.translators.common import DOMAINS
from artn_jax.models.layers import Variables
from artn_jax.models.translation import Critic, Translator

_STAGES = 0.3, 0.35, 0.35  # How the last three stages share their steps.
_CRITIC_NOISE = 0.8
_CRITIC_RATE = 0.1
_LEAST_RIGHT = 0.6


def method(keys: Objective) -> Method:
    adda.check_pretrains(keys)
    generating = (
        Term("realism", _pass_for_real, keys.domain),
        Term("cycle", _cycle),
        Term("keep_class", _keep_class, keys.consistency),
    )
    network = ("extractor", "classifier")
    translating, learning, aligning = (share * (1 - keys.pretrain) for share in _STAGES)
    relearn = Term("class", bind(_learn_the_translations, smoothing=keys.smoothing))
    phases = [
        Phase(keys.pretrain, (Update((classification(keys),), network),), second_batch=None),
        common.phase(
            translating,
            Update(
                (Term("critic", _tell_real_from_made),),
                ("source_critic", "target_critic"),
                _CRITIC_RATE,
            ),
            Update(generating, ("to_source", "to_target", "zoom")),
            is_augmented=False,
        ),
        common.phase(learning + (0 if keys.reversal else aligning), Update((relearn,), network)),
    ]
    if keys.reversal:
        tell = Update((Term("domain", _tell_apart),), ("discriminator",))
        move = Update((Term("inverted", _pass_for_translated),), ("extractor",), keys.target_rate)
        phases.append(common.phase(aligning, tell, move, on_start=_keep_a_copy, is_augmented=False))
    parts = (
        *(common.part(f"{d}_critic", Critic, width=keys.generator_width) for d in DOMAINS),
        *(common.part(f"to_{d}", Translator, width=keys.generator_width) for d in DOMAINS),
        common.ZOOM,
    )
    return Method("cycada", tuple(phases), keys.statistics, parts, translations=_shown)


def _translate(context: Context, pixels: Array, to: str) -> Array:
    network = context.network
    if to == "target":
        return network.zoom(network.to_target(pixels, context.mode))
    return network.to_source(network.zoom(pixels, back=True), context.mode)


@once
def _made_pixels(context: Context) -> dict[str, Array]:
    """By the domain that they imitate."""
    return {
        to: _translate(context, common.as_pixels(context, common.real(context, domain)), to)
        for domain, to in (DOMAINS, DOMAINS[::-1])
    }


def _made(context: Context, domain: str) -> Array:
    return common.as_inputs(context, _made_pixels(context)[domain], domain)


def _scores(context: Context, images: Array, domain: str) -> Array:
    critic = getattr(context.network, f"{domain}_critic")
    return critic(common.noisy(context, images, domain, _CRITIC_NOISE), context.mode)


def _tell_real_from_made(context: Context) -> Array:
    total = jnp.zeros(())
    for domain in DOMAINS:
        both = jnp.concatenate([common.real(context, domain), _made(context, domain)])
        total += critic_loss(*jnp.split(_scores(context, both, domain), 2))
    return total


def _pass_for_real(context: Context) -> Array:
    back, forward = (realism_loss(_scores(context, _made(context, d), d)) for d in DOMAINS)
    return 2 * forward + back


def _cycle(context: Context) -> Array:
    total = jnp.zeros(())
    for domain, other in (DOMAINS, DOMAINS[::-1]):
        returned = _translate(context, _made_pixels(context)[other], domain)
        # The authors' pixels run from -1 to 1.
        total += 2 * pixel_loss(returned, common.as_pixels(context, common.real(context, domain)))
    return total


def _keep_class(context: Context) -> Array:
    def logits(images: Array) -> Array:
        return context.network(images, common.mode_of(context, "source", train=False))[1]

    guessed = logits(context.inputs.target).argmax(1)
    forward = classification_loss(logits(_made(context, "target")), context.inputs.labels)
    return forward + classification_loss(logits(_made(context, "source")), guessed)


def _learn_the_translations(context: Context, smoothing: float) -> Array:
    features = context.network.features(_made(context, "target"), common.mode_of(context, "target"))
    return common.class_loss(context, features, smoothing)


def _keep_a_copy(variables: Variables) -> Variables:
    """ADDA's fixed extractor is the one that has learned the translations."""
    return {
        name: parts | {"source_extractor": parts["extractor"]}
        if "source_extractor" in parts
        else parts
        for name, parts in variables.items()
    }


@once
def _logits(context: Context) -> list[Array]:
    """Of the translations, and of the target."""
    network, mode = context.network, common.mode_of(context, "target")
    fixed = replace(mode, train=False)
    features = (
        network.separate_features(_made(context, "target"), fixed),
        network.features(context.inputs.target, mode),
    )
    return [network.classify(x, fixed) for x in features]


def _tell_apart(context: Context) -> Array:
    loss = dann.discriminator_loss(context, *_logits(context))
    context.remember("is_telling", context.metrics["discriminator_accuracy"] > _LEAST_RIGHT)
    return loss


def _pass_for_translated(context: Context) -> Array:
    scores = context.network.discriminate(_logits(context)[1], context.mode)
    return context.recall("is_telling", jnp.array(False)) * jax.nn.softplus(-scores).mean()


def _shown(context: Context) -> tuple[Array, Array]:
    return context.inputs.source, _made(context, "target")
