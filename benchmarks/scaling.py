"""Estimates throughput on 1 to 64 devices from the step's operation count and gradient bytes.

Both are counted from the lowered step. The hardware's rates are assumptions, set by the options.
"""

import argparse
import functools

import jax

from artn_jax.training.state import create_state
from artn_jax.training.step import train_step
from benchmarks.cases import CASES, make_case

_DEVICES = (1, 2, 4, 8, 16, 32, 64)


def count(name: str) -> tuple[float, int, int]:
    """A step's operations, its gradient bytes, and the small reductions that batch norm needs."""
    recipe, feed = make_case(name, "tpu")
    state = jax.eval_shape(lambda: create_state(recipe, feed.source.inputs.shape[1:], 0))
    step = jax.jit(functools.partial(train_step, recipe, recipe.method.phase(0)))
    costs = step.lower(state, feed.batch(0), feed.resident).cost_analysis()
    assert costs is not None
    # Each batch norm keeps a mean and a variance, and needs one reduction forward and one backward.
    reductions = len(jax.tree.leaves(state.stats))
    return costs["flops"], sum(4 * x.size for x in jax.tree.leaves(state.params)), reductions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teraflops", type=float, default=80, help="sustained, on one device")
    parser.add_argument("--gigabytes", type=float, default=100, help="a second, between devices")
    parser.add_argument("--microseconds", type=float, default=10, help="for a small reduction")
    parser.add_argument("--floor", type=float, default=0.5, help="least milliseconds for a step")
    rates = parser.parse_args()
    print("| Step | GFLOP | Gradient MB | Reductions |", " | ".join(map(str, _DEVICES)), "|")
    print("|" + " --- |" * (4 + len(_DEVICES)))
    for name in ("lenet", "resnet50"):
        operations, size, reductions = count(name)
        alone = max(operations / rates.teraflops / 1e12, rates.floor / 1e3)
        ring = [2 * (n - 1) / n * size / rates.gigabytes / 1e9 for n in _DEVICES]
        waits = [(n > 1) * reductions * rates.microseconds / 1e6 for n in _DEVICES]
        gains = [n * alone / (alone + a + b) for n, a, b in zip(_DEVICES, ring, waits, strict=True)]
        facts = f"{operations / 1e9:.0f} | {size / 1e6:.1f} | {reductions}"
        cells = " | ".join(f"{gain:.1f}x" for gain in gains)
        print(f"| {name}, {CASES[name].batch_size} a device | {facts} | {cells} |")


if __name__ == "__main__":
    main()
