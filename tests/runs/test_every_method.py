"""What every method promises: exact resuming, a saved model that predicts alike, and an export."""

import shutil

import jax
import numpy as np
import pytest

import artn_jax as aj
from artn_jax import files
from artn_jax.analysis.report import write_report
from artn_jax.analysis.stored import read_summary
from artn_jax.methods.table import METHODS
from artn_jax.runs import projecting
from artn_jax.runs.run import untrained
from tests.helpers import assert_close, shape_for
from tests.released.write_format1 import METHODS as RELEASED

# tests/released covers the methods of format 1, and `auto` runs only in `artn adapt`.
LATER = [name for name in METHODS if name not in (*RELEASED, "auto")]
KEYS = {"steps": 8, "batch_size": 8, "checkpoint_every": 4, "log_every": 4, "evaluations": 0}
KEYS |= {"model.backbone": "mlp", "model.hidden": (5,), "data.normalize": "none"}


def task_of(shape):
    source, target = np.random.default_rng(0).random((2, 24, *shape), np.float32)
    return aj.Task((source, np.arange(24) % 3), target**2)


@pytest.mark.slow
@pytest.mark.parametrize("method", LATER)
def test_a_method_resumes_exactly_saves_its_target_path_and_exports(method, tmp_path):
    settings, task = aj.Settings(method=method).with_keys(KEYS), task_of(shape_for(method))
    whole = aj.train(settings, tmp_path / "whole", task, quiet=True)
    later = shutil.ignore_patterns("8", "model", "results.json")
    shutil.copytree(tmp_path / "whole", tmp_path / "broken", ignore=later)
    resumed = aj.train(settings, tmp_path / "broken", task, quiet=True)
    jax.tree.map(np.testing.assert_array_equal, whole.state, resumed.state)
    start = untrained(whole, settings.seed).state.params
    for name in ("extractor", *(part.name for part in whole.recipe.method.parts)):
        moves = jax.tree.map(lambda a, b: abs(a - b).max(), start[name], whole.state.params[name])
        assert 0 < sum(jax.tree.leaves(moves)) < np.inf, name

    model = aj.Model.load(tmp_path / "whole")
    assert set(model.variables["params"]) - {"target_projection"} == {"extractor", "classifier"}
    logits = whole.outputs(task.target, "target")[1]
    assert_close(model.run(task.target)[1], jax.nn.softmax(logits))
    assert model.export(tmp_path / "model.onnx", "onnx") < 1e-3

    folder = files.resolve(tmp_path / "whole")
    page = write_report(folder, read_summary(folder)).read_text()
    assert ("Translated images" in page) == bool(whole.recipe.method.translations)


@pytest.mark.parametrize(
    ("method", "shape", "message"),
    [
        ("sa", (8, 8, 1), "sa projects vectors"),
        ("cycada", (7,), "cycada translates images"),
        ("unit", (65, 65, 3), "4 to 64 pixels"),
    ],
)
def test_a_method_refuses_inputs_of_another_kind(method, shape, message, tmp_path):
    with pytest.raises(aj.ArtnError, match=message):
        aj.train(aj.Settings(method=method).with_keys(KEYS), tmp_path / "run", task_of(shape))


@pytest.mark.parametrize("method", ["sa", "lssa"])
def test_a_projection_undoes_a_shift_that_defeats_source_only(method, tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    source, target = rng.normal(size=(2, 200, 4)) + 6 * labels[:, None] * [1, 0, 0, 0]
    task = aj.Task((source, labels), target - [4, 0, 0, 0], None, (target - [4, 0, 0, 0], labels))
    keys = KEYS | {"steps": 100, "checkpoint_every": 100, "optimizer.learning_rate": 0.03}
    before, after = (
        aj.train(aj.Settings(method=name).with_keys(keys), tmp_path / name, task, quiet=True)
        for name in ("source_only", method)
    )
    assert before.results["target_accuracy"] < 0.7 and after.results["target_accuracy"] > 0.85


def test_a_projection_is_fitted_once_and_then_read_from_the_checkpoint(tmp_path, monkeypatch):
    fits, fit = [], projecting.keeping_length
    monkeypatch.setattr(projecting, "keeping_length", lambda *x: fits.append(1) or fit(*x))
    settings, task = aj.Settings(method="lssa").with_keys(KEYS), task_of((7,))
    whole = aj.train(settings, tmp_path, task, quiet=True)
    assert_close(aj.train(settings, tmp_path, task).state, whole.state, 0)
    shutil.rmtree(tmp_path / "checkpoints" / "8")
    (tmp_path / "results.json").unlink()
    assert_close(aj.train(settings, tmp_path, task, quiet=True).state, whole.state, 0)
    assert len(fits) == 1
