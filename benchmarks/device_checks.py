"""The checks that `accelerator.py` runs. Each exits with a message if it fails.

Without an accelerator, the CPU stands in for one, with the stock layers that one would run.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

import artn_jax
from artn_jax.data.batches import Feed
from artn_jax.data.task import Examples
from artn_jax.methods.table import METHODS, TRANSLATORS
from artn_jax.runs import loop
from artn_jax.runs.projecting import with_projections
from artn_jax.runs.recipes import initial_state, make_recipe, method_of
from artn_jax.training.devices import Devices
from artn_jax.training.state import TrainState

_TOLERANCE = 1e-3
# Adam would turn a rounding difference in a tiny gradient into a whole step.
_GENTLE = {"optimizer.name": "sgd", "optimizer.learning_rate": 0.01}
_CLASSES = 3


def first_steps(method: str, backbone: str, device: Any, cpu_ops: bool) -> TrainState:
    keys = {"method": method, "steps": 4, "batch_size": 16, "steps_per_call": 1}
    keys |= {"model.backbone": backbone, "model.hidden": (16,), "data.normalize": "none"}
    keys |= _GENTLE
    if method in TRANSLATORS:  # Their losses are steeper.
        keys["optimizer.learning_rate"] = 0.0002
    settings = artn_jax.Settings().with_keys(keys)
    devices, rng = Devices("jit", (device,)), np.random.default_rng(0)
    source, target = rng.random((2, 64, 16, 16, 1), np.float32)
    if method_of(settings).project:
        source, target = source.reshape(64, -1), target.reshape(64, -1)
    examples = Examples(source, rng.integers(_CLASSES, size=len(source)))
    guesses = rng.dirichlet(np.ones(_CLASSES), len(target))
    feed = Feed(examples, target, 0, 16, range(16), soft_labels=guesses)
    with jax.default_device(jax.devices("cpu")[0]):  # Both runs start from the very same weights.
        recipe = make_recipe(settings, _CLASSES, Devices("jit", (jax.devices("cpu")[0],)))
        start = initial_state(recipe, source.shape[1:], 0, soft_labels=True)
        start = with_projections(start, recipe.method, source, target)
    recipe = replace(recipe, mode=replace(recipe.mode, cpu_ops=cpu_ops))
    with jax.default_matmul_precision("highest"):
        return loop.fit(recipe, settings, start, feed, devices, None, lambda _: {}, True)[0]


def methods(_: Path) -> None:
    artn_jax.command(["devices"])
    gaps = {}
    for method, backbone in [*((name, "mlp") for name in METHODS), ("artn", "lenet")]:
        here = first_steps(method, backbone, jax.devices()[0], cpu_ops=False)
        on_cpu = first_steps(method, backbone, jax.devices("cpu")[0], cpu_ops=True)
        gaps[f"{method} on {backbone}"] = largest_gap(here.variables, on_cpu.variables)
    judge(gaps)


def quickstart(folder: Path) -> None:
    adapted, baseline = (
        artn_jax.train(artn_jax.load_settings(preset), folder / name, quiet=True)
        for name, preset in (("adapted", "quickstart"), ("baseline", "quickstart:source_only"))
    )
    before, after = (run.results["target_accuracy"] or 0 for run in (baseline, adapted))
    print(f"  Target accuracy is {after:.1%}, and {before:.1%} for source only.")
    if after <= before:
        sys.exit("Adapting did not help here, although it does on a CPU.")
    test = adapted.task.target_test
    assert test is not None
    predicted = artn_jax.Model.load(folder / "adapted").run(test.inputs)[1].argmax(1)
    gaps = {"the saved model's accuracy": abs(float(np.mean(predicted == test.labels)) - after)}
    for form in ("stablehlo", "onnx"):
        gaps[f"the {form} export"] = adapted.model.export(folder / f"model.{form}", form)
    judge(gaps)


def resume(folder: Path) -> None:
    keys = {"steps": 20, "log_every": 10, "checkpoint_every": 10, "evaluations": 0}
    settings = artn_jax.load_settings("quickstart:artn", keys | _GENTLE)
    whole = artn_jax.train(settings, folder / "whole", quiet=True)
    # What a run that was killed after its first checkpoint leaves.
    later = shutil.ignore_patterns("20", "model", "results.json")
    shutil.copytree(folder / "whole", folder / "broken", ignore=later)
    resumed = artn_jax.train(settings, folder / "broken", quiet=True)
    judge({"a resumed run": largest_gap(whole.state.variables, resumed.state.variables)})


def largest_gap(one: Any, other: Any) -> float:
    gaps = jax.tree.map(lambda a, b: np.abs(a - b).max(), one, other)
    return float(np.max(jax.tree.leaves(gaps)))


def judge(gaps: dict[str, float]) -> None:
    for name, gap in gaps.items():
        print(f"  {name} differs by {gap:.1e}")
    if wrong := [name for name, gap in gaps.items() if not gap <= _TOLERANCE]:
        sys.exit(f"These differ by more than {_TOLERANCE}: {', '.join(wrong)}.")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (methods, quickstart, resume)}
    checks[sys.argv[1]](Path(sys.argv[2]))
