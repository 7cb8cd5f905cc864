"""The ARTN step in PyTorch, on a copy of our weights, as a PyTorch user would write it."""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from flax.traverse_util import flatten_dict

from artn_jax.methods.table import METHODS
from artn_jax.models import resnet, small
from artn_jax.models.backbones import BACKBONES
from artn_jax.training.recipe import Recipe

Tensor = Any
_KEYS = METHODS["artn"].keys


class TorchStep:
    def __init__(
        self,
        recipe: Recipe,
        params: dict[str, Any],
        resident: dict[str, np.ndarray],
        device: str = "cpu",
        tuned: bool = False,
        compiled: bool = False,
    ) -> None:
        self.recipe, self.device, self.step = recipe, device, 0
        self.layout = torch.channels_last if tuned else torch.contiguous_format
        self.resident = {name: torch.tensor(x, device=device) for name, x in resident.items()}
        self.weights, self.running = {}, {}
        for name, value in flatten_dict(params, sep="/").items():
            x = torch.tensor(np.asarray(value), device=device)
            if x.ndim == 4:
                x = x.permute(3, 2, 0, 1).clone(memory_format=self.layout)
            self.weights[name] = (x.T.contiguous() if x.ndim == 2 else x).requires_grad_()
            if name.endswith("/scale"):
                for domain in ("source", "target"):
                    pair = torch.zeros_like(x), torch.ones_like(x)
                    self.running[f"{domain}/{name.removesuffix('/scale')}"] = pair
        self.stages = [*BACKBONES[recipe.architecture.backbone].stages()]
        self.stages += [small.DenseStage(recipe.architecture.hidden[0], name="dense_0")]
        rate = recipe.optimization.learning_rate
        self.optimizer = torch.optim.Adam(self.weights.values(), rate, fused=tuned or None)
        mode = "reduce-overhead" if device == "cuda" else None
        self.loss = torch.compile(self._loss, mode=mode) if compiled else self._loss

    def __call__(self, batch: dict[str, np.ndarray]) -> Tensor:
        source, target = (self._images(name, batch[name]) for name in ("source", "target"))
        labels = torch.from_numpy(batch["labels"]).to(self.device).long()
        ramp = math.tanh(_KEYS.ramp * self.step / self.recipe.steps / 2)
        self.optimizer.zero_grad()
        with torch.autocast(self.device, torch.bfloat16, self.recipe.mode.dtype == "bfloat16"):
            loss = self.loss(source, labels, target, torch.tensor(ramp).to(self.device))
        loss.backward()
        self.optimizer.step()
        self.step += 1
        return loss.detach()

    def _images(self, name: str, batch: np.ndarray) -> Tensor:
        x = torch.from_numpy(batch).to(self.device)
        if name in self.resident:
            x = self.resident[name][x.long()]
        return (x.permute(0, 3, 1, 2) / 255).contiguous(memory_format=self.layout)

    def _loss(self, source: Tensor, labels: Tensor, target: Tensor, ramp: Tensor) -> Tensor:
        plain = moved = source
        for index, stage in enumerate(self.stages):
            plain = self._stage(stage, "extractor", "source", plain)
            scale = self.weights[f"tower/scale_{index}"]
            moved = scale * self._stage(stage, "tower", "source", moved) + plain
            target = self._stage(stage, "extractor", "target", target)

        def discriminate(x: Tensor) -> Tensor:
            reversed_ = (1 + ramp) * x.detach() - ramp * x
            hidden = F.relu(self._dense("discriminator/hidden_0", reversed_))
            return self._dense("discriminator/output", hidden)

        domain = F.softplus(-discriminate(moved)).mean() + F.softplus(discriminate(target)).mean()
        cosine = F.cosine_similarity(plain, moved).mean()
        loss = F.cross_entropy(self._dense("classifier/output", moved), labels)
        return loss + domain - _KEYS.cosine * cosine

    def _dense(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}/kernel"], self.weights.get(f"{name}/bias"))

    def _stage(self, stage: Any, part: str, domain: str, x: Tensor) -> Tensor:
        path = f"{part}/{stage.name}"

        def conv(name: str, y: Tensor, stride: int = 1, padded: bool = True) -> Tensor:
            kernel = self.weights[f"{path}/{name}/kernel"]
            return F.conv2d(y, kernel, None, stride, kernel.shape[-1] // 2 * padded)

        def norm(name: str, y: Tensor) -> Tensor:
            scale, bias = (self.weights[f"{path}/{name}/{leaf}"] for leaf in ("scale", "bias"))
            return F.batch_norm(
                y, *self.running[f"{domain}/{path}/{name}"], scale, bias, True, 0.05
            )

        if isinstance(stage, small.ConvStage):
            x = conv("conv", x, padded=False)
            return F.relu(norm("norm", F.max_pool2d(x, 2) if stage.pool else x))
        if isinstance(stage, small.DenseStage):
            x = x.permute(0, 2, 3, 1).flatten(1) if x.ndim == 4 else x
            return F.relu(norm("norm", self._dense(f"{path}/dense", x)))
        if isinstance(stage, resnet.Stem):
            return F.max_pool2d(F.relu(norm("bn1", conv("conv1", x, 2))), 3, 2, 1)
        y, strides = x, (1, stage.stride, 1) if stage.bottleneck else (stage.stride, 1)
        for number, stride in enumerate(strides, start=1):
            y = norm(f"bn{number}", conv(f"conv{number}", y, stride))
            y = F.relu(y) if number < len(strides) else y
        if x.shape != y.shape:
            x = norm("downsample_1", conv("downsample_0", x, stage.stride))
        return F.relu(x + y).mean((2, 3)) if stage.last else F.relu(x + y)
