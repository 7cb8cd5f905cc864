"""Small networks, data and processes that several test files use."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from PIL import Image

from artn_jax.data.augment import Augmentation
from artn_jax.methods.table import METHODS, build_method, get_method
from artn_jax.models.network import Architecture
from artn_jax.runs import loop
from artn_jax.runs.projecting import with_projections
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.optimizer import Optimization
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import create_state

# The quick start's real digits, on a network that compiles in a second.
SMALL_RUN = (
    "--config=quickstart:dann",
    "--config.model.backbone=mlp",
    "--config.model.hidden=16",
    "--config.compare=false",
    "--config.evaluations=1",
    *(f"--config.augment.{key}=0" for key in ("affine", "zoom", "shift", "blur")),
)


def tiny_recipe(method, objective=None, **changes):
    fields = {
        "architecture": Architecture("mlp", hidden=(6, 5), discriminator=(4,)),
        "method": build_method(method, objective or METHODS[method].keys),
        "optimization": Optimization("sgd", 0.05, schedule="constant"),
        "augmentation": Augmentation(),
        "normalization": "none",
        "classes": 3,
        "steps": 4,
    }
    return Recipe(**fields | changes)


def shape_for(method):
    """The smallest kind of input that a method takes."""
    return (6, 5, 1) if get_method(method).translations else (7,)


def random_batch(seed=0, size=8, shape=(7,)):
    rng = np.random.default_rng(seed)
    return {
        "source": rng.normal(size=(size, *shape)).astype(np.float32),
        "target": rng.normal(0.5, 1.5, (size, *shape)).astype(np.float32),
        "labels": rng.integers(3, size=size, dtype=np.int32),
        "soft_labels": rng.dirichlet(np.ones(3), size).astype(np.float32),
        "slot": np.arange(size, dtype=np.int32),
    }


def numeric_batch(seed=0, size=8, shape=(7,)):
    """For a head that predicts a number."""
    batch = random_batch(seed, size, shape)
    return batch | {"labels": batch["source"][:, 0], "soft_labels": batch["target"][:, :1]}


def run_recipe(recipe, batches, devices=None, shape=(7,)):
    """The last state, and each step's metrics. Every phase is compiled as the loop does it."""
    devices = devices or Devices.all()
    state = to_host(create_state(recipe, shape, 0, True))
    state = with_projections(state, recipe.method, batches[0]["source"], batches[0]["target"])
    state = devices.enter(devices.replicate(state))
    starts, metrics = [*recipe.method.first_steps(recipe.steps), recipe.steps], []
    for index in range(len(recipe.method.phases)):
        state = loop.begin_phase(recipe.method.phases[index], state, devices)
        stacked = jax.tree.map(lambda *x: np.stack(x), *batches[starts[index] : starts[index + 1]])
        state, series = loop.compiled_step(recipe, index, devices)(
            state, devices.split(stacked), {}
        )
        series = devices.read(series)
        metrics += [
            dict(zip(series, row, strict=True)) for row in zip(*series.values(), strict=True)
        ]
    return to_host(devices.leave(state)), metrics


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


def python_blocks(page):
    """The Python examples on a page of the manual, in order."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)
