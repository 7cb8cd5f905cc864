"""What a user does after installing: adapt, predict and export, on each kind of data.

pytest collects this file only when it is named. tests/from_wheel.sh does that.
"""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_digits, load_wine

import artn_jax
from tests.helpers import results, write_image
from tests.small_encoder import sentences, write_encoder


def table(patch):
    wine = load_wine(as_frame=True)
    frame = wine.data.assign(label=wine.target_names[wine.target])
    frame[::2].to_excel("a.xlsx", index=False)
    frame[1::2].assign(alcohol=lambda rows: rows.alcohol * 10).to_parquet("b.parquet", index=False)
    return "a.xlsx", "b.parquet"


def write_reviews(**columns):
    for name, topic, seed in (("a", "book", 0), ("b", "kettle", 1)):
        texts, labels = sentences(40, seed, topic)
        frame = pd.DataFrame({"review": texts, **columns, "label": labels})
        frame.to_csv(f"{name}.csv", index=False)


def table_with_text(patch):
    write_reviews(price=np.arange(40) % 7 + 0.5)
    return "a.csv", "b.csv", f"--config.model.weights={write_encoder(Path('encoder'), patch)}"


def text(patch):
    """With the default encoder, so that the download and a real tokenizer are tried too."""
    if not os.environ.get("ARTN_TEST_PRETRAINED"):
        pytest.skip("downloads weights: set ARTN_TEST_PRETRAINED=1")
    write_reviews()
    return "a.csv", "b.csv"


def signal(patch):
    rng, labels = np.random.default_rng(0), np.arange(60) % 2
    for name, gain in (("a", 1), ("b", 2)):
        turns = np.array([3, 12])[labels, None, None] * np.arange(64) / 64 + rng.random((60, 2, 1))
        x = np.sin(2 * np.pi * turns) + rng.normal(0, 0.3, turns.shape)
        np.savez(f"{name}.npz", X=gain * x, y=labels)
    return "a.npz", "b.npz"


def images(patch):
    digits = load_digits(n_class=2)
    for index in range(80):
        path = Path("ab"[index >= 40], str(digits.target[index]), f"{index}.png")
        write_image(path, digits.images[index] * 15)
    return "a", "b", "--backbone=mlp"


def sparse_counts(patch):
    rng, labels = np.random.default_rng(0), np.arange(100) % 2
    for name in "ab":
        rates = 0.02 + 0.3 * (np.arange(400) // 30 == labels[:, None])
        dump_svmlight_file(rng.poisson(rates), labels, f"{name}.svmlight")
    return "a.svmlight", "b.svmlight"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_installed_package_and_command_are_the_ones_in_use():
    assert Path(artn_jax.__file__).is_relative_to(sys.prefix)
    printed = subprocess.check_output([Path(sys.executable).with_name("artn"), "devices"])
    assert b"computes on 1 x cpu" in printed


@pytest.mark.parametrize("write", [table, table_with_text, text, signal, images, sparse_counts])
def test_a_kind_of_data_adapts_predicts_and_exports(write, artn, monkeypatch):
    source, target, *options = write(monkeypatch)
    artn("adapt", source, target, "--workdir=run", "--steps=100", *options)
    assert results(Path("run"))["target_accuracy"] > 0.85 and Path("run/report.html").exists()
    found = pd.read_csv(io.StringIO(artn("predict", "run", target).out))
    pd.testing.assert_frame_equal(found, pd.read_csv("run/predictions.csv"), atol=2e-4)
    # The whole encoder is slow to compile as StableHLO, and the small one has the same parts.
    for form in ("onnx",) if write is text else ("onnx", "stablehlo"):
        assert "match ours" in artn("export", "run", f"--format={form}", f"--output={form}").out
    assert artn_jax.command(["check", "run/model", target]) == 0
    if write in (table, table_with_text, text):
        assert "match ours" in artn("export", "run", "--format=onnx", "--records", "--output=r").out


def test_the_main_command_trains_on_the_real_digits(real_data):
    command = [sys.executable, "-m", "artn_jax.main", "--config=configs/svhn_mnist.py"]
    subprocess.run([*command, "--config.steps=4", "--config.compare=false"], check=True)
    found = results(Path("runs/svhn_mnist"))
    assert (found["method"], found["step"], found["target_test_examples"]) == ("artn", 4, 10_000)
