"""Fine-tuning the last stages on the cached outputs of the frozen ones."""

import jax
import numpy as np
import pytest

import artn_jax as aj
from artn_jax.runs import preparation
from tests.helpers import assert_close, write_imageclef

KEYS = {"model.backbone": "resnet18", "model.weights": "random", "model.frozen_stages": 8}
KEYS |= {"data.size": 32, "steps": 2, "batch_size": 4, "evaluations": 0}


@pytest.fixture
def settings(tmp_path):
    return aj.load_settings("imageclef", KEYS | {"data.dir": str(write_imageclef(tmp_path))})


@pytest.mark.slow
def test_the_saved_model_takes_images_and_predicts_what_was_trained(settings, tmp_path):
    run = aj.train(settings, tmp_path / "run", quiet=True)
    assert run.task.input_shape == (1, 1, 512)
    assert set(run.state.params["extractor"]) == {"layer4_1", "dense_0"}
    images = preparation.load_task(settings).target.take(np.arange(12))
    logits = run.outputs(run.task.target, "target")[1]
    assert_close(aj.Model.load(tmp_path / "run").run(images)[1], jax.nn.softmax(logits), 1e-4)


def test_augmented_or_too_many_images_are_not_cached(settings, monkeypatch):
    assert preparation.may_cache(settings)
    assert not preparation.may_cache(settings.with_keys({"augment.zoom": 0.1}))
    monkeypatch.setattr(preparation, "_MOST_CACHED", 1000)
    assert preparation.prepare(settings).task.input_shape == (32, 32, 3)
