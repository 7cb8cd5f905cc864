"""Times the whole ARTN step beside PyTorch and stock JAX layers, on whatever device is present."""

import argparse
import json
import os
import platform
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

# PyTorch needs room on the GPU too, and its idle threads must not spin while JAX is timed.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("GOMP_SPINCOUNT", "100000")

import jax
import numpy as np

from artn_jax import files
from artn_jax.data.augment import Augmentation
from artn_jax.data.batches import Feed
from artn_jax.data.task import Examples
from artn_jax.methods.table import get_method
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.optimizer import Optimization
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import create_state
from artn_jax.training.step import train_step


class Case(NamedTuple):
    side: int
    batch_size: int  # For each domain.
    steps: int  # In one timed round.
    accelerator_dtype: str = "float32"


CASES = {
    "lenet": Case(28, 64, 10),
    "conv3": Case(32, 64, 6),
    "resnet18": Case(128, 8, 1, "bfloat16"),
    "resnet50": Case(224, 32, 1, "bfloat16"),
}
_STEPS_PER_CALL = 20  # On an accelerator.

Runner = Callable[[list[dict]], float]  # Trains on the batches, waits, and returns the last loss.


def make_case(name: str, platform_name: str) -> tuple[Recipe, Feed]:
    case, on_cpu = CASES[name], platform_name == "cpu"
    mode = Mode(dtype="float32" if on_cpu else case.accelerator_dtype, cpu_ops=on_cpu)
    optimization = Optimization(learning_rate=1e-4, schedule="constant")
    parts = Architecture(name), get_method("artn"), optimization, Augmentation()
    rng = np.random.default_rng(0)
    source, target = rng.integers(256, size=(2, 256, case.side, case.side, 3), dtype=np.uint8)
    examples = Examples(source, rng.integers(10, size=len(source)))
    feed = Feed(examples, target, 0, case.batch_size, range(case.batch_size))
    return Recipe(*parts, "none", 10, 100, mode), feed


def jax_runner(recipe: Recipe, start: Any, feed: Feed) -> Runner:
    devices = Devices("jit", (jax.devices()[0],))
    phase = recipe.method.phase(0)
    run = devices.compile(lambda *arguments: train_step(recipe, phase, *arguments))
    state, resident = devices.replicate(start), devices.replicate(feed.resident)
    per_call = 1 if devices.platform == "cpu" else _STEPS_PER_CALL

    def runner(batches: list[dict]) -> float:
        nonlocal state
        for first in range(0, len(batches), per_call):
            stacked = jax.tree.map(lambda *x: np.stack(x), *batches[first : first + per_call])
            state, metrics = run(state, devices.split(stacked), resident)
        jax.block_until_ready(state)
        return float(np.asarray(metrics["loss/total"])[-1])

    return runner


def torch_runners(recipe: Recipe, start: Any, feed: Feed, compile_too: bool) -> dict[str, Runner]:
    import torch

    from benchmarks.torch_peer import TorchStep

    device = "cpu" if jax.default_backend() == "cpu" else "cuda"
    if device == "cuda" and not torch.cuda.is_available():
        print("PyTorch cannot use this accelerator, so it is left out.", file=sys.stderr)
        return {}
    # TF32 is JAX's default for float32 on a GPU.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.benchmark = device == "cuda"

    def runner(**options: bool) -> Runner:
        step = TorchStep(recipe, start.params, feed.resident, device, **options)
        return lambda batches: float([step(batch) for batch in batches][-1])

    runners = {"torch_eager": runner(), "torch_channels_last": runner(tuned=True)}
    return runners | ({"torch_compile": runner(tuned=True, compiled=True)} if compile_too else {})


def measure(name: str, rounds: int, compile_torch: bool) -> list[dict[str, Any]]:
    backend = jax.default_backend()
    recipe, feed = make_case(name, backend)
    start = to_host(create_state(recipe, feed.source.inputs.shape[1:], 0))
    count = CASES[name].steps if backend == "cpu" else _STEPS_PER_CALL
    batches = [feed.batch(step) for step in range(max(count, 3))]
    stock = replace(recipe, mode=replace(recipe.mode, cpu_ops=False))
    runners = {"ours": jax_runner(recipe, start, feed), "jax_plain": jax_runner(stock, start, feed)}
    # Compiling the twin ResNet takes PyTorch many minutes on a CPU.
    compile_torch &= backend != "cpu" or not name.startswith("resnet")
    runners |= torch_runners(recipe, start, feed, compile_torch)

    # The third step's loss depends on two updates, so it checks the gradients too.
    losses, first_call, memory = {}, {}, 0.0
    for peer, run in list(runners.items()):
        began = time.perf_counter()
        try:
            losses[peer] = [run(batches[:1])]
        except RuntimeError as error:
            if peer != "torch_compile":
                raise
            print(f"torch.compile failed, so it is left out: {error!s:.200}", file=sys.stderr)
            del runners[peer]
            continue
        first_call[peer] = time.perf_counter() - began
        losses[peer].append(run(batches[1:3]))
        memory = memory or _peak_memory()
        tolerance = 5e-3 if backend == "cpu" else 5e-2
        np.testing.assert_allclose(losses[peer], losses["ours"], tolerance, err_msg=peer)
        run(batches[:count])

    times: dict[str, list[float]] = {peer: [] for peer in runners}
    for _ in range(rounds):
        for peer, run in runners.items():
            began = time.perf_counter()
            run(batches[:count])
            times[peer].append((time.perf_counter() - began) / count)
    seconds = {peer: float(np.median(values)) for peer, values in times.items()}
    if tuned := [seconds[p] for p in ("torch_channels_last", "torch_compile") if p in seconds]:
        seconds["torch_tuned"] = min(tuned)
    print(
        f"{name}: batch {feed.batch_size}, {recipe.mode.dtype}, loss {losses['ours'][0]:.4f};"
        f" we compile in {first_call['ours']:.1f} s; peak memory so far {memory:.2f} GB"
    )
    for peer, value in seconds.items():
        print(f"  {peer:<20} {1000 * value:9.2f} ms a step {value / seconds['ours']:6.2f}x")
    ours = {"compile_seconds": first_call["ours"], "peak_gigabytes": memory}
    ours["examples_per_second"] = feed.batch_size / seconds["ours"]
    return [
        {"task": name, "peer": peer, "ratio": seconds[peer] / seconds["ours"], **ours}
        for peer in ("torch_eager", "torch_tuned", "jax_plain")
        if peer in seconds
    ]


def _peak_memory() -> float:
    """Of the accelerator, or else of this process, in gigabytes."""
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
    print(f"{jax.devices()[0].device_kind}, {os.cpu_count()} {platform.machine()} cores")
    rows = [
        row
        for name in arguments.tasks
        for row in measure(name, arguments.rounds, not arguments.no_compile)
    ]
    files.write(arguments.output, json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
