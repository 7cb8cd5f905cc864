"""A model after its first run: its operating point, `check`, updates, and raw records."""

import io
import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

from artn_jax import DomainAdaptationClassifier, Model, command
from artn_jax.adapt.operating import threshold_for
from artn_jax.data.readers.meaning import opening
from artn_jax.inference.outputs import OperatingPoint, decide
from tests.helpers import results

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

STEPS = "--steps=200"


def loans(count, seed, flipped=False):
    """`noise` says nothing, and about one in six is late."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": rng.lognormal(3, 0.5, count).round(2),
            "age": rng.normal(40, 9, count).round(1),
            "noise": rng.normal(size=count).round(3),
            "<b>kind": rng.choice(["Car loan", "home (new)", "7"], count),
        }
    )
    risk = 3 * np.log(frame.debt / 20) + (-1, 1)[flipped] * (frame.age - 40) / 6
    risk += 2 * (frame["<b>kind"] == "Car loan") + rng.logistic(0, 0.4, count)
    return frame.assign(label=np.where(risk > 3, "late", "paid"))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    loans(1500, 0).to_csv(folder / "source.csv", index=False)
    loans(800, 1).to_csv(folder / "target.csv", index=False)
    paths = [folder / name for name in ("source.csv", "target.csv")]
    command(
        ["adapt", *paths, "--workdir", folder / "run", STEPS, "--positive=LATE", "--recall=0.9"]
    )
    return folder


@pytest.fixture
def here(first, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first, tmp_path / "here"))


def check(**batches):
    for name, frame in batches.items():
        frame.to_csv(f"{name}.csv", index=False)
    status = command(["check", "run/model", *(f"{name}.csv" for name in batches), "--output=out"])
    return status, json.loads(Path("out/check.json").read_text())["batches"]


def test_a_threshold_decides_only_the_positive_class():
    probabilities = np.array([[0.2, 0.5, 0.3], [0.1, 0.3, 0.6], [0.6, 0.1, 0.3]])
    assert decide(probabilities, OperatingPoint(0, 0.2)).tolist() == [0, 2, 0]
    assert decide(probabilities, OperatingPoint(0, 0.7)).tolist() == [1, 2, 2]
    assert (
        threshold_for(0.75, np.array([0.9, 0.8, 0.4, 0.3, 0.1]), np.array([1, 0, 1, 1, 1])) == 0.3
    )


def test_the_operating_point_is_saved_exported_compared_and_remembered(here, artn, refused):
    found, fresh = results(Path("run")), loans(2000, 2)
    fresh.to_csv("fresh.csv", index=False)
    table = pd.read_csv(io.StringIO(artn("predict", "run", "fresh.csv", "--probabilities").out))
    assert found["positive"] == "late" and found["threshold"] < 0.5
    np.testing.assert_array_equal(
        table.label == "late", table.probability_late >= found["threshold"]
    )
    assert 0.87 < recall_score(fresh.label, table.label, pos_label="late") < 0.99
    assert "Precision of &#39;late&#39; on the target" in Path("run/report.html").read_text()
    np.testing.assert_array_equal(
        DomainAdaptationClassifier.load("run").predict(fresh), table.label
    )

    adapt = "adapt", "source.csv", "target.csv", "--workdir=run"
    assert "Recall of 'late' (target)" in artn(*adapt, "--positive=late", "--threshold=20%").out
    assert "still holds" in artn(*adapt).err and results(Path("run"))["threshold"] == 0.2
    assert (
        "probabilities, features, class" in artn("export", "run", "--format=onnx", "--output=m").out
    )
    assert "The classes are late, paid" in refused(*adapt, "--positive=lost")
    assert "--positive" in refused(*adapt, "--recall=0.5")


def test_harmless_batches_are_ok_however_large(here, artn):
    large = loans(20_000, 3)
    harmless = large.assign(noise=large.noise + 1, age=large.age + 0.5)
    status, found = check(small=loans(40, 4), large=large, harmless=harmless)
    assert status == 0 and {batch["status"] for batch in found} == {"ok"}
    assert found[2]["columns"] == ["noise"] and found[2]["findings"][0]["action"] == "nothing"
    right = np.mean(DomainAdaptationClassifier.load("run").predict(large) == large.label)
    assert found[1]["accuracy"]["low"] < found[1]["accuracy"]["value"] == pytest.approx(right)
    assert "Warning" not in artn("predict", "run", "harmless.csv", "--output=p.csv").err


def test_each_fault_is_named_first_and_ends_in_an_action(here, artn):
    x = loans(400, 5).drop(columns="label")
    batches = {
        "unit": (x.assign(debt=x.debt * 24, noise=x.noise + 2), "broken", "debt"),
        "smaller": (x.assign(age=x.age / 10), "broken", "age"),
        "zero": (x.assign(age=0), "broken", "age"),
        "empty": (x.assign(debt=np.nan), "broken", "debt"),
        "missing": (x.drop(columns="age"), "broken", "age"),
        "words": (x.assign(age="forty"), "broken", "age"),
        "new": (x.assign(**{"<b>kind": "K" + x["<b>kind"]}), "broken", "<b>kind"),
        "older": (x.assign(age=x.age + 14), "shifted", "age"),
    }
    status, found = check(**{name: frame for name, (frame, *_) in batches.items()})
    assert status == 3
    assert [(b["status"], b["columns"][0]) for b in found] == [x[1:] for x in batches.values()]
    assert re.search("about 2[3-5] times as large", found[0]["findings"][0]["text"])
    assert found[-1]["findings"][0]["command"].startswith("artn adapt run/model older.csv")
    page = Path("out/check.html").read_text()
    assert "&lt;b&gt;kind" in page and "<b>" not in page and "<rect" in page
    [line] = artn("predict", "run", "unit.csv", "--output=p.csv").err.splitlines()
    assert line.startswith("Warning: The input is broken. 'debt'")
    estimator = DomainAdaptationClassifier.load("run")
    for name in ("unit", "missing", "older"):
        verdict = estimator.check(batches[name][0])
        assert (verdict["status"], verdict["columns"][0]) == batches[name][1:]


def test_an_older_model_gets_the_checks_that_its_files_allow(unpack_release, artn, capsys):
    unpack_release(2)
    x = pd.read_csv("source.csv")
    x.assign(alcohol=x.alcohol * 100).to_csv("unit.csv", index=False)
    assert "holds no profile" in artn("check", "table/source_only", "source.csv").out
    with pytest.raises(SystemExit, match="3"):
        artn("check", "table/source_only", "unit.csv")
    assert "'alcohol' is about 100 times as large" in capsys.readouterr().out


def test_records_give_what_predict_gives_and_the_manuals_example_runs(here, artn):
    x = loans(60, 6).drop(columns="label")
    x.loc[:5, "<b>kind"] = ["", " CAR  loan", "boat", "7.0", "Home (NEW)", "home"]
    x.loc[5:8, "debt"] = np.nan
    x.to_csv("new.csv", index=False)
    wanted = pd.read_csv(io.StringIO(artn("predict", "run", "new.csv", "--probabilities").out))
    artn("export", "run", "--format=onnx", "--records", "--output=model.onnx")
    feed = {name: x[name].to_numpy(object if "kind" in name else np.float32) for name in x}
    label, probabilities, novelty = onnxruntime.InferenceSession("model.onnx").run(None, feed)
    np.testing.assert_array_equal(label, wanted.label)
    np.testing.assert_allclose(probabilities, wanted.filter(like="probability_"), atol=1e-4)
    np.testing.assert_allclose(novelty, wanted.novelty, atol=1e-4)

    page = (Path(__file__).parents[2] / "docs" / "in-service.md").read_text()
    exec(re.search("```python\n(import numpy.*?)```", page, re.DOTALL)[1], names := {})
    records = x.astype(object).where(x.notna(), None).to_dict("records")
    assert [one["label"] for one in names["score"](records)] == list(wanted.label)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")
def test_the_manuals_example_scores_a_spark_data_frame(here, artn, monkeypatch):
    sql = pytest.importorskip("pyspark.sql")
    x = loans(200, 6).drop(columns="label")
    x.loc[:5, "<b>kind"], x.loc[4:8, "debt"] = None, np.nan
    x.to_csv("new.csv", index=False)
    wanted = pd.read_csv(io.StringIO(artn("predict", "run", "new.csv").out))
    artn("export", "run", "--format=onnx", "--records", "--output=model.onnx")
    page = (Path(__file__).parents[2] / "docs" / "in-service.md").read_text()
    exec(re.search("```python\n(import pyarrow.*?)```", page, re.DOTALL)[1], names := {})
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
    builder = sql.SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    with builder.getOrCreate() as spark:
        frame = spark.read.csv(str(Path("new.csv").absolute()), header=True, inferSchema=True)
        rows = names["with_predictions"](frame, "model.onnx").collect()
    assert [row.prediction for row in rows] == list(wanted.label)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_table_in_parts_gives_what_the_whole_does(here, artn, refused, monkeypatch, suffix):
    x = loans(40_000, 7).assign(note=lambda rows: np.where(rows.index % 97, "a", 'b,\n"c"'))
    x = x.assign(note=x.note.where(x.index > 30_000, "a"), loan_id=[f"L{i}" for i in x.index])
    getattr(x, f"to_{suffix}")(name := f"large.{suffix}", index=False)
    whole = artn("predict", "run", name).out
    monkeypatch.setattr(opening, "LARGE", 1000)
    monkeypatch.setattr(opening, "PART", 40_000)
    assert len(list(opening.read_parts(name, opening.Reading()))) > 3
    assert artn("predict", "run", name).out == whole
    assert "40,000" in artn("check", "run", name).out
    if suffix == "csv":
        x.assign(age=x.age.astype(object).where(x.index != 29_000, "old")).to_csv(name, index=False)
        assert "line 29002" in refused("predict", "run", name, "--output=p.csv")
        assert not Path("p.csv").exists()


def test_newly_labelled_files_update_a_model_and_runs_stand_side_by_side(here, artn):
    for name, seed in (("labelled", 8), ("next", 9)):
        loans(800, seed, flipped=True).to_csv(f"{name}.csv", index=False)
    artn("adapt", "run", "labelled.csv", "next.csv", "--workdir=second", STEPS)
    printed = artn("evaluate", "run", "second", "next.csv", "--json=both.json").out
    found = json.loads(Path("both.json").read_text())["runs"]
    assert found["second"]["auc"] > found["run"]["auc"] + 0.1
    assert re.search(r"^run .*\nsecond ", printed, re.MULTILINE)
    assert Model.load("second").point.recall == 0.9


def test_a_few_labels_that_teach_nothing_new_leave_the_saved_model_as_it_is(here, artn):
    loans(120, 10).to_csv("labelled.csv", index=False)
    printed = artn("adapt", "run", "labelled.csv", "target.csv", "--workdir=second", STEPS)
    assert "stays as it was" in printed.err and results(Path("second"))["kept"] == "source_only"


def test_a_doubled_column_is_a_fault_only_beside_steady_ones(here):
    x = loans(1000, 11).drop(columns="label")
    doubled = x.assign(debt=2.5 * x.debt)
    _, found = check(alone=doubled, among=doubled.assign(age=x.age + 9, noise=x.noise + 1))
    assert [batch["status"] for batch in found] == ["broken", "shifted"]
