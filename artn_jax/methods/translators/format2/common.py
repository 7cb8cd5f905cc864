"""What the translators share: their parts, the critic's game, and a teacher from the source."""

from collections.abc import Callable
from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.generative import critic_loss, realism_loss
from artn_jax.losses.papers import classification_loss
from artn_jax.methods.context import Context
from artn_jax.methods.method import Phase, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators.format2.blocks import Critic
from artn_jax.models.network import Architecture, Part

_NOISE = 0.15  # As a share of the range of the pixels.
_CRITIC_RATE = 0.3  # At the full rate, it soon rejects everything and so teaches nothing.

Made = Callable[[Context], dict[str, Array]]  # Made images, by the domain that they imitate.


def part(name: str, module: type[nn.Module]) -> Part:
    return Part(name, bind(_make, module=module))


def _make(architecture: Architecture, classes: int, module: type[nn.Module]) -> nn.Module:
    return module()


CRITIC = part("critic", Critic)


def game(share: float, made: Made, *updates: Update) -> Phase:
    """A phase whose steps first teach the critic, and then make the other updates."""
    critic = Update(
        (Term("critic", bind(_tell_real_from_made, made=made)),),
        trains=("critic",),
        rate=_CRITIC_RATE,
    )
    return Phase(share, (critic, *updates), has_source=False)


def realism(keys: Objective, made: Made) -> Term:
    return Term("realism", bind(_pass_for_real, made=made), keys.domain)


def _scores(context: Context, images: Array, domain: str) -> Array:
    """Noise hides the small flaws by which the critic would win before the shapes are right."""
    noise = jax.random.normal(jax.random.fold_in(context.key, 2), images.shape)
    images += _NOISE * jnp.ptp(getattr(context.inputs, domain)) * noise
    return context.network.critic(images, domain, context.mode)


def _tell_real_from_made(context: Context, made: Made) -> Array:
    total = jnp.zeros(())
    for domain, images in made(context).items():
        real = getattr(context.inputs, domain)
        total += critic_loss(_scores(context, real, domain), _scores(context, images, domain))
    return total


def _pass_for_real(context: Context, made: Made) -> Array:
    losses = [realism_loss(_scores(context, x, domain)) for domain, x in made(context).items()]
    return jnp.stack(losses).sum()


def learning(keys: Objective, translate: Callable[[Context], Array], both: bool) -> Term:
    """The classifier's loss on the translated source, and with `both`, on the source too."""
    return Term("class", bind(_learn, translate=translate, both=both, smoothing=keys.smoothing))


def _learn(
    context: Context, translate: Callable[[Context], Array], both: bool, smoothing: float
) -> Array:
    inputs = context.inputs
    batches = [inputs.source, translate(context)] if both else [translate(context)]
    logits = jnp.split(context.network(jnp.concatenate(batches), context.mode)[1], len(batches))
    context.log("batch_accuracy", jnp.mean(logits[-1].argmax(1) == inputs.labels))
    losses = [classification_loss(x, inputs.labels, smoothing, inputs.weights) for x in logits]
    return jnp.stack(losses).mean()


def source_features(context: Context, images: Array) -> Array:
    """What the fixed network of the first phase sees in any images."""
    return context.network.separate_features(images, replace(context.mode, train=False))


def source_logits(context: Context, images: Array) -> Array:
    features = source_features(context, images)
    return context.network.classify(features, replace(context.mode, train=False))
