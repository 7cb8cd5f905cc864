"""Times embedding JPEG photographs and texts, beside transformers in PyTorch.

The weights are random, so nothing is downloaded. The cache of features is not used.
"""

import argparse
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("GOMP_SPINCOUNT", "100000")

import jax
import numpy as np
import torch
import transformers

from artn_jax.data.batches import in_batches
from artn_jax.data.images import ImageFormat
from artn_jax.inference.embedder import Embedder, images_a_batch, texts_a_batch
from artn_jax.models.network import Architecture
from benchmarks.cases import photographs

Embed = Callable[[np.ndarray], Any]

_SIDE, _SMALL_SIDE, _TOKENS, _BATCHES = 224, 168, 128, 8
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def ours(backbone: str, shape: tuple[int, ...], rounded: bool = False) -> Embed:
    architecture = Architecture(backbone, "random", frozen_stages=-1, rounded=rounded)
    return Embedder(architecture, "imagenet" if len(shape) == 3 else "none", shape).compute


def theirs(model: Any, forward: Callable[[Any, Any], Any], rounded: bool = False) -> Embed:
    model.to(_DEVICE).eval()

    def embed(batch: np.ndarray) -> np.ndarray:
        with torch.inference_mode(), torch.autocast(_DEVICE, torch.bfloat16, enabled=rounded):
            return np.asarray(forward(model, torch.from_numpy(batch).to(_DEVICE)).float().cpu())

    return embed


def versions(backbone: str, shape: tuple[int, ...], peer: Callable[..., Embed]) -> dict[str, Embed]:
    return {
        "PyTorch": peer(),
        "PyTorch, bfloat16": peer(rounded=True),
        "Ours": ours(backbone, shape),
        "Ours, rounded": ours(backbone, shape, rounded=True),
    }


def photograph_runs() -> dict[str, Callable[[], Any]]:
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6)
    model, batch = transformers.Dinov2Model(config), images_a_batch()
    peer = partial(theirs, model, lambda net, x: net(x.permute(0, 3, 1, 2) / 255).pooler_output)
    rows = np.arange(_BATCHES * batch)

    def run(embed: Embed, side: int) -> Callable[[], Any]:
        images = photographs(len(rows), ImageFormat(side, side), np.random.default_rng(0))
        return partial(in_batches, embed, images, rows, batch)

    usual = versions("dinov2_small", (_SIDE, _SIDE, 3), peer)
    small = run(ours("dinov2_small", (_SMALL_SIDE, _SMALL_SIDE, 3)), _SMALL_SIDE)
    return {name: run(x, _SIDE) for name, x in usual.items()} | {f"Ours, side {_SMALL_SIDE}": small}


def text_runs() -> dict[str, Callable[[], Any]]:
    config = transformers.BertConfig(
        hidden_size=384, num_attention_heads=12, intermediate_size=1536
    )
    peer = partial(theirs, transformers.BertModel(config), lambda net, x: net(x)[0].mean(1))
    batch = texts_a_batch(_TOKENS)
    ids = np.random.default_rng(0).integers(config.vocab_size, size=(_BATCHES * batch, _TOKENS))
    return {
        name: partial(in_batches, embed, ids.astype(np.int32), np.arange(len(ids)), batch)
        for name, embed in versions("e5_small", (_TOKENS,), peer).items()
    }


def report(title: str, runs: Mapping[str, Callable[[], Any]], rounds: int) -> None:
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(1 + rounds):  # The first round compiles.
        for name, run in runs.items():
            began = time.perf_counter()
            count = len(run())
            times[name].append((time.perf_counter() - began) / count)
    seconds = {name: float(np.median(values[1:])) for name, values in times.items()}
    print(title)
    for name, value in seconds.items():
        print(f"  {name:<20} {1000 * value:7.2f} ms each {seconds['PyTorch'] / value:6.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    print(f"JAX {jax.__version__}, PyTorch {torch.__version__}, {jax.devices()[0].device_kind}")
    report(f"DINOv2-small, photographs of {_SIDE} pixels", photograph_runs(), rounds)
    report(f"e5-small, texts of {_TOKENS} tokens", text_runs(), rounds)


if __name__ == "__main__":
    main()
