"""`artn adapt`, from files to a model."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from tests.adapt.conftest import NAMES, STEPS, read_csv
from tests.helpers import assert_close, results, weights, write_image


def test_auto_undoes_a_change_of_unit_and_says_so_first(finished):
    folder, printed = finished
    found = results(folder)
    assert (found["method"], found["kept"]) == ("auto", "adapted")
    assert found["target_accuracy"] > max(0.9, found["source_only"]["target_accuracy"] + 0.1)
    assert found["verdict"] in ("likely_helped", "unsure")
    estimate = found["estimated_accuracy"]
    assert 0.4 < estimate["low"] <= estimate["value"] <= estimate["high"] <= 1
    assert set(found["target_recalls"]) == set(NAMES)
    assert found["target_mean_recall"] == pytest.approx(
        np.mean([*found["target_recalls"].values()])
    )
    parts = (
        f"at most about {estimate['high']:.0%}, and may be far lower",
        "Kept the adapted model",
        "What to do next",
        "moved most",
        "Recall",
    )
    places = [printed.index(part) for part in parts]
    assert places == sorted(places) and "ATC" not in printed
    assert "guess" not in printed and f"{estimate['low']:.0%} to" not in printed


def test_confidence_averages_to_the_estimated_accuracy(finished):
    confidence = read_csv(finished[0] / "predictions.csv").confidence
    assert confidence.mean() == pytest.approx(
        results(finished[0])["estimated_accuracy"]["value"], 0.01
    )


def test_the_targets_own_labels_only_score(artn, tables, finished, tmp_path):
    artn("adapt", tables / "source.csv", tables / "target.csv", "--workdir", tmp_path, STEPS)
    assert_close(weights(finished[0]), weights(tmp_path), 0)
    runs = tmp_path, finished[0]
    assert len({(run / "predictions.csv").read_text() for run in runs}) == 1
    for name in ("to_label.csv", "to_check.csv"):
        ours, theirs = (pd.read_csv(run / name) for run in runs)
        assert set(ours) == set(theirs) and theirs.label.isna().all()
        assert ours[["input", "fingerprint"]].equals(theirs[["input", "fingerprint"]])
    assert results(tmp_path)["target_accuracy"] is None
    assert results(tmp_path)["estimated_accuracy"] == results(finished[0])["estimated_accuracy"]
    assert "Confusion matrix" not in (tmp_path / "report.html").read_text()


def test_the_model_folder_alone_predicts_evaluates_and_exports(
    artn, refused, tables, finished, tmp_path
):
    alone = shutil.copytree(finished[0] / "model", tmp_path / "copied")
    artn("predict", alone, tables / "target.csv", "--output", tmp_path / "new.csv")
    written = (finished[0] / "predictions.csv").read_text()
    assert (tmp_path / "new.csv").read_text() == written and "'=cmd()" in written
    printed = artn("evaluate", alone, tables / "labelled.csv").out
    assert f"Accuracy: {results(finished[0])['target_accuracy']:.2%}" in printed
    assert "Confusion" in printed and "source only" not in printed
    assert "no labels" in refused("evaluate", alone, tables / "target.csv")
    assert "match ours" in artn("export", alone, "--format=onnx", "--output", tmp_path / "m").out


def test_evaluate_shows_both_models(artn, tables, finished):
    printed = artn("evaluate", finished[0], tables / "labelled.csv").out
    found = results(finished[0])
    row = next(line for line in printed.splitlines() if line.startswith("Accuracy  "))
    both = [f"{found[name]['target_accuracy']:.1%}" for name in ("adapted", "source_only")]
    assert row.split()[1:] == both


def test_the_report_opens_with_the_verdict_and_never_trains(artn, run):
    page = (run / "report.html").read_text()
    assert page.count("<script") == 1 and "&lt;script&gt;" in page and "://" not in page
    parts = ("at most about", "What to do next", "What moved", "How the candidates agreed")
    places = [page.index(part) for part in (*parts, "<h2>Training", "Published scores")]
    assert places == sorted(places)
    (run / "report.html").unlink()
    shutil.rmtree(run / "checkpoints")
    artn("report", run)
    assert (run / "report.html").read_text() == page and not (run / "checkpoints").exists()


def test_keep_overrides_the_choice_and_can_be_undone(again, run):
    adapted = weights(run)
    assert "You asked for it" in again("--keep", "source_only").out
    assert (results(run)["kept"], results(run)["verdict"]) == ("source_only", "not_adapted")
    assert_close(weights(run), weights(run / "source_only"), 0)
    assert (run / "adapted_model" / "model.json").exists()
    again()
    assert_close(weights(run), adapted, 0)
    assert not (run / "adapted_model").exists()


def test_other_data_or_settings_are_refused_before_anything_changes(refused, tables, run):
    inputs = tables / "source.csv", tables / "labelled.csv"
    assert "steps was 200" in refused("adapt", *inputs, "--workdir", run, "--steps=7")
    assert "different config" in refused(
        "adapt", *inputs, "--workdir", run, "--class-weight=balanced"
    )
    other = tables / "source.csv", tables / "source.csv"
    assert "data has changed" in refused("adapt", *other, "--workdir", run, "--target-shares=same")
    assert not (run / "rounds").exists()


@pytest.mark.slow
def test_several_sources_are_matched_by_name_and_ranked(artn, tables, tmp_path):
    source = pd.read_csv(tables / "source.csv", dtype={"label": str})
    good, bad = source[:300], source[300:].iloc[:, ::-1]
    good.to_csv(tmp_path / "good.csv", index=False)
    shuffled = np.random.default_rng(0).permutation(bad.label.str.upper())
    bad.assign(label=shuffled).to_csv(tmp_path / "bad.csv", index=False)
    inputs = tmp_path / "bad.csv", tmp_path / "good.csv", tables / "labelled.csv"
    printed = artn("adapt", *inputs, "--workdir", tmp_path / "run", STEPS).out
    found = results(tmp_path / "run")
    assert [source["examples"] for source in found["sources"]] == [151, 300]
    assert len(found["target_recalls"]) == 5 and found["target_accuracy"] > 0.85
    assert f"most useful source was {tmp_path / 'good.csv'}" in printed


@pytest.mark.slow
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
    assert results(run)["adapted"]["method"] == "joint_plus"
    assert_close(weights(run), weights(run / "source_only"), 0)
    own = pd.read_csv(run / "predictions.csv")
    assert list(own.label) == [digits.target[int(p.split("/")[-1][:-4])] for p in own.input]
    again = pd.read_csv(io.StringIO(artn("predict", run, *own.input).out))
    pd.testing.assert_frame_equal(again, own, atol=2e-4)
    assert sorted(pd.read_csv(run / "to_label.csv").input) == sorted(own.input)
    assert (run / "report.html").read_text().count('<img alt="An image to label"') == 3
