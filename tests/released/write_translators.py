"""Writes translators.zip. Run it with commit c2d56b9 on the Python path, never with today's code.

The zip holds a run of each translator as a stop at half way leaves it, and the probabilities that
the whole run ended with.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import artn_jax

METHODS = ("pixelda", "cycada", "cogan", "unit", "dtn")
KEYS = {
    "steps": 8,
    "batch_size": 8,
    "checkpoint_every": 4,
    "evaluations": 0,
    "model.backbone": "mlp",
    "model.hidden": (6,),
    "model.discriminator": (4,),
    "optimizer.name": "sgd",
    "optimizer.learning_rate": 0.001,
}


def task():
    source, target = np.random.default_rng(0).integers(256, size=(2, 24, 4, 4, 1), dtype=np.uint8)
    return artn_jax.Task((source, np.arange(24) % 3), target // 2)


def train(method, folder):
    settings = artn_jax.Settings().with_keys({"method": method, **KEYS})
    return artn_jax.train(settings, folder, task(), quiet=True)


def main():
    if hasattr(artn_jax.Settings().objective, "generator_width"):
        sys.exit("This is not the released code.")
    archive = Path(__file__).absolute().with_name("translators")
    with tempfile.TemporaryDirectory() as whole, tempfile.TemporaryDirectory() as kept:
        later = "8", "model", "results.json", "analysis.json", "tensorboard", ".lock"
        for method in METHODS:
            run = train(method, Path(whole, method))
            np.save(Path(kept, f"{method}.npy"), run.model.run(task().target)[1])
            ignore = shutil.ignore_patterns(*later)
            shutil.copytree(Path(whole, method), Path(kept, method), ignore=ignore)
        for path in Path(kept).rglob("commit_success.txt"):  # orbax notes the folder's whole path.
            path.write_text(path.read_text().replace(f"{whole}/", ""))
        shutil.make_archive(str(archive), "zip", kept)


if __name__ == "__main__":
    main()
