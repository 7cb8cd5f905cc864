"""The forward pass of training: one batch in, every loss term out."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses import papers, self_training
from artn_jax.losses.reversal import reversal_schedule, reverse_gradient
from artn_jax.methods.objective import DISCREPANCIES, Objective
from artn_jax.models.layers import SOURCE_STATS, TARGET_STATS, Mode
from artn_jax.models.network import Network
from artn_jax.training.devices import global_batch, global_mean


class Views(NamedTuple):
    """A batch as the network sees it. There is no field for target labels."""

    source: Array
    labels: Array
    target: Array | None = None  # Augmented for self-training, or if `augment.target` is set.
    plain_target: Array | None = None  # For self-training's teacher.


class Outputs(NamedTuple):
    features: Array
    logits: Array


def target_mode(objective: Objective, mode: Mode) -> Mode:
    separate = objective.statistics == "separate"
    return replace(mode, statistics=TARGET_STATS if separate else SOURCE_STATS)


def source_pass(
    model: Network, x: Array, objective: Objective, mode: Mode
) -> tuple[Outputs, Array]:
    """The source path's outputs, and its features from before the tower."""
    if objective.source_path == "tower":
        plain, features = model.transformed_features(x, mode)
    elif objective.source_path == "separate":
        plain = features = model.separate_features(x, mode)
    else:
        plain = features = model.features(x, mode)
    return Outputs(features, model.classify(features, mode)), plain


def source_logits(model: Network, source: Outputs, objective: Objective) -> Array:
    return model.residual(source.logits) if objective.residual else source.logits


def compute_losses(
    model: Network, views: Views, objective: Objective, progress: Array, shares: Array, mode: Mode
) -> tuple[Array, dict[str, Array], Array]:
    """Returns the total to differentiate, each term by name, and the running class shares.

    `model` is bound to its variables, as inside `flax.linen.apply`.
    """
    training = replace(mode, train=True)
    teacher = None
    if views.plain_target is not None:
        teacher = model(views.plain_target, target_mode(objective, mode))[1]
    source, plain, target = _both_domains(model, views, objective, training)

    logits = source_logits(model, source, objective)
    metrics = {"batch_accuracy": jnp.mean(logits.argmax(-1) == views.labels)}
    terms: dict[str, tuple[Array | float, Array]] = {}  # The weight and the value of each.
    terms["class"] = 1.0, papers.classification_loss(logits, views.labels, objective.smoothing)
    if objective.cosine:
        terms["cosine"] = objective.cosine, papers.cosine_loss(plain, source.features)

    adapting = jnp.maximum(progress - objective.pretrain, 0) / (1 - objective.pretrain)
    ramp = reversal_schedule(adapting, objective.ramp)
    if target is not None:
        metrics["ramp"] = ramp
        if objective.domain:
            pair = _discriminator_inputs(source, views.labels, target, objective)
            loss, metrics["discriminator_accuracy"] = _adversarial_loss(
                model, pair, objective, ramp * objective.reversal, training
            )
            terms["domain"] = objective.domain, loss
        if objective.entropy:
            weight = objective.entropy * (ramp if objective.ramp_entropy else 1)
            terms["entropy"] = weight, papers.entropy_loss(target.logits)
        if objective.discrepancy != "none":
            layers = [x for o in (source, target) for x in (o.features, jax.nn.softmax(o.logits))]
            gap = DISCREPANCIES[objective.discrepancy](*global_batch(layers, mode.axis_name))
            terms["discrepancy"] = objective.discrepancy_weight * ramp, gap
        if teacher is not None:
            pretraining = progress < objective.pretrain
            true = jax.nn.one_hot(views.labels, teacher.shape[-1])
            seen = jnp.stack([true, jax.nn.one_hot(teacher.argmax(-1), teacher.shape[-1])])
            # The last steps of pretraining count most, since the network is best by then.
            weight = jnp.where(pretraining, (progress / max(objective.pretrain, 1e-6)) ** 4, 0)
            shares += weight * global_mean(seen.mean(1), mode.axis_name)
            # While pretraining, the student's view is a second one of the source.
            wanted = self_training.sharpen(teacher, objective.temperature)
            loss = self_training.consistency_loss(
                target.logits, jnp.where(pretraining, true, wanted)
            )
            terms["consistency"] = objective.consistency * jnp.where(pretraining, 1, ramp), loss
            known = (shares + 1e-6) / (shares + 1e-6).sum(-1, keepdims=True)
            metrics["class_shift"] = self_training.class_shift(*known)
            predicted = global_mean(jax.nn.softmax(target.logits).mean(0), mode.axis_name)
            loss = self_training.share_loss(predicted, self_training.expected_shares(*known))
            # The expected shares are rough. Held to the end, they push right answers out.
            held = progress < 1 - objective.release
            terms["shares"] = objective.shares * ramp * held, loss

    total = jnp.asarray(sum(weight * value for weight, value in terms.values()))
    metrics |= {f"loss/{name}": value for name, (_, value) in terms.items()}
    return total, metrics | {"loss/total": total}, shares


def _both_domains(
    model: Network, views: Views, objective: Objective, mode: Mode
) -> tuple[Outputs, Array, Outputs | None]:
    if views.target is not None and objective.statistics == "pooled":
        # Interleaved, so that each device keeps its own examples when the batch is sharded.
        both = jnp.stack([views.source, views.target], axis=1)
        outputs = model(both.reshape(-1, *both.shape[2:]), mode)
        source, target = (
            Outputs(*(x.reshape(len(both), 2, -1)[:, domain] for x in outputs)) for domain in (0, 1)
        )
        return source, source.features, target
    source, plain = source_pass(model, views.source, objective, mode)
    if views.target is None:
        return source, plain, None
    mode = replace(target_mode(objective, mode), train=objective.statistics != "source")
    return source, plain, Outputs(*model(views.target, mode))


def _discriminator_inputs(
    source: Outputs, labels: Array, target: Outputs, objective: Objective
) -> tuple[Array, Array]:
    if objective.product == "none":
        return source.features, target.features
    predicted = jax.nn.softmax(target.logits)
    if not objective.product_gradient:
        predicted = jax.lax.stop_gradient(predicted)
    true = jax.nn.one_hot(labels, predicted.shape[-1])
    part = Outputs._fields.index(objective.product)
    return (
        papers.kronecker_product(source[part], true),
        papers.kronecker_product(target[part], predicted),
    )


def _adversarial_loss(
    model: Network, pair: tuple[Array, Array], objective: Objective, strength: Array, mode: Mode
) -> tuple[Array, Array]:
    """The discriminator's loss and accuracy."""
    if objective.source_path == "separate":
        # ADDA moves the target alone, by the loss with inverted labels. That loss's gradient is the
        # reversed one times exp(-logit), so reversal with a coefficient for each example gives it.
        source, target = jax.lax.stop_gradient(pair)
        odds = jnp.exp(jnp.minimum(-model.discriminate(target, replace(mode, train=False)), 30))
        mode = replace(mode, train=False)  # Dropout would make the two target logits differ.
        pair = source, reverse_gradient(pair[1], jax.lax.stop_gradient(strength * odds)[:, None])
    else:
        pair = reverse_gradient(pair[0], strength), reverse_gradient(pair[1], strength)
    source, target = (model.discriminate(x, mode) for x in pair)
    return papers.domain_loss(source, target), (jnp.mean(source > 0) + jnp.mean(target < 0)) / 2
