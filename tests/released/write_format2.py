"""Writes format2.zip. Run it with commit c2d56b9 on the Python path, never with today's code.

The zip holds what that release wrote, with the input files and the outputs to expect.
"""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.datasets import load_wine

import artn_jax
from tests.small_encoder import sentences, write_encoder

SHORT = ("--steps=200", "--config.checkpoint_every=100")
# For each run folder: the source, the target, and more options.
RUNS = {
    "table": ("source.csv", "target.csv"),
    "dart": ("source.csv", "target.csv", "--method=dart", "--config.model.discriminator=8"),
    "labelled": ("source.csv", "target.csv", "--labels=labels.csv"),
    "source_free": ("table/model", "later.csv"),
    "text": ("books.csv", "kitchen.csv", "--config.model.weights=encoder"),
    "signal": ("quiet.npz", "loud.npz"),
    "interrupted": ("source.csv", "target.csv"),  # As "table", until a signal stops it.
}


def command(name):
    small = [] if name == "source_free" else ["--config.model.hidden=16"]
    return ["adapt", *RUNS[name], f"--workdir={name}", *SHORT, *small]


def round_alike_on_any_processor(patch):
    """That release's digest of a table depends on the last bit of NumPy's 32-bit arcsinh."""
    arcsinh = np.arcsinh
    patch.setattr(np, "arcsinh", lambda x: arcsinh(np.float64(x)).astype(np.result_type(x, 1.0)))


def wines():
    """Numbers, a category and some gaps."""
    wine = load_wine(as_frame=True)
    frame = wine.data.round(2).assign(label=wine.target_names[wine.target])
    frame["shade"] = np.where(frame.pop("hue") > 1, "light", "dark")
    frame.loc[::13, "ash"] = np.nan
    return frame


def write_tables():
    frame = wines()
    target = frame[1::2].assign(alcohol=lambda rows: rows.alcohol * 10)
    frame[::2].to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    target.assign(proline=target.proline / 4, flavanoids=target.flavanoids + 5).to_csv(
        "later.csv", index=False
    )
    for name in ("table", "dart", "source_free"):
        artn_jax.command(command(name))

    shutil.copytree("table", "labelled")
    asked = pd.read_csv("labelled/to_label.csv")[:6]
    asked.assign(label=target.label.to_numpy()[asked.input]).to_csv("labels.csv", index=False)
    artn_jax.command(command("labelled"))


def write_interrupted():
    from artn_jax.errors import Interrupted
    from artn_jax.runs.checkpoints import Checkpoints

    save = Checkpoints.save

    def save_and_stop(self, step, state):
        save(self, step, state)
        if self._folder.parent.name == "interrupted":  # The source-only network has finished.
            signal.raise_signal(signal.SIGTERM)

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Interrupted):
        patch.setattr(Checkpoints, "save", save_and_stop)
        artn_jax.command(command("interrupted"))


def write_estimator():
    x = pd.read_csv("source.csv")
    target = pd.read_csv("target.csv").drop(columns="label")
    estimator = artn_jax.DomainAdaptationClassifier(steps=200, config={"model.hidden": (16,)})
    estimator.fit(x, x.pop("label"), X_target=target).save("estimator")
    pd.DataFrame(estimator.predict_proba(target)).to_csv("estimator.csv", index=False)


def write_text():
    for name, topic, seed in (("books", "book", 0), ("kitchen", "kettle", 1)):
        texts, labels = sentences(60, seed, topic)
        pd.DataFrame({"review": texts, "label": labels}).to_csv(f"{name}.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        path = write_encoder(Path("encoder"), patch) / "model.safetensors"
        tensors = safetensors.numpy.load_file(path)
        for name, x in tensors.items():  # Values that repeat take no room in a zip.
            if x.ndim == 2 and len(x) > 100:
                tensors[name] = np.resize(x.flat[:13], x.shape)
        safetensors.numpy.save_file(tensors, path)
        artn_jax.command(command("text"))


def write_signals():
    """Windows of two channels, whose class is their pitch."""
    rng = np.random.default_rng(0)
    for name, gain in (("quiet", 1), ("loud", 2)):
        labels = rng.permutation(60) % 3
        turns = np.array([3, 9, 20])[labels, None, None] * np.arange(64) / 64
        x = np.sin(2 * np.pi * (turns + rng.random((60, 2, 1)))) + rng.normal(0, 0.3, (60, 2, 64))
        np.savez(f"{name}.npz", X=np.float32(gain * x.round(1)), y=labels)
    artn_jax.command(command("signal"))


def main():
    from artn_jax.data import tokens

    archive = Path(__file__).absolute().with_name("format2")
    if hasattr(tokens, "read_tokenizer"):
        sys.exit("This is not the released code.")
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        os.chdir(scratch)
        round_alike_on_any_processor(patch)
        write_tables()
        write_interrupted()
        write_estimator()
        write_text()
        write_signals()
        for path in list(Path().rglob("tensorboard")):
            shutil.rmtree(path)
        for path in [*Path().rglob("report.html"), *Path().rglob(".lock")]:
            path.unlink()
        for path in Path().rglob("commit_success.txt"):  # orbax notes the folder's whole path.
            path.write_text(path.read_text().replace(f"{scratch}/", ""))
        shutil.make_archive(str(archive), "zip")


if __name__ == "__main__":
    main()
