"""The kinds of data that `artn adapt` takes. Each is one file, and one line in `MODALITIES`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from artn_jax.data.modalities import images, signal, table, text
from artn_jax.data.modalities.modality import Modality
from artn_jax.data.preprocessor import Preprocessor
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.errors import ArtnError, check_choice

# The first one that accepts the source is used.
MODALITIES: tuple[Modality, ...] = (
    images.MODALITY,
    text.MODALITY,
    signal.MODALITY,
    table.MODALITY,
)


def find_modality(source: Collection) -> Modality:
    for modality in MODALITIES:
        if modality.accepts(source):
            return modality
    raise ArtnError(f"{source.path} cannot be read as {source.reading.kind}. Remove --kind.")


def content_order(collection: Collection) -> np.ndarray:
    """`Modality.content_order`, for inputs whose kind a saved model has already settled."""
    for modality in MODALITIES:
        if modality.accepts(collection):
            return modality.content_order(collection)
    return np.arange(len(collection))


def restore_preprocessor(stored: Mapping[str, Any]) -> Preprocessor:
    """The reverse of `Preprocessor.to_json`."""
    classes = {one.kind: one for modality in MODALITIES for one in modality.preprocessors}
    classes[Preprocessor.kind] = Preprocessor
    check_choice("kind of input", stored["kind"], classes)
    return classes[stored["kind"]].from_json(stored)
