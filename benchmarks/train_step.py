"""Times the ARTN training loop beside PyTorch and stock JAX layers, on whatever device is present.

Every version draws its batches from the same input pipeline, while the clock runs.
"""

import argparse
import functools
import importlib.util
import json
import os
import platform
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from artn_jax.training import heap

heap.share_among_threads()  # As `artn train` does, before an import starts a thread.
# PyTorch needs room on the GPU too, and its idle threads must not spin while JAX is timed.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("GOMP_SPINCOUNT", "100000")

import jax
import numpy as np

from artn_jax import files
from artn_jax.data.batches import Feed
from artn_jax.runs import loop
from artn_jax.runs.settings import Settings
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState, create_state
from benchmarks.cases import CASES, make_case

_WINDOWS = 4  # In one timed round. The first fills the pipeline, and the median leaves it out.


class Version(NamedTuple):
    train: Callable[[dict[str, np.ndarray]], Any]  # One step on a batch. It returns the loss.
    time: Callable[[int], float]  # Seconds a step, over windows of this many steps.


def jax_version(recipe: Recipe, start: TrainState, feed: Feed) -> Version:
    devices = Devices("jit", (jax.devices()[0],))
    state, resident = devices.replicate(start), devices.replicate(feed.resident)

    def train(batch: dict[str, np.ndarray]) -> Any:
        nonlocal state
        stacked = devices.split({name: x[None] for name, x in batch.items()})
        state, metrics = loop.compiled_step(recipe, 0, devices)(state, stacked, resident)
        return metrics["loss/total"][0]

    def seconds(window: int) -> float:
        settings = Settings(steps=_WINDOWS * window, batch_size=feed.batch_size, log_every=window)
        _, speed = loop.fit(recipe, settings, start, feed, devices, None, lambda _: {}, True)
        return feed.batch_size / speed

    return Version(train, seconds)


def torch_versions(
    recipe: Recipe, start: TrainState, feed: Feed, compile_too: bool
) -> dict[str, Version]:
    if not importlib.util.find_spec("torch"):
        print("PyTorch is not installed, so it is left out.", file=sys.stderr)
        return {}
    import torch

    from benchmarks.torch_peer import TorchStep

    device = "cpu" if jax.default_backend() == "cpu" else "cuda"
    if device == "cuda" and not torch.cuda.is_available():
        print("PyTorch cannot use this accelerator, so it is left out.", file=sys.stderr)
        return {}
    # Our float32 products are TF32 on a GPU too.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.benchmark = device == "cuda"

    def version(**options: bool) -> Version:
        step = TorchStep(recipe, start.params, feed.resident, device, **options)
        return Version(step, functools.partial(_torch_seconds, step, feed))

    versions = {"torch_eager": version(), "torch_channels_last": version(tuned=True)}
    if compile_too:
        versions["torch_compile"] = version(tuned=True, compiled=True)
    return versions


def _torch_seconds(step: Callable[[Any], Any], feed: Feed, window: int) -> float:
    ends = [time.perf_counter()]
    for number, batch in enumerate(feed.batches(range(_WINDOWS * window)), start=1):
        loss = step(batch)
        if number % window == 0:
            float(loss)  # Waits for the device.
            ends.append(time.perf_counter())
    return float(np.median(np.diff(ends))) / window


def check_losses(versions: dict[str, Version], feed: Feed) -> dict[str, float]:
    """The seconds of each version's first step, once its losses have been found equal to ours."""
    losses, first_step = {}, {}
    tolerance = 5e-3 if jax.default_backend() == "cpu" else 5e-2
    for name, version in versions.items():
        began = time.perf_counter()
        try:
            losses[name] = [float(version.train(feed.batch(0)))]
        except RuntimeError as error:
            if name != "torch_compile":
                raise
            print(f"torch.compile failed, so it is left out: {error!s:.200}", file=sys.stderr)
            continue
        first_step[name] = time.perf_counter() - began
        # The later losses depend on the updates, so they check the gradients too.
        losses[name] += [float(version.train(feed.batch(step))) for step in (1, 2)]
        np.testing.assert_allclose(losses[name], losses["ours"], tolerance, err_msg=name)
    return first_step


def measure(name: str, rounds: int, compile_torch: bool) -> list[dict[str, Any]]:
    on_cpu = jax.default_backend() == "cpu"
    recipe, feed = make_case(name, jax.default_backend())
    start = to_host(create_state(recipe, feed.source.inputs.shape[1:], 0))
    versions = {"ours": jax_version(recipe, start, feed)}
    if on_cpu:
        stock = replace(recipe, mode=replace(recipe.mode, cpu_ops=False))
        versions["jax_plain"] = jax_version(stock, start, feed)
    # Compiling the twin ResNet takes PyTorch many minutes on a CPU.
    compile_torch &= not (on_cpu and name.startswith("resnet"))
    versions |= torch_versions(recipe, start, feed, compile_torch)
    first_step = check_losses(versions, feed)

    window = CASES[name].cpu_window if on_cpu else CASES[name].accelerator_window
    times: dict[str, list[float]] = {peer: [] for peer in first_step}
    for _ in range(rounds):
        for peer in times:
            times[peer].append(versions[peer].time(window))
    seconds = {peer: float(np.median(values)) for peer, values in times.items()}
    if tuned := [seconds[p] for p in ("torch_channels_last", "torch_compile") if p in seconds]:
        seconds["torch_tuned"] = min(tuned)
    print(
        f"{name}: batch {feed.batch_size}, {recipe.mode.dtype}; we compile in "
        f"{first_step['ours']:.1f} s; peak memory of all versions {_peak_memory():.2f} GB"
    )
    for peer, value in seconds.items():
        print(f"  {peer:<20} {1000 * value:9.2f} ms a step {value / seconds['ours']:6.2f}x")
    ours = {"compile_seconds": first_step["ours"], "peak_gigabytes": _peak_memory()}
    ours["examples_per_second"] = feed.batch_size / seconds["ours"]
    return [
        {"task": name, "peer": peer, "ratio": seconds[peer] / seconds["ours"], **ours}
        for peer in ("ours", "torch_eager", "torch_tuned", "jax_plain")
        if peer in seconds
    ]


def _peak_memory() -> float:
    """Of JAX on the accelerator, or else of this process, in gigabytes."""
    if stats := jax.devices()[0].memory_stats():
        return float(stats["peak_bytes_in_use"] / 1e9)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> None:
    resnet = "resnet18" if jax.default_backend() == "cpu" else "resnet50"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=CASES, default=["lenet", "conv3", resnet])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--output", default="runs/bench.json")
    arguments = parser.parse_args()
    device = jax.devices()[0].device_kind
    print(f"JAX {jax.__version__}, {device}, {os.cpu_count()} {platform.machine()} cores")
    rows = []
    for name in arguments.tasks:
        rows += measure(name, arguments.rounds, not arguments.no_compile)
        files.write(arguments.output, json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
