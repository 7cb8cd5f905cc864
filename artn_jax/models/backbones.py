"""The table of backbones. A backbone is a list of stages, and every method works on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import flax.linen as nn

from artn_jax.models import dinov2, resnet, small


@dataclass(frozen=True)
class Backbone:
    stages: Callable[[], list[nn.Module]]  # Named modules, each called as `stage(x, mode)`.
    smallest_image: int = 0  # In pixels; 0 for a backbone that takes anything.
    # For a pretrained backbone, which also fixes how images are prepared:
    weights: str = ""  # The default, as a Hugging Face name.
    tensor_name: Callable[[tuple[str, ...]], str] = ".".join  # A variable's name in that file.
    crop: float = 1.0  # The share of the resized image's side that it sees.


def _resnet(depth: int) -> Backbone:
    weights = f"timm/resnet{depth}.a1_in1k"
    return Backbone(partial(resnet.stages, depth), 32, weights, resnet.tensor_name, 0.95)


def _dinov2(size: str, width: int) -> Backbone:
    weights = f"facebook/dinov2-{size}"
    return Backbone(partial(dinov2.stages, width), dinov2.PATCH, weights, dinov2.tensor_name, 0.875)


BACKBONES: dict[str, Backbone] = {
    "mlp": Backbone(list),  # Only the dense stages that follow every backbone.
    "lenet": Backbone(small.lenet, 16),
    "conv3": Backbone(small.conv3, 24),
    "resnet18": _resnet(18),
    "resnet34": _resnet(34),
    "resnet50": _resnet(50),
    "dinov2_small": _dinov2("small", 384),
    "dinov2_base": _dinov2("base", 768),
}
