"""Small networks, data and processes that several test files use."""

import json
import subprocess
import sys
import time

import jax
import numpy as np
import safetensors.numpy
from PIL import Image

from artn_jax.data.augment import Augmentation
from artn_jax.methods.objective import METHODS
from artn_jax.models.network import Architecture
from artn_jax.training.optimizer import Optimization
from artn_jax.training.recipe import Recipe

# The quick start's real digits, on a network that compiles in a second.
SMALL_RUN = (
    "--config=quickstart:dann",
    "--config.model.backbone=mlp",
    "--config.model.hidden=16",
    "--config.compare=false",
    "--config.evaluations=1",
    *(f"--config.augment.{key}=0" for key in ("affine", "zoom", "shift", "blur")),
)


def tiny_recipe(method, **changes):
    fields = {
        "architecture": Architecture("mlp", hidden=(6, 5), discriminator=(4,)),
        "objective": METHODS[method],
        "optimization": Optimization("sgd", 0.05, schedule="constant"),
        "augmentation": Augmentation(),
        "normalization": "none",
        "classes": 3,
        "steps": 4,
    }
    return Recipe(**fields | changes)


def random_batch(seed=0, size=8, shape=(7,)):
    rng = np.random.default_rng(seed)
    return {
        "source": rng.normal(size=(size, *shape)).astype(np.float32),
        "target": rng.normal(0.5, 1.5, (size, *shape)).astype(np.float32),
        "labels": rng.integers(3, size=size, dtype=np.int32),
        "slot": np.arange(size, dtype=np.int32),
    }


def assert_close(a, b, tolerance=1e-5):
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, tolerance, tolerance), a, b)


def weights(folder):
    return safetensors.numpy.load_file(folder / "model" / "model.safetensors")


def results(folder):
    return json.loads((folder / "results.json").read_text())


def saved_steps(folder):
    return sorted(int(p.name) for p in (folder / "checkpoints").glob("*") if p.name.isdigit())


def start_training(*arguments, env=None):
    command = [sys.executable, "-m", "artn_jax.main", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env
    )


def finish(process):
    try:
        output = process.communicate(timeout=600)[0]
    finally:
        process.kill()
    return process.returncode, output


def wait_for_checkpoint(folder, process, after=0):
    deadline = time.monotonic() + 300
    while max(saved_steps(folder), default=0) <= after:
        assert process.poll() is None and time.monotonic() < deadline, finish(process)[1]
        time.sleep(0.01)


def write_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path)


def write_imageclef(root, count=12):
    """Stand-in images in ImageCLEF-DA's layout. An image's brightness gives its class."""
    rng = np.random.default_rng(0)
    folder = root / "imageclef"
    (folder / "list").mkdir(parents=True)
    for domain in "cip":
        for i in range(count):
            pixels = rng.integers(30, size=(40, 50, 3)) + i % 12 * 20
            write_image(folder / domain / f"{i}.jpg", pixels)
        lines = [f"/data/image_CLEF/{domain}/{i}.jpg {i % 12}\n" for i in range(count)]
        (folder / "list" / f"{domain}List.txt").write_text("".join(lines))
    return root
