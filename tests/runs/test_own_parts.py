"""A user's own task, loss term, method and Flax module, through `train`."""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import pytest

import artn_jax as aj
from tests.helpers import assert_close, python_blocks


class Pooled(nn.Module):
    widths: list

    @nn.compact
    def __call__(self, x, train):
        for width in self.widths:
            x = nn.relu(nn.BatchNorm(not train, momentum=0.9)(nn.Dense(width)(x)))
        return nn.Dropout(0.1, deterministic=not train)(x.mean(1))


def mean_gap(context):
    return aj.linear_mmd(context.source.features, context.target.features)


def windows(seed, shift=0.0, count=96):
    """Sequences of five steps, whose class shows in the first of their two channels."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=count)
    x = rng.normal(size=(count, 5, 2)) + shift
    x[:, :, 0] += 3 * labels[:, None]
    return x, labels


TASK = aj.Task(windows(0), windows(1, 3.0)[0], target_test=windows(2, 3.0), classes=("a", "b"))
SETTINGS = aj.Settings(steps=60, batch_size=32, checkpoint_every=30, log_every=30).with_keys(
    {"optimizer.learning_rate": 0.02, "evaluations": 0}
)
METHOD = aj.get_method("dann").with_term(aj.Term("mean_gap", mean_gap, 0.1))
OWN = {"method": METHOD, "extractor": Pooled([6])}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    return folder, aj.train(SETTINGS, folder, TASK, **OWN)


def test_an_own_module_and_term_are_trained_logged_and_reported(trained, artn):
    folder, run = trained
    assert run.results["method"] == "dann" and run.results["target_accuracy"] > 0.9
    assert "loss/mean_gap" in json.loads((folder / "metrics.jsonl").read_text().splitlines()[-1])
    artn("report", folder)
    assert f"{run.results['target_accuracy']:.1%}" in (folder / "report.html").read_text()


def test_loading_asks_for_the_module_and_the_export_needs_none(trained, tmp_path):
    folder, run = trained
    x = TASK.target.astype(np.float32)
    with pytest.raises(aj.ArtnError, match="extractor=module"):
        aj.Model.load(folder)
    with pytest.raises(aj.ArtnError, match="the module that it was trained with"):
        aj.Model.load(folder, extractor=Pooled([7]))
    model = aj.Model.load(folder, extractor=Pooled([6]))
    assert_close(model.run(x), run.model.run(x), 0)
    model.export(tmp_path / "model.stablehlo")
    exported = jax.export.deserialize(bytearray((tmp_path / "model.stablehlo").read_bytes()))
    assert_close(exported.call(x)[0], model.run(x)[1])


class Sized(Pooled):
    use_size: Any

    def __call__(self, x, train):
        return super().__call__(self.use_size(x), train)


@pytest.mark.parametrize("form", ["onnx", "stablehlo"])
@pytest.mark.parametrize(
    "use_size", [lambda x: x.reshape(len(x), 5, 2), lambda x: x if x.shape[0] < 999 else -x]
)
def test_a_module_that_needs_the_batch_size_is_told_how_to_export(
    trained, tmp_path, form, use_size
):
    model = aj.Model.load(trained[0], extractor=Sized([6], use_size))
    with pytest.raises(aj.ArtnError, match=r"x\.shape\[0\]"):
        model.export(tmp_path / f"model.{form}")
    assert not list(tmp_path.glob("model.*"))


@pytest.mark.slow
def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    for block in python_blocks("python.md"):
        exec(block.replace("steps=300", "steps=3"), names)
    exported = jax.export.deserialize(bytearray(Path("runs/rows.stablehlo").read_bytes()))
    x = names["smeared"][:7].astype(np.float32)
    assert_close(exported.call(x)[0], names["model"].run(x)[1])


def test_an_own_run_resumes_exactly_and_only_with_the_same_parts(trained, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "run")
    shutil.rmtree(folder / "checkpoints" / "60")
    (folder / "results.json").unlink()
    for other in ({"method": "dann"}, {"extractor": Pooled([7])}):
        with pytest.raises(aj.ArtnError, match="other parts of your own"):
            aj.train(SETTINGS, folder, TASK, **OWN | other)
    assert_close(aj.train(SETTINGS, folder, TASK, **OWN).state, trained[1].state, 0)


def test_a_changed_body_is_refused_in_its_folder_and_trained_in_another(tmp_path, caplog):
    settings, power = SETTINGS.with_keys({"steps": 2, "model.hidden": ()}), 2

    def train(function, folder="run"):
        method = aj.get_method("source_only").with_term(aj.Term("size", function))
        return aj.train(settings, tmp_path / folder, TASK, method=method).state.params

    def size(context):
        return (context.target.logits**power).mean()

    first = train(size)
    assert_close(train(lambda c: (c.target.logits**2).mean()), first, 0)  # Only spelled otherwise.
    with pytest.raises(aj.ArtnError, match="computes something else.*the term size"):
        train(lambda c: jax.lax.stop_gradient(size(c)))
    power = 4
    with pytest.raises(aj.ArtnError, match="computes something else"):
        train(size)
    with pytest.raises(AssertionError):
        assert_close(train(size, "other"), first, 0)

    path = tmp_path / "run" / "config.json"
    path.write_text(path.read_text().replace('"libraries": "', '"libraries": "older'))
    assert_close(train(size), first, 0)
    assert "another version" in caplog.text


@pytest.mark.slow
def test_an_added_term_moves_the_weights_by_its_gradient(tmp_path):
    keys = {"steps": 1, "optimizer.name": "sgd", "optimizer.schedule": "constant"}
    settings = SETTINGS.with_keys(keys | {"model.hidden": ()})

    def bias(weight):
        term = aj.Term("first_logit", lambda context: context.target.logits[:, 0].mean(), weight)
        method = aj.get_method("source_only").with_term(term)
        run = aj.train(settings, tmp_path / str(weight), TASK, method=method)
        return run.state.params["classifier"]["output"]["bias"]

    assert_close(bias(3.0) - bias(0.0), np.array([-3 * 0.02, 0]))


@pytest.mark.parametrize(
    "parts, wanted",
    [
        ({"extractor": Pooled}, "an instance of flax.linen.Module"),
        ({"extractor": nn.Dense(3)}, "module\\(x, train\\)"),
        ({"method": "artm"}, "Did you mean"),
        ({"method": METHOD.with_term(aj.Term("rows", lambda c: c.target.logits))}, "one number"),
    ],
)
def test_a_wrong_part_is_named(parts, wanted, tmp_path):
    with pytest.raises(aj.ArtnError, match=wanted):
        aj.train(SETTINGS, tmp_path, TASK, **parts)


@pytest.mark.parametrize("method", ["artn", "dart"])
def test_the_papers_methods_beat_source_only_on_smeared_digits(method, tmp_path, smeared):
    task, settings, baseline = smeared
    adapted = aj.train(settings, tmp_path, task, method=method)
    assert adapted.results["target_accuracy"] > baseline + 0.05


@pytest.fixture(scope="module")
def smeared(tmp_path_factory):
    from sklearn.datasets import load_digits

    digits = load_digits()
    plain = digits.images / 16
    moved = (plain + np.roll(plain, 1, axis=2)) / 2 + 0.3
    y = digits.target
    task = aj.Task((plain[::3], y[::3]), moved[1::3], target_test=(moved[2::3], y[2::3]))
    keys = {"steps": 300, "steps_per_call": 50, "evaluations": 0, "model.hidden": (64,)}
    settings = aj.Settings().with_keys(keys | {"optimizer.learning_rate": 5e-3})
    baseline = aj.train(settings, tmp_path_factory.mktemp("baseline"), task)
    return task, settings, baseline.results["target_accuracy"]


def test_a_frozen_lenet_saves_a_model_that_predicts(tmp_path, caplog):
    images = np.random.default_rng(0).integers(256, size=(8, 16, 16, 1), dtype=np.uint8)
    task = aj.Task((images, np.arange(8) % 2), images, target_test=(images, np.arange(8) % 2))
    keys = {"steps": 2, "model.frozen_stages": -1, "objective.cosine": 0.5}
    with caplog.at_level(logging.WARNING):
        run = aj.train(SETTINGS.with_keys(keys), tmp_path, task)
    predicted = aj.Model.load(tmp_path).run(images)[1].argmax(1)
    assert np.mean(predicted == np.arange(8) % 2) == run.results["target_accuracy"]
    assert "objective.cosine=0.5 has no effect" in caplog.text
