"""`artn adapt --regression`, and the commands and the estimator that share its run folder."""

import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from artn_jax import ArtnError, DomainAdaptationClassifier, DomainAdaptationRegressor, command
from artn_jax.adapt.regression.choose import Signs, choose
from artn_jax.inference.number_scores import number_score
from tests.helpers import assert_close, results, weights

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

ADAPT = "adapt", "source.csv", "target.csv", "--regression", "--workdir=run", "--steps=200"


def houses(count, seed, premium=0.0):
    """The noise has a deviation of 10. `premium` moves the price, and no input."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.normal(100, 20, count).round(1),
            "value": rng.uniform(0, 10, count).round(2),
            "zone": rng.choice(["north", "south"], count),
        }
    )
    price = 2 * frame.area + 3 * (frame.value - 5) ** 2 + 30 * (frame.zone == "north")
    return frame.assign(target=(price + premium + rng.normal(0, 10, count)).round(1))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("houses")
    houses(800, 0).to_csv(folder / "source.csv", index=False)
    houses(400, 1, premium=40).to_csv(folder / "target.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        command(ADAPT)
    return folder


@pytest.fixture
def here(first, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first, tmp_path / "here"))
    return pd.read_csv("target.csv").target


def fill(name, truth):
    sheet = pd.read_csv(f"run/{name}")
    sheet["label"] = [f"{x:.1f}".replace(".", ",") for x in truth[sheet.input]]
    sheet.to_csv(name, index=False, sep=";")
    return sheet.input


def test_without_labels_the_intervals_are_marked_and_every_command_agrees(here, artn):
    found, written = results(Path("run")), pd.read_csv("run/predictions.csv")
    assert list(written) == ["input", "value", "low", "high"]
    assert found["target_bias"] == pytest.approx(-40, abs=4) and found["interval_from"] == "source"
    assert found["source_only"]["source_rmse"] < 15 and found["target_coverage"] < 0.2
    printed = artn("predict", "run/model", "target.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed.out)), written, rtol=1e-5)
    assert "far less often" in printed.err
    here.to_csv("labels.csv", index_label="input")
    for name in ("target.csv", "labels.csv"):
        assert "R squared" in artn("evaluate", "run", name, "--json=e.json").out
        rmse = json.loads(Path("e.json").read_text())["rmse"]
        assert rmse["low"] < rmse["value"] == pytest.approx(found["target_rmse"], rel=1e-4)
    assert "the rmse is" in artn("check", "run", "target.csv").out
    Path("run/report.html").unlink()
    artn("report", "run")
    assert Path("run/report.html").read_text().count("<circle") > 400

    artn("export", "run", "--format=stablehlo", "--output=m.hlo")
    assert "value, features, low, high" in artn("export", "run", "--format=onnx", "--output=m").out
    artn("export", "run", "--format=onnx", "--records", "--output=m.onnx")
    x, session = pd.read_csv("target.csv"), onnxruntime.InferenceSession("m.onnx")
    feed = {
        name: x[name].to_numpy(object if name == "zone" else np.float32) for name in x.columns[:3]
    }
    outputs = session.run(["predicted_value", "low", "high"], feed)
    np.testing.assert_allclose(np.transpose(outputs), written.iloc[:, 1:], rtol=1e-4)


def test_labels_mend_the_bias_and_checks_measure_it_without_training(here, artn, refused):
    given, checked = fill("to_label.csv", here), fill("to_check.csv", here)
    artn(*ADAPT, "--labels=to_label.csv")
    found, trained = results(Path("run")), weights(Path("run"))
    assert (found["verdict"], found["interval_from"]) == ("likely_helped", "target")
    assert found["target_rmse"] < 15 and found["target_coverage"] > 0.8
    assert found["target_test_examples"] == 400 - len(given)

    assert "measured error" in artn(*ADAPT, "--checks=to_check.csv").out
    errors = (pd.read_csv("run/predictions.csv").value - here)[checked]
    measured = results(Path("run"))["measured_error"]
    assert measured["rmse"]["value"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)
    assert measured["bias"]["low"] < errors.mean() < measured["bias"]["high"]
    assert_close(weights(Path("run")), trained, 0)
    Path("bad.csv").write_text(f"input,label\n{given[0]},dear\n")
    assert "dear" in refused(*ADAPT, "--labels=bad.csv")


def test_the_targets_own_labels_change_no_weight(here, artn, first):
    pd.read_csv("target.csv").drop(columns="target").to_csv("target.csv", index=False)
    shutil.rmtree("run")
    artn(*ADAPT)
    assert_close(weights(Path("run")), weights(first / "run"), 0)


def test_what_needs_classes_is_refused_in_one_line(here, refused):
    other = *ADAPT[:4], "--workdir=other"
    assert "--regression" in refused(*ADAPT[:3], "--workdir=other")
    assert "dart needs classes" in refused(*other, "--method=dart")
    assert "is for classes" in refused(*other, "--unknown")
    assert "needs its source" in refused("adapt", "run", "target.csv", "--workdir=other")
    assert not Path("other/config.json").exists()
    with pytest.raises(ArtnError, match="DomainAdaptationRegressor"):
        DomainAdaptationClassifier.load("run")


@pytest.mark.parametrize(
    ("signs", "checks", "kept", "verdict"),
    [
        ({}, None, "adapted", "unsure"),
        ({"examples": 20}, None, "source_only", "not_adapted"),
        ({"examples": 20, "correction": 0.9}, None, "adapted", "unsure"),
        ({"is_named_method": True}, None, "source_only", "unsure"),
        ({"gains": np.array([1, 2, 1, 3, 0.0])}, None, "adapted", "likely_helped"),
        ({"gains": np.array([-1, -2, -1, -3, 0.0])}, None, "source_only", "not_adapted"),
        ({"gains": np.ones(9)}, np.array([-1, -2, -1, -3, 0.0]), "source_only", "not_adapted"),
        ({"gains": np.ones(9)}, np.array([1, -1, 1, -1, 0.0]), "adapted", "unsure"),
    ],
)
def test_the_verdicts(signs, checks, kept, verdict):
    usual = {"correction": 0, "examples": 500, "is_named_method": False, "gains": np.zeros(0)}
    choice = choose(Signs(**usual | signs), checks)
    assert (choice.kept, choice.verdict) == (kept, verdict)


def test_the_figures_intervals_hold():
    rng, holds = np.random.default_rng(0), []
    for _ in range(400):
        true = rng.normal(0, 2, 50)
        found = number_score(true, (true + rng.normal(0.6, 0.8, 50))[:, None])
        pairs = (found.rmse, 1), (found.bias, 0.6), (found.r2, 0.75)
        holds.append([figure.low < truth < figure.high for figure, truth in pairs])
    assert np.all((np.mean(holds, 0) > 0.91) & (np.mean(holds, 0) < 0.98))


@pytest.mark.slow
def test_the_manuals_transfer_between_two_instruments(artn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs" / "regression.md").read_text()
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], {})
    artn("adapt", "first.csv", "second.csv", "--regression", "--workdir=run", "--steps=200")
    found = results(tmp_path / "run")
    assert found["target_rmse"] < found["source_only"]["target_rmse"] / 2


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "artn"])
def test_the_estimator_uses_labels_and_is_saved(method, tmp_path):
    source, target = houses(600, 0), houses(300, 1, premium=40)
    y, truth = source.pop("target"), target.pop("target")
    estimator = DomainAdaptationRegressor(method, steps=300)
    estimator.fit(source, y, target, truth.where(truth.index < 30), groups=source.index // 10)
    assert any("whole group" in note for note in estimator.notes_)
    estimator.save(tmp_path)
    loaded = DomainAdaptationRegressor.load(tmp_path)
    low, high = loaded.predict_interval(target).T
    assert loaded.score(target, truth) > 0.8 and np.mean((low < truth) & (truth < high)) > 0.8
    assert loaded.check(target.assign(area=target.area * 10))["columns"][0] == "area"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["signal", "images", "text"])
def test_every_kind_of_data_can_have_a_number(kind, encoder):
    rng = np.random.default_rng(0)
    y, config = rng.uniform(1, 3, 240), {}
    if kind == "signal":
        x = y[:, None, None] * np.sin(np.arange(64))[:, None] + rng.normal(0, 0.1, (240, 64, 2))
    elif kind == "images":
        x = (y[:, None, None, None] * 70 + rng.uniform(0, 30, (240, 16, 16, 1))).astype(np.uint8)
    else:
        y, config = np.round(y) + rng.normal(0, 0.05, 240), {"model.weights": str(encoder)}
        x = [["bad book", "very good kettle", "day"][round(value) - 1] for value in y]
    estimator = DomainAdaptationRegressor(steps=150, config=config, kind=kind)
    assert estimator.fit(x[:120], y[:120], x[120:]).score(x[120:], y[120:]) > 0.8
    assert estimator.check(x[120:])["status"] == "ok"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(DomainAdaptationRegressor(steps=20, config={"model.ensemble": False}))
