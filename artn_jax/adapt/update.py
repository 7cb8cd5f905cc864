"""Updates a saved model with newly labelled files, without losing what it knew.

Training starts from its weights. Beside the new labels, it goes on giving its own earlier answers
for the same rows and for made-up rows of its old data (learning without forgetting; Li and Hoiem
2016). Held-out new rows then decide whether the update is used.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import jax
import numpy as np

from artn_jax import files
from artn_jax.adapt.held_out import split
from artn_jax.adapt.networks import predict_all
from artn_jax.adapt.source import SavedSource
from artn_jax.data.modalities import content_order
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.data.rows import content_of, joined, sample_rows, select
from artn_jax.data.task import Examples, Task
from artn_jax.errors import ArtnError, some_of
from artn_jax.inference.model import Model

_HELD_OUT = 0.2  # More than usual, since these rows also choose between two models.
_STANDARD_ERRORS = 2


def with_labelled(
    source: SavedSource, labelled: Sequence[Collection]
) -> tuple[SavedSource, Examples | None, list[str]]:
    """The source with the files' rows after its made-up ones, the held-out rows, and warnings."""
    model, warnings, parts, labels, contents = source.model, [], [], [], []
    for one in labelled:
        numbers, others = class_numbers(one.labels, model.classes)
        if numbers.max() < 0:
            raise ArtnError(
                f"{one.path} has no labels of the model's classes, {some_of(model.classes)}. "
                "Leave it out, or give it last, as the target."
            )
        if others:
            warnings.append(
                f"{one.path} has classes that the model lacks: {some_of(others)}. Those rows are "
                "left out. To add a class, label some of the target's rows with it."
            )
        order = content_order(one)
        inputs = model.preprocessor.check(model.preprocessor.inputs(one), model.input_shape)
        inputs = select(inputs, order)
        parts.append(model.embed(inputs))
        labels.append(numbers[order])
        contents.append(content_of(inputs))
    x, y = reduce(joined, parts), np.concatenate(labels)
    origins = 1 + np.repeat(np.arange(len(parts)), list(map(len, parts)))
    trained, held = split(y, np.arange(len(y)), share=_HELD_OUT)
    old = source.synthetic
    both = Examples(joined(old.inputs, select(x, trained)), np.r_[old.labels, y[trained]])
    updated = replace(
        source,
        names=(*source.names, *(str(one.path) for one in labelled)),
        labels=both.labels,
        origins=np.r_[source.origins, origins[trained]],
        held_out_origins=origins[held],
        synthetic=both,
        digest=files.digest([source.digest, *contents, y]),
    )
    return updated, Examples(select(x, held), y[held]) if len(held) else None, warnings


def task_of(source: SavedSource, raw: Task) -> Task:
    """The new rows with their labels, and rows on which the model should stay as it was."""
    new, old = np.flatnonzero(source.origins > 0), np.flatnonzero(source.origins == 0)
    inputs, weights = raw.source.inputs, raw.source.weights
    replayed = select(inputs, np.r_[old[sample_rows(len(old), 3 * len(new))], new])
    labelled = Examples(
        select(inputs, new), raw.source.labels[new], None if weights is None else weights[new]
    )
    answers = predict_all(source.model, replayed)[0]
    return replace(raw, source=labelled, target=replayed, soft_labels=answers)


def chosen(old: Model, new: Model, held_out: Examples | None) -> Model:
    """The old model, the new one, or the mean of their weights (Wortsman et al. 2022).

    One batch may be unusual, so each step away from the old model must prove itself.
    """
    mean = jax.tree.map(lambda a, b: (a + b) / 2, old.variables["params"], new.variables["params"])
    halfway = replace(new, variables=new.variables | {"params": mean})
    best = old
    for model in (halfway, new):
        best = model if is_better(model, best, held_out) else best
    return best


def is_better(new: Model, old: Model, held_out: Examples | None) -> bool:
    """By the squared error of the probabilities, and beyond chance.

    The old model has seen far more than one small batch, so it gets the benefit of any doubt.
    """
    if held_out is None or len(held_out) < 2:
        return False
    truth = np.eye(len(old.classes))[held_out.labels]
    before, after = (np.square(predict_all(x, held_out.inputs)[0] - truth) for x in (old, new))
    gains = (before - after).sum(1)
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)))
