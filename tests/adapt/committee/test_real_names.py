"""SigLIP's own text tower, on class names that say something and on names that do not."""

import os

import numpy as np
import pytest

from artn_jax.adapt.committee import advise
from artn_jax.inference.class_names import name_vectors
from artn_jax.inference.embedder import Embedder
from artn_jax.models.network import Architecture
from tests.adapt.committee.problems import pose

COLOURS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "yellow": (1, 1, 0)}


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("ARTN_TEST_PRETRAINED"), reason="set ARTN_TEST_PRETRAINED")
def test_words_get_a_vote_and_codes_such_as_c01_get_none():
    siglip, labels = Architecture("siglip", frozen_stages=-1), np.arange(48) % 4
    shades = (
        np.random.default_rng(0).uniform(150, 255, (48, 1)) * np.array([*COLOURS.values()])[labels]
    )
    images = np.tile(shades.astype(np.uint8)[:, None, None], (1, 224, 224, 1))
    source, target = np.split(Embedder(siglip, "imagenet", images.shape[1:]).embed(images), [32])

    def voters(names):
        vectors = name_vectors(siglip, names)
        advice = advise(*pose(source, labels[:32], target, "embeddings", names=vectors))
        return [member.name for member in advice.members]

    assert "class names" in voters(list(COLOURS))
    assert "class names" not in voters(["c01", "c02", "c03", "c04"])
