import io
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from artn_jax.analysis import scores
from artn_jax.analysis.verdict import judge
from artn_jax.studies import suite
from tests.helpers import assert_close, results, weights, write_image

NAMES = ["=cmd()", "<script>alert(1)</script>", "007", "-3", "größe"]


@pytest.fixture
def tables(tmp_path):
    """Real digits as columns. The target's instrument has another gain and zero point."""
    x, y = load_digits(n_class=5, return_X_y=True)
    frame = pd.DataFrame(x).add_prefix("p").assign(label=np.array(NAMES)[y])
    frame[::2].to_csv(tmp_path / "source.csv")
    target = frame[1::2].copy()
    target[target.columns[:40]] = x[1::2, :40] * 3 + 25
    target.to_csv(tmp_path / "labelled.csv", index=False, sep=";", decimal=",")
    target.drop(columns="label").iloc[:, ::-1].to_csv(tmp_path / "target.csv", index=False)
    return tmp_path


def test_tables_from_adapt_to_predict_evaluate_and_export(artn, refused, tables):
    run, blind = tables / "run", tables / "blind"
    for target, folder in (("labelled.csv", run), ("target.csv", blind)):
        printed = artn(
            "adapt", tables / "source.csv", tables / target, "--workdir", folder, "--steps", 200
        )
        assert "an MLP" in printed.err and "Kept the adapted model" in printed.out
    assert_close(weights(run), weights(blind), 0)
    found = results(run)
    assert found["target_accuracy"] > max(0.9, found["source_only"]["target_accuracy"] + 0.1)
    assert results(blind)["target_accuracy"] is None

    own = pd.read_csv(run / "predictions.csv", dtype={"label": str})
    assert list(own.input) == list(range(450)) and set(own.label) == {"'=cmd()", *NAMES[1:]}
    alone = shutil.copytree(run / "model", tables / "copied")
    command = [sys.executable, "-c", "from artn_jax.cli import main; main()", "predict", alone]
    text = subprocess.check_output([*command, tables / "target.csv", "--batch-size=7"])
    again = pd.read_csv(io.BytesIO(text), dtype={"label": str})
    assert list(again.label) == list(own.label)
    np.testing.assert_allclose(again.confidence, own.confidence, atol=2e-4)
    printed = artn("evaluate", alone, tables / "labelled.csv").out
    assert f"Accuracy: {found['target_accuracy']:.2%}" in printed and "Confusion" in printed
    assert "no labels" in refused("evaluate", alone, tables / "target.csv")
    assert "is an input" in refused(
        "predict", run, tables / "target.csv", "--output", tables / "target.csv"
    )
    assert (
        "match ours" in artn("export", alone, "--format", "onnx", "--output", tables / "m.onnx").out
    )

    page = (run / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "://" not in page
    (blind / "report.html").unlink()
    artn("report", blind)
    page = (blind / "report.html").read_text()
    assert "Least certain" in page and "Confusion matrix" not in page


def test_images_in_sets_smaller_than_a_batch(artn, tmp_path):
    digits = load_digits(n_class=2)
    for index in range(12):
        folder = f"source/{digits.target[index]}" if index < 9 else "target"
        write_image(tmp_path / folder / f"{index}.png", digits.images[index] * 15)
    run = tmp_path / "run"
    printed = artn(
        "adapt", tmp_path / "source", tmp_path / "target", "--workdir", run, "--steps=60"
    )
    assert "lenet" in printed.err and "Kept the source-only model" in printed.out
    assert_close(weights(run), weights(run / "source_only"), 0)
    own = pd.read_csv(run / "predictions.csv")
    assert list(own.label) == [digits.target[int(p.split("/")[-1][:-4])] for p in own.input]
    again = pd.read_csv(io.StringIO(artn("predict", run, *own.input).out))
    pd.testing.assert_frame_equal(again, own, atol=2e-4)
    assert (run / "report.html").read_text().count('<img alt="' + str(tmp_path)) == 3


@pytest.mark.parametrize("shape", ["few_classes", "one_class"])
def test_a_skewed_target_is_not_harmed(shape, tmp_path):
    row = suite.run_case("sensors", shape, 0, {}, tmp_path)
    assert row["accuracy"] >= row["source_only"] - 2 and "Class shift" in row["warnings"]


def test_the_verdict_weighs_each_sign_of_harm():
    even, skewed = [0.1] * 10, [0.5, 0.42] + [0.01] * 8
    plain = {
        "shares": even,
        "source_accuracy": 0.95,
        "source_test_examples": 500,
        "a_distance": 1.5,
    }

    def verdict(before, after):
        return judge(plain | before, plain | after, np.array(even), 1000, False)

    assert verdict({}, {}).keep_adapted and not verdict({}, {}).warnings
    collapse = verdict({}, {"shares": skewed})
    assert not collapse.keep_adapted and collapse.warnings[0].startswith("Collapse")
    assert not verdict({}, {"source_accuracy": 0.7}).keep_adapted
    assert not verdict({"a_distance": 0.05}, {}).keep_adapted
    assert not verdict({"shares": skewed}, {}).keep_adapted
    shifted = verdict({"shares": skewed}, {"shares": skewed})
    assert shifted.keep_adapted and shifted.warnings[0].startswith("Class shift")


def test_label_free_scores_have_their_known_values():
    sure, unsure = np.tile(np.eye(4), (5, 1)), np.full((20, 4), 0.25)
    assert_close([scores.infomax(sure), scores.infomax(unsure)], [1, 0])
    assert_close([scores.bnm(sure), scores.bnm(unsure)], [1, 0.25])
    source = np.array([[0.6, 0.4], [0.7, 0.3], [0.8, 0.2], [0.9, 0.1]])
    assert scores.atc(source, np.array([1, 0, 0, 0]), np.array([[0.55, 0.45], [0.2, 0.8]])) == 0.5
    a, b = np.random.default_rng(0).normal(size=(2, 500, 200))
    assert scores.a_distance(a, b) < 0.2 and scores.a_distance(a, b + 1) == 2
