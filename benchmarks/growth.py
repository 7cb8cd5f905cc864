"""Time and peak memory as data grows. The inputs are random, since only their number matters."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io
from PIL import Image


def run(title: str, scratch: Path, *arguments: object) -> None:
    """Runs a command in a new process. `ru_maxrss` is in kilobytes on Linux."""
    command = [sys.executable, "-c", "from artn_jax.cli import main; main()", *map(str, arguments)]
    environment = os.environ | {"TFDS_DATA_DIR": str(scratch / "prepared")}
    began = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    print(f"{title}: {time.perf_counter() - began:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB")


def adapt_to_many_images(scratch: Path, rng: np.random.Generator) -> None:
    def write(folder: Path, numbers: range) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for number in numbers:
            pixels = rng.integers(256, size=(32, 32, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / f"{number}.jpg")

    source, target = scratch / "source", scratch / "target"
    for name in "ab":
        write(source / name, range(250))
    for numbers in (range(5_000), range(5_000, 50_000)):
        write(target, numbers)
        options = "--steps", 50, "--workdir", scratch / f"run{numbers.stop}"
        run(f"adapt to {numbers.stop:,} images", scratch, "adapt", source, target, *options)


def train_on_full_size_svhn(scratch: Path, rng: np.random.Generator) -> None:
    (scratch / "svhn").mkdir()
    (scratch / "mnist").symlink_to(Path(os.environ["ARTN_DATA_DIR"], "mnist").absolute())
    for split, count in (("train", 73_257), ("test", 26_032)):
        x = rng.integers(256, size=(32, 32, 3, count), dtype=np.uint8)
        y = rng.integers(1, 11, size=(count, 1))
        scipy.io.savemat(scratch / "svhn" / f"{split}_32x32.mat", {"X": x, "y": y})
    options = f"--config.data.dir={scratch}", "--config.steps=50", f"--workdir={scratch / 'run'}"
    run("SVHN to MNIST at full size", scratch, "train", "--config=svhn_mnist", *options)


if __name__ == "__main__":
    for case in (adapt_to_many_images, train_on_full_size_svhn):
        with tempfile.TemporaryDirectory() as folder:
            case(Path(folder), np.random.default_rng(0))
