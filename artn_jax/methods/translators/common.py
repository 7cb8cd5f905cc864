"""What the translators share: their parts, the way between pixels and inputs, and the streams."""

from dataclasses import replace
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.data.normalize import normalize
from artn_jax.losses.papers import classification_loss
from artn_jax.methods.context import Context, target_mode
from artn_jax.methods.method import Phase, Update, bind
from artn_jax.methods.passes import SourceFeatures
from artn_jax.models.layers import Mode, Variables
from artn_jax.models.network import Architecture, Network, Part
from artn_jax.models.translation import Warp, Zoom

DOMAINS = ("source", "target")


def part(name: str, module: type[nn.Module], **fields: Any) -> Part:
    return Part(name, bind(_make, module=module, **fields))


def _make(architecture: Architecture, classes: int, module: Any, **fields: Any) -> nn.Module:
    return module(**fields)


ZOOM = part("zoom", Zoom)  # From the size of what the source shows to the target's.
WARP = part("warp", Warp)  # The same, for a target whose shapes also vary more.


def phase(share: float, *updates: Update, **fields: Any) -> Phase:
    """Only the terms' own passes run, so batch norm's statistics are of what was learned from."""
    return Phase(share, updates, has_source=False, has_second=False, **fields)


def real(context: Context, domain: str) -> Array:
    return context.inputs.source if domain == "source" else context.inputs.target


def as_pixels(context: Context, images: Array) -> Array:
    """A network's inputs, from 0 to 1. A standardized image has lost its range to the others."""
    axes = (1, 2, 3) if context.normalization == "standardize" else None
    low, span = images.min(axes, keepdims=True), jnp.ptp(images, axes, keepdims=True)
    return (images - jax.lax.stop_gradient(low)) / jax.lax.stop_gradient(span + 1e-6)


def as_inputs(context: Context, pixels: Array, domain: str) -> Array:
    """A generator's pixels, as that domain's images reach the network."""
    if context.normalization == "standardize":
        return normalize(pixels, "standardize")
    like = real(context, domain)
    return like.min() + jnp.ptp(like) * pixels


def noisy(context: Context, images: Array, domain: str, deviation: float) -> Array:
    """Noise hides the small flaws by which a critic would win before the shapes are right."""
    key = jax.random.fold_in(context.key, 1 + DOMAINS.index(domain))
    unit = real(context, domain).std()
    return images + deviation * unit * jax.random.normal(key, images.shape)


def warped(context: Context, pixels: Array, **options: bool) -> Array:
    """Each image in its own way, so that one image has many looks in the target."""
    key = jax.random.fold_in(context.key, 1 + len(DOMAINS))
    return context.network.warp(pixels, key, **options)


def mode_of(context: Context, domain: str, train: bool = True) -> Mode:
    mode = replace(context.mode, train=train)
    return mode if domain == "source" else target_mode(context.method, mode)


def class_loss(context: Context, features: Array, smoothing: float) -> Array:
    """Of features of the source's batch, or of its translation."""
    inputs, logits = context.inputs, context.network.classify(features, context.mode)
    context.log("batch_accuracy", jnp.mean(logits.argmax(1) == inputs.labels))
    return classification_loss(logits, inputs.labels, smoothing, inputs.weights)


def coupled_features(context: Context, images: Array, domain: str, train: bool = True) -> Array:
    """Of a network whose first stage belongs to a domain."""
    network, mode = context.network, mode_of(context, domain, train)
    return (network.coupled_features if domain == "source" else network.features)(images, mode)


def coupled_source(network: Network, x: Array, mode: Mode) -> SourceFeatures:
    features = network.coupled_features(x, mode)
    return SourceFeatures(features, features)


def start_alike(variables: Variables) -> Variables:
    """Gives the source's first stage the weights of the target's."""
    params = dict(variables["params"])
    if "source_extractor" in params:
        own = params["source_extractor"]
        params["source_extractor"] = {name: params["extractor"][name] for name in own}
    return variables | {"params": params}
