"""PixelDA (Bousmalis, Silberman, Dohan, Erhan and Krishnan 2017).

A generator g turns a source image and noise into an image of the target's look. The classifier
learns from both images, which keeps g from swapping the classes.

    g, G and C descend  L_realism(g(x_s, z)) + consistency * (CE(x_s) + CE(g(x_s, z))) / 2
"""

from dataclasses import replace

from jax import Array

from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Update
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators.format2 import common
from artn_jax.methods.translators.format2.blocks import Translator


def method(keys: Objective) -> Method:
    learning = replace(common.learning(keys, _translated, both=True), weight=keys.consistency)
    terms = common.realism(keys, _made), learning
    phase = common.game(1.0, _made, Update(terms, ("generator", "extractor", "classifier")))
    parts = common.CRITIC, common.part("generator", Translator)
    return Method("pixelda", (phase,), "source", parts, translations=_shown)


@once
def _translated(context: Context) -> Array:
    inputs = context.inputs
    return context.network.generator(inputs.source, inputs.target, context.mode, context.key)


def _made(context: Context) -> dict[str, Array]:
    return {"target": _translated(context)}


def _shown(context: Context) -> tuple[Array, Array]:
    return context.inputs.source, _translated(context)
