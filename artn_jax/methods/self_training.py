"""`joint_plus`: the prediction for a plain target example teaches an augmented view of it.

    L = L_class + consistency * CE(student, sharpen(teacher)) + shares * KL(predicted || expected)

While pretraining, the student sees a second view of the source and learns its labels, and the
teacher's unadapted predictions are tallied. `losses.self_training` turns that tally into the
expected class shares. Without pretraining there is no tally, and so nothing that needs them.

`objective.align` is another way to hold the shares, which moves the teacher's answers instead of
the student's (Berthelot et al. 2020). `objective.refine` ends the run without the source, whose
boundaries may cut through the target's classes (Shu, Bui, Narui and Ermon 2018).
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.losses import self_training as losses
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Phase, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.passes import Teacher

_MEMORY = 0.98  # How much of the running class shares lasts from one step to the next.


def extend(base: Method, keys: Objective) -> Method:
    """Adds self-training to a method of one phase."""
    terms = base.phases[0].updates[0].terms
    teach = bind(
        _follow_the_teacher,
        temperature=keys.temperature,
        threshold=keys.threshold,
        align=keys.align if keys.pretrain else 0.0,
    )
    adapting = (*terms, Term("consistency", teach, keys.consistency, keys.schedule))
    phases: tuple[Phase, ...] = (Phase(1.0, (Update(adapting),)),)
    if keys.pretrain:
        # The expected shares are rough. Held to the end, they push right answers out.
        held = replace(keys.schedule, end=1 - keys.release)
        pretraining = (
            *terms,
            Term("consistency", _follow_the_labels, keys.consistency),
            Term("shares", bind(_tally, until=keys.pretrain), 0.0),
        )
        adapting = (*adapting, Term("shares", _share_gap, keys.shares, held))
        phases = (
            Phase(keys.pretrain, (Update(pretraining),), second_batch="source"),
            Phase(1 - keys.pretrain, (Update(adapting),)),
        )
    if keys.pretrain + keys.refine >= 1:
        raise ArtnError("objective.pretrain and objective.refine must add up to less than 1.")
    if keys.refine:
        alone = Update(adapting[len(terms) :])
        shortened = replace(phases[-1], share=phases[-1].share - keys.refine)
        phases = (*phases[:-1], shortened, Phase(keys.refine, (alone,), has_source=False))
    return replace(base, phases=phases, teacher=Teacher(keys.neighbours, keys.average))


def _follow_the_labels(context: Context) -> Array:
    logits = context.target.logits
    return losses.consistency_loss(logits, jax.nn.one_hot(context.source.labels, logits.shape[-1]))


def _follow_the_teacher(
    context: Context, temperature: float, threshold: float, align: float
) -> Array:
    logits = context.teacher
    if align:
        logits += align * _share_correction(context)
    wanted = losses.sharpen(logits, temperature)
    if threshold:
        wanted *= jax.nn.softmax(logits).max(-1, keepdims=True) >= threshold
    return losses.consistency_loss(context.target.logits, wanted)


def _share_correction(context: Context) -> Array:
    """For each class, the log of its expected share over the share that the teacher gives it."""
    now = jax.nn.softmax(context.teacher).mean(0)
    before = context.recall("predicted", jnp.full_like(now, 1 / len(now)))
    predicted = _MEMORY * before + (1 - _MEMORY) * now
    context.remember("predicted", predicted)
    expected = losses.expected_shares(*_tallied_shares(context))
    return jnp.log((expected + 1e-3) / (predicted + 1e-3))


def _tallied_shares(context: Context) -> Array:
    tallies = _tallies(context) + 1e-6
    return tallies / tallies.sum(-1, keepdims=True)


def _tallies(context: Context) -> Array:
    """Of the source's labels, and of the unadapted predictions for the target."""
    return context.recall("shares", jnp.zeros((2, context.teacher.shape[-1])))


def _tally(context: Context, until: float) -> Array:
    numbers = jnp.stack([context.source.labels, context.teacher.argmax(-1)])
    seen = jax.nn.one_hot(numbers, context.teacher.shape[-1]).mean(1)
    # The last steps of pretraining count most, since the network is best by then.
    context.remember("shares", _tallies(context) + (context.progress / until) ** 4 * seen)
    return _share_gap(context)


def _share_gap(context: Context) -> Array:
    source, seen = _tallied_shares(context)
    context.log("class_shift", losses.class_shift(source, seen))
    predicted = jax.nn.softmax(context.target.logits).mean(0)
    return losses.share_loss(predicted, losses.expected_shares(source, seen))
