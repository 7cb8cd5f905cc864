"""The table of backbones. A backbone is a list of stages, and every method works on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import flax.linen as nn

from artn_jax.errors import ArtnError
from artn_jax.models import bert, dinov2, resnet, samples, siglip, small, spectral


@dataclass(frozen=True)
class Backbone:
    stages: Callable[[], list[nn.Module]]  # Named modules, each called as `stage(x, mode)`.
    smallest_image: int = 0  # In pixels; 0 for a backbone that takes no images, or anything.
    # For a pretrained backbone, which also fixes how images are prepared:
    weights: str = ""  # The default, as a Hugging Face name.
    tensor_name: Callable[[tuple[str, ...]], str] = ".".join  # A variable's name in that file.
    crop: float = 1.0  # The share of the resized image's side that it sees.
    takes: str = "images"  # Or "text", "signals" or "anything".
    original: str = ""  # The weights that the papers used, where the default is a later training.
    is_transformer: bool = False
    keep_aspect: bool = False  # Whether, frozen, it does better on a cut image than a squashed one.


def _resnet(depth: int) -> Backbone:
    weights, original = (f"timm/resnet{depth}.{training}_in1k" for training in ("a1", "tv"))
    stages = partial(resnet.stages, depth)
    return Backbone(stages, 32, weights, resnet.tensor_name, 0.95, original=original)


def _dinov2(size: str, width: int) -> Backbone:
    weights = f"facebook/dinov2-{size}"
    stages = partial(dinov2.stages, width)
    return Backbone(
        stages,
        dinov2.PATCH,
        weights,
        dinov2.tensor_name,
        0.875,
        is_transformer=True,
        keep_aspect=True,
    )


BACKBONES: dict[str, Backbone] = {
    "mlp": Backbone(list, takes="anything"),  # Only the dense stages that follow every backbone.
    "lenet": Backbone(small.lenet, 16),
    "conv3": Backbone(small.conv3, 24),
    "conv4": Backbone(small.conv4, 24),
    "resnet18": _resnet(18),
    "resnet34": _resnet(34),
    "resnet50": _resnet(50),
    "dinov2_small": _dinov2("small", 384),
    "dinov2_base": _dinov2("base", 768),
    "siglip": Backbone(
        siglip.stages,
        siglip.PATCH,
        "google/siglip-base-patch16-224",
        siglip.tensor_name,
        is_transformer=True,
    ),
    "e5_small": Backbone(
        bert.stages,
        weights="intfloat/e5-small-v2",
        tensor_name=bert.tensor_name,
        takes="text",
        is_transformer=True,
    ),
    "spectra": Backbone(spectral.stages, takes="signals"),
    "samples": Backbone(samples.stages, takes="signals"),
    "conv1d": Backbone(small.conv1d, takes="signals"),
}

# The commit of each default or recommended model, so that a later upload cannot change a result.
REVISIONS = {
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet34.a1_in1k": "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",
    "timm/resnet34.tv_in1k": "1b7b21cca82ff974d341713f777bf740c2db38c4",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    bert.MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

_AXES = {"images": 3, "signals": 2, "text": 1}  # Of one example.


def check_inputs(name: str, shape: tuple[int, ...], normalization: str) -> None:
    """Refuses a backbone or a normalization that does not suit examples of this shape."""
    backbone = BACKBONES[name]
    if len(shape) == 1 and (backbone.takes == "images" or normalization != "none"):
        raise ArtnError("These inputs are vectors. Use the backbone mlp, and data.normalize=none.")
    if len(shape) != _AXES.get(backbone.takes, len(shape)):
        raise ArtnError(
            f"{name} takes {backbone.takes}, and these inputs have the shape {shape}. "
            "Choose another model.backbone."
        )
    if len(shape) != 3 and normalization != "none":
        raise ArtnError(f"data.normalize={normalization} is for images. Set it to none.")
    if len(shape) == 3 and min(shape[:2]) < backbone.smallest_image:
        raise ArtnError(f"{name} needs a data.size of at least {backbone.smallest_image}.")
    if len(shape) == 3 and shape[-1] != 3 and (backbone.weights or normalization == "imagenet"):
        raise ArtnError("Pretrained backbones and their normalization need data.channels=3.")
