"""Maximum classifier discrepancy (Saito, Watanabe, Ushiku and Harada 2018).

Two classifiers learn the source. d is the mean absolute difference of their probabilities on the
target. Each step makes these updates in turn:

    A   G, C and C' descend  L_class + L_class'
    B   C and C' descend     L_class + L_class' - d,  and so find the target's doubtful examples
    C   G descends           d,  twice, and so moves those examples to where the two agree

The saved model has the first classifier.
"""

from dataclasses import replace

from jax import Array

from artn_jax.losses.papers import classification_loss
from artn_jax.losses.predictions import classifier_discrepancy
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Phase, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification
from artn_jax.models.heads import Head
from artn_jax.models.network import Architecture, Part

_REPEATS = 2  # The paper tries 2 to 4.


def method(keys: Objective) -> Method:
    both = classification(keys), Term("second_class", bind(_second_loss, smoothing=keys.smoothing))
    agree = Term("discrepancy", _discrepancy, keys.discrepancy_weight, keys.schedule)
    differ = replace(agree, weight=-agree.weight)
    updates = (
        Update(both),
        Update((*both, differ), trains=("classifier", "second_classifier")),
        *[Update((agree,), trains=("extractor",))] * _REPEATS,
    )
    parts = (Part("second_classifier", _second_classifier),)
    return Method("mcd", (Phase(1.0, updates),), keys.statistics, parts)


def _second_classifier(architecture: Architecture, classes: int) -> Head:
    return Head(architecture.classifier, classes, architecture.dropout)


def _second_loss(context: Context, smoothing: float) -> Array:
    source = context.source
    logits = context.network.second_classifier(source.features, context.mode)
    return classification_loss(logits, source.labels, smoothing, source.weights)


def _discrepancy(context: Context) -> Array:
    second = context.network.second_classifier(context.target.features, context.mode)
    return classifier_discrepancy(context.target.logits, second)
