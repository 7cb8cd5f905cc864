"""Text, signals and image arrays, from the user's files to an exported model."""

import os
import shutil
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

from artn_jax import DomainAdaptationClassifier, Model
from tests.helpers import python_blocks, results, write_image
from tests.small_encoder import sentences

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

QUICK = "--config.steps=100"


def hums(count, seed, gain=1.0):
    """`[n, channels, time]` windows, whose class is their pitch."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(count) % 3
    cycles = np.array([3, 9, 20])[labels, None, None]
    phases = rng.uniform(0, 7, (count, 2, 1))
    x = np.sin(2 * np.pi * cycles * np.arange(64) / 64 + phases)
    return np.float32(gain * (x + rng.normal(0, 0.3, x.shape))), labels


def predicted(path):
    return pd.read_csv(path)["label"].tolist()


@pytest.mark.parametrize(
    "options", [(), pytest.param(("--backbone=conv1d", "--method=artn"), marks=pytest.mark.slow)]
)
def test_signals_adapt_and_export_as_raw_windows(artn, tmp_path, options):
    (x, y), (target, truth), run = hums(90, 0), hums(60, 1, gain=2), tmp_path / "run"
    np.savez(tmp_path / "a.npz", X=x, y=y)
    np.savez(tmp_path / "b.npz", X=target)
    said = artn("adapt", tmp_path / "a.npz", tmp_path / "b.npz", "--workdir", run, QUICK, *options)
    assert "axis 2 is taken for time" in said.out + said.err
    assert np.mean(predicted(run / "predictions.csv") == truth) > 0.9
    artn("predict", run, tmp_path / "b.npz", "--output", tmp_path / "again.csv")
    assert predicted(tmp_path / "again.csv") == predicted(run / "predictions.csv")

    model = Model.load(run)
    target[0, 0, :5] = np.nan
    model.export(tmp_path / "model.onnx", "onnx")
    exported = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"input": target})
    np.testing.assert_allclose(exported[0], model.run(target)[1], atol=1e-4)


def test_square_windows_keep_the_sources_order_of_axes_in_every_command(artn, tmp_path):
    (x, y), (target, truth), run = hums(90, 0), hums(60, 1), tmp_path / "run"
    x, target = (one[:, :, :16].repeat(8, axis=1) for one in (x, target))
    source, batch = tmp_path / "a.npz", tmp_path / "b.npz"
    np.savez(source, X=x, y=y)
    np.savez(batch, X=target, y=truth)
    artn("adapt", source, batch, "--workdir", run, QUICK, "--config.data.time_axis=2")
    answers = predicted(run / "predictions.csv")
    assert np.mean(answers == truth) > 0.9
    assert f"Accuracy: {np.mean(answers == truth):.2%}" in artn("evaluate", run, batch).out
    artn("predict", run, batch, "--output", tmp_path / "again.csv")
    assert predicted(tmp_path / "again.csv") == answers
    artn("check", run, batch)  # It would exit, if it found the batch shifted.
    assert Model.load(run).run(target)[1].argmax(1).tolist() == answers
    assert list(map(int, DomainAdaptationClassifier.load(run).predict(target))) == answers


@pytest.mark.slow
def test_text_adapts_predicts_offline_and_exports_as_the_manual_says(
    artn, encoder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for number, (text, label) in enumerate(zip(*sentences(80), strict=True)):
        Path("books", label).mkdir(parents=True, exist_ok=True)
        Path("books", label, f"{number}.txt").write_text(text)
    texts, truth = sentences(40, seed=1, topic="kettle")
    pd.DataFrame({"review": texts}).to_csv("kitchen.csv", index=False)  # Every text is quoted.
    shutil.copytree(encoder, "encoder")
    weights = "--config.model.weights=encoder"
    artn("adapt", "books", "kitchen.csv", "--workdir=runs/reviews", weights, QUICK)
    labels = predicted("runs/reviews/predictions.csv")
    assert np.mean(np.array(labels) == truth) > 0.9

    shutil.rmtree("encoder")
    monkeypatch.setenv("ARTN_CACHE_DIR", str(tmp_path / "empty"))
    artn("predict", "runs/reviews/model", "kitchen.csv", "--output=again.csv")
    assert predicted("again.csv") == labels

    artn("export", "runs/reviews", "--format=onnx", "--output=reviews.onnx")
    names = {}
    for block in python_blocks("text.md"):
        exec(block, names)
    model = Model.load("runs/reviews")
    wanted = model.run(["It broke within a week."])[1]
    np.testing.assert_allclose(names["probabilities"], wanted, atol=1e-4)
    long = "good " * 200 + "bad day " * 100
    assert names["token_ids"](long) == model.preprocessor.check([long], (256,))[0].tolist()


@pytest.mark.slow
def test_a_class_that_needs_both_the_text_and_a_number(encoder, tmp_path):
    def reviews(seed):
        texts, words = sentences(200, seed)
        rng = np.random.default_rng(seed)
        price = rng.choice([5.0, 500.0], 200) + rng.random(200)
        labels = [
            word + (" dear" if x > 99 else " cheap") for word, x in zip(words, price, strict=True)
        ]
        return pd.DataFrame({"review": texts, "price": price}), labels

    (x, y), (target, truth) = reviews(0), reviews(1)
    estimator = DomainAdaptationClassifier(steps=300, config={"model.weights": str(encoder)})
    assert estimator.fit(x, y, target).score(target, truth) > 0.95
    without_text = estimator.model_.preprocessor.empty_row().repeat(2, axis=0)
    without_text[:, -1] = 5, 500
    assert estimator.model_.predict(without_text).novelty.max() < 0.5
    estimator.model_.export(tmp_path / "model")
    exported = jax.export.deserialize(bytearray((tmp_path / "model").read_bytes()))
    assert exported.in_avals[0].shape[1] == 257


@pytest.mark.slow
def test_image_arrays_give_the_result_of_the_same_images_in_folders(artn, tmp_path):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 20)
    for name, light in (("a", 0), ("b", 40)):
        x = rng.integers(100, size=(40, 16, 16, 3), dtype=np.uint8) + np.uint8(light)
        x[labels == 1, :8] += 100
        np.savez(tmp_path / f"{name}.npz", X=x, y=labels)
        for number, image in enumerate(x):
            write_image(tmp_path / name / str(labels[number]) / f"{number:02}.png", image)
    options = ("--backbone=mlp", "--method=dann", "--config.steps=20")
    for run, suffix in (("files", ""), ("arrays", ".npz")):
        domains = [tmp_path / f"{name}{suffix}" for name in "ab"]
        artn("adapt", *domains, "--workdir", tmp_path / run, *options)
    tables = [pd.read_csv(tmp_path / run / "predictions.csv") for run in ("files", "arrays")]
    pd.testing.assert_frame_equal(*(table[["label", "confidence"]] for table in tables))
    assert results(tmp_path / "files")["kept"] == results(tmp_path / "arrays")["kept"]
