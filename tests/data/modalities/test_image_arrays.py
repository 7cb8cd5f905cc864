import numpy as np
import pytest

from artn_jax.data.modalities import find_modality
from artn_jax.data.readers.meaning import opening
from artn_jax.errors import ArtnError
from tests.helpers import write_image

PIXELS = np.random.default_rng(0).integers(256, size=(6, 20, 24, 3), dtype=np.uint8)


@pytest.mark.parametrize("pixels", [PIXELS, PIXELS[..., 0]], ids=["colour", "grey"])
def test_an_array_gives_the_inputs_and_the_order_of_the_same_files(fitted, tmp_path, pixels):
    for number, image in enumerate(pixels):
        write_image(tmp_path / f"{number}.png", image)
    folder, array = opening.read([tmp_path])[0], opening.from_memory("X", pixels)
    found = fitted(pixels)
    assert found.source.shape == (6, 28, 28, 3 if pixels.ndim == 4 else 1)
    np.testing.assert_array_equal(found.source, found.preprocessor.inputs(folder).read_all())
    orders = [find_modality(one).content_order(one) for one in (folder, array)]
    np.testing.assert_array_equal(*orders)


@pytest.mark.parametrize(
    "other",
    [
        PIXELS / 255,
        PIXELS.astype(np.float32),
        PIXELS.astype(np.int64),
        PIXELS.astype(np.uint16) * 257,
        PIXELS.transpose(0, 3, 1, 2),
        np.concatenate([PIXELS, np.full((6, 20, 24, 1), 255, np.uint8)], axis=-1),
    ],
)
def test_other_types_and_layouts_give_the_same_pixels(fitted, other):
    found = fitted(PIXELS, other)
    np.testing.assert_array_equal(found.source, found.target)


def test_kind_settles_an_array_of_three_axes(fitted):
    grey = PIXELS[..., 0]
    assert fitted(grey, kind="signal").preprocessor.kind == "signal"
    assert fitted(grey / 255).preprocessor.kind == "signal"
    assert fitted(grey / 255, kind="images").preprocessor.kind == "images"


def test_deep_values_keep_the_levels_that_they_were_fitted_with(fitted):
    twelve_bits = np.rint(PIXELS * (4095 / 255)).astype(np.uint16)
    found = fitted(PIXELS, twelve_bits)
    np.testing.assert_array_equal(found.source, found.target)
    assert "0 is read as black and 4095 as white" in found.notes[1]
    dim = found.preprocessor.inputs(opening.from_memory("X", twelve_bits // 8)).read_all()
    assert dim.max() < 40


def test_an_array_with_two_channels_is_refused(fitted):
    with pytest.raises(ArtnError, match="with 1, 3 or 4 channels"):
        fitted(PIXELS[..., :2])
