import numpy as np
import pytest

from artn_jax.data.modalities import find_modality
from artn_jax.data.modalities.modality import Request
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.options import Reading


@pytest.fixture
def fitted():
    """Fits the modality that accepts two arrays, frames or lists."""

    def fit(source, target=None, kind=None, keys=None):
        reading = Reading(kind=kind)
        first = opening.from_memory("source", source, reading=reading)
        second = opening.from_memory(
            "target", source if target is None else target, reading=reading
        )
        request = Request(
            first,
            second,
            np.arange(len(first)),
            np.zeros(len(first), int),
            None,
            "auto",
            keys or {},
        )
        return find_modality(first).fit(request)

    return fit
