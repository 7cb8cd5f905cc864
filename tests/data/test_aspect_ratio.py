"""Oblong photographs: cut for a frozen DINOv2, and squashed for all that was trained so."""

import numpy as np
import pytest
from PIL import Image

from artn_jax.adapt.plan import make_plan
from artn_jax.adapt.request import Options
from artn_jax.data.images import ImageFormat, fit
from artn_jax.data.modalities import restore_preprocessor
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.options import Reading
from artn_jax.runs.settings import Settings, to_flat, update

CUT = ImageFormat(8, 8, 1, keep_aspect=True)


def ramp(length):
    """Eight rows, in which each pixel's value is its column."""
    return np.tile(np.arange(length, dtype=np.uint8), (8, 1))


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize("length, first, last", [(8, 0, 8), (12, 2, 10), (16, 4, 12), (80, 20, 60)])
def test_the_centre_is_kept_and_at_least_half_of_a_strip(turn, length, first, last):
    wanted = fit(Image.fromarray(turn(ramp(length)[:, first:last])), ImageFormat(8, 8, 1))
    np.testing.assert_array_equal(fit(Image.fromarray(turn(ramp(length))), CUT), wanted)


@pytest.fixture
def plan(tmp_path):
    pixels = np.zeros((100, 150), np.uint8)
    pixels[:, :25] = 255  # Outside the central square.
    for row in range(20):
        (folder := tmp_path / "ab"[row % 2]).mkdir(exist_ok=True)
        pixels[0, 0] = row
        Image.fromarray(pixels).save(folder / f"{row}.png")
    source, target = opening.read([tmp_path] * 2, Reading())
    return lambda keys, stored=None: make_plan([source], target, Options(keys), stored)[0]


@pytest.mark.parametrize(
    "keys, is_cut",
    [({}, True), ({"data.keep_aspect": False}, False), ({"model.backbone": "siglip"}, False)],
)
def test_a_new_run_cuts_for_dinov2_and_its_model_remembers(plan, keys, is_cut):
    task = plan(keys).task
    assert task.target.read(0).max() == (0 if is_cut else 255)
    assert restore_preprocessor(task.preprocessor.to_json()).format.keep_aspect == is_cut


def test_runs_and_models_from_before_the_key_go_on_squashing(plan):
    new = plan({})
    keys, stored = to_flat(new.settings), new.task.preprocessor.to_json()
    del keys["data.keep_aspect"], stored["format"]["keep_aspect"]
    assert plan({}, to_flat(update(Settings(), keys))).task.target.read(0).max() == 255
    assert not restore_preprocessor(stored).format.keep_aspect
