"""Times embedding JPEG photographs with DINOv2-small, beside transformers in PyTorch.

The weights are random, so nothing is downloaded. The cache of features is not used.
"""

import argparse
import functools
import os
import time
from collections.abc import Callable
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("GOMP_SPINCOUNT", "100000")

import jax
import numpy as np

from artn_jax.data.batches import in_batches
from artn_jax.data.images import ImageFormat
from artn_jax.inference.embedder import Embedder, images_a_batch
from artn_jax.models.network import Architecture
from benchmarks.cases import photographs

_USUAL_SIDE = 224


def ours(side: int) -> Callable[[np.ndarray], Any]:
    architecture = Architecture("dinov2_small", "random", frozen_stages=-1)
    return Embedder(architecture, "imagenet", (side, side, 3)).compute


def theirs() -> Callable[[np.ndarray], Any]:
    import torch
    import transformers

    device = "cuda" if torch.cuda.is_available() else "cpu"
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6)
    model: Any = transformers.Dinov2Model(config)
    model.to(device).eval()

    def embed(images: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            x = torch.from_numpy(images).to(device).permute(0, 3, 1, 2) / 255
            return np.asarray(model(x).pooler_output.cpu())

    return embed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[_USUAL_SIDE, 168])
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    batch = images_a_batch()
    rows = np.arange(8 * batch)
    versions = {("PyTorch", _USUAL_SIDE): theirs()}
    versions |= {("ours", side): ours(side) for side in arguments.sides}

    runs = {}
    for (name, side), function in versions.items():
        images = photographs(len(rows), ImageFormat(side, side), np.random.default_rng(0))
        runs[f"{name}, {side} pixels"] = functools.partial(
            in_batches, function, images, rows, batch
        )
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(1 + arguments.rounds):  # The first round compiles.
        for name, run in runs.items():
            began = time.perf_counter()
            run()
            times[name].append((time.perf_counter() - began) / len(rows))
    seconds = {name: float(np.median(values[1:])) for name, values in times.items()}
    print(f"JAX {jax.__version__}, {jax.devices()[0].device_kind}, batches of {batch}")
    for name, value in seconds.items():
        ratio = seconds[f"PyTorch, {_USUAL_SIDE} pixels"] / value
        print(f"  {name:<20} {1000 * value:7.2f} ms an image {ratio:6.2f}x")


if __name__ == "__main__":
    main()
