"""Writes format1.zip. Run it with commit 73fb356 on the Python path, never with today's code.

The zip holds what that release wrote, with the input files and the outputs to expect.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits, load_wine

import artn_jax

METHODS = (
    *("source_only", "dann", "artn", "dart", "joint", "joint_plus", "ddc"),
    *("dan", "jan", "rtn", "coral", "cmd", "adabn", "adda"),
)
KEYS = {
    "steps": 6,
    "batch_size": 8,
    "checkpoint_every": 3,
    "log_every": 1,
    "evaluations": 0,
    "compare": False,
    "data.size": 4,
    "data.channels": 1,
    "model.backbone": "mlp",
    "model.hidden": "6,5",
    "model.discriminator": 4,
    "model.dropout": 0.1,
    **{f"augment.{key}": 0 for key in ("affine", "zoom", "shift", "blur", "texture")},
    "augment.invert": 0.3,
}
FLAGS = [f"--config.{key}={value}" for key, value in KEYS.items()]
TABLE_RUN = [
    *("adapt", "source.csv", "target.csv", "--workdir=table"),
    *("--steps=40", "--config.model.hidden=8", "--config.checkpoint_every=20"),
]
IMAGE_RUN = [
    *("adapt", "source", "target", "--workdir=images"),
    *("--steps=20", "--config.model.hidden=8", "--config.data.size=16"),
]


def write_tables():
    wine = load_wine(as_frame=True)
    frame = wine.data.round(2).assign(label=wine.target_names[wine.target])
    frame["shade"] = np.where(frame.pop("hue") > 1, "light", "dark")
    target = frame[1::2].assign(alcohol=lambda rows: rows.alcohol * 10)
    frame[::2].to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    artn_jax.command(TABLE_RUN)

    x = wine.data.to_numpy()
    estimator = artn_jax.DomainAdaptationClassifier(steps=40, config={"model.hidden": (8,)})
    estimator.fit(x[::2], wine.target[::2] * 10, X_target=x[1::2] * 2).save("estimator")
    pd.DataFrame(estimator.predict_proba(x[1::2] * 2)).to_csv("estimator.csv", index=False)


def write_images():
    digits = load_digits(n_class=2)
    for index in range(24):
        path = Path("source" if index < 16 else "target", str(digits.target[index]), f"{index}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((digits.images[index] * 15).astype(np.uint8)).save(path)
    artn_jax.command(IMAGE_RUN)
    # These are large, and a finished run must open without them.
    for folder in ("images", "images/source_only"):
        shutil.rmtree(Path(folder, "checkpoints"))


def main():
    archive = Path(__file__).absolute().with_name("format1")
    if hasattr(artn_jax, "get_method"):
        sys.exit("This is not the released code.")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_tables()
        write_images()
        for method in METHODS:
            folder = f"--workdir=methods/{method}"
            artn_jax.command(["train", f"--config=quickstart:{method}", folder, *FLAGS])
        for path in list(Path().rglob("tensorboard")):
            shutil.rmtree(path)
        for path in [*Path().rglob("report.html"), *Path().rglob(".lock")]:
            path.unlink()
        shutil.make_archive(str(archive), "zip")


if __name__ == "__main__":
    main()
