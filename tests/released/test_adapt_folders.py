"""Folders that `artn adapt` and the estimator wrote in format 1."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from artn_jax import DomainAdaptationClassifier
from tests.helpers import assert_close, results, weights
from tests.released.write_format1 import IMAGE_RUN, TABLE_RUN

pytestmark = pytest.mark.usefixtures("released")


@pytest.mark.parametrize("command", [TABLE_RUN, IMAGE_RUN], ids=["table", "images"])
def test_a_finished_run_opens_whole_and_stays_as_it_is(artn, command):
    target, folder = command[2], Path(command[3].removeprefix("--workdir="))
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    old = results(folder)
    artn("report", folder)
    page = (folder / "report.html").read_text()
    assert old["reason"] in page and "at most about" not in page
    assert f"Accuracy: {old['target_accuracy']:.2%}" in artn("evaluate", folder, target).out
    written = pd.read_csv(folder / "predictions.csv")
    found = pd.read_csv(io.StringIO(artn("predict", folder, target).out))
    pd.testing.assert_frame_equal(found[written.columns], written, atol=2e-4)
    assert "match ours" in artn("export", folder, "--format=onnx", "--output=model.onnx").out
    assert old["reason"] in artn(*command).out
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.slow
def test_an_interrupted_run_goes_on_with_its_own_method_and_then_takes_labels(artn):
    folder = Path("table")
    old, old_results = weights(folder), results(folder)
    for name in ("model", "source_only", "checkpoints/40"):
        shutil.rmtree(folder / name)
    for name in ("results.json", "analysis.json", "predictions.csv"):
        (folder / name).unlink()
    assert "from step 20" in artn(*TABLE_RUN, "--keep=adapted").err
    new = weights(folder)
    assert results(folder)["method"] == "joint_plus" and old_results["kept"] == "adapted"
    for name in old:
        factor = results(folder)["temperature"] if "classifier/output" in name else 1
        assert_close(new[name] * factor, old[name], 1e-3)

    Path("a.csv").write_text("input,label\n0,class_0\n88,class_2\n")
    artn(*TABLE_RUN, "--labels=a.csv")
    assert results(folder)["given_labels"] == 2 and results(folder / "rounds/0")["round"] == 0


def test_a_saved_estimator_predicts_as_it_did():
    estimator, x = DomainAdaptationClassifier.load("estimator"), load_wine().data[1::2] * 2
    np.testing.assert_allclose(estimator.predict_proba(x), pd.read_csv("estimator.csv"), atol=1e-5)
    assert estimator.method == "joint_plus" and estimator.classes_.tolist() == [0, 10, 20]
    assert estimator.adapted_ and estimator.verdict_.endswith(".")
