"""Compares our pretrained backbones with transformers' on real photographs and on texts."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from artn_jax.data.images import ImageFormat, fit
from artn_jax.data.tokens import PREFIX, open_tokenizer, read_tokenizer, token_ids
from artn_jax.inference.class_names import text_vectors
from artn_jax.inference.embedder import Embedder
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.bert import MULTILINGUAL
from artn_jax.models.network import Architecture
from artn_jax.models.pretrained import tokenizer_file, weights_file

_TEXTS = ["The kettle broke within a week.", "Très bon café! 很好喝。", "", "So it goes on, " * 40]
_DEPTHS = {"resnet18": [2, 2, 2, 2], "resnet34": [3, 4, 6, 3], "resnet50": [3, 4, 6, 3]}


def reference_resnet(name: str) -> tuple[Any, dict[str, str]]:
    """A random transformers ResNet, and the timm name of each of its tensors."""
    import transformers

    wide = name == "resnet50"
    config = transformers.ResNetConfig(
        depths=_DEPTHS[name],
        hidden_sizes=[(256 if wide else 64) * 2**group for group in range(4)],
        layer_type="bottleneck" if wide else "basic",
    )
    model = transformers.ResNetModel(config).eval()

    def timm_name(key: str) -> str:
        key = re.sub(r"encoder.stages.(\d).layers", lambda m: f"layer{int(m[1]) + 1}", key)
        key = key.replace("embedder.embedder", "layer.0")
        key = key.replace("shortcut.convolution", "downsample.0")
        key = key.replace("shortcut.normalization", "downsample.1")
        kinds = {"convolution": "conv", "normalization": "bn"}
        return re.sub(r"layer\.(\d)\.([a-z]+)", lambda m: f"{kinds[m[2]]}{int(m[1]) + 1}", key)

    return model, {key: timm_name(key) for key in model.state_dict()}


def largest_difference(name: str, weights: Path | str | None = None, side: int = 224) -> float:
    import torch
    import transformers
    from safetensors.torch import load_file

    architecture = Architecture(name, str(weights or ""), frozen_stages=-1)
    reference: Any
    if name in _DEPTHS:
        reference, names = reference_resnet(name)
        tensors = load_file(str(weights_file(architecture)))
        reference.load_state_dict({key: tensors[theirs] for key, theirs in names.items()})
    else:
        kind = transformers.SiglipVisionModel if name == "siglip" else transformers.Dinov2Model
        reference = kind.from_pretrained(weights or BACKBONES[name].weights)
    form = ImageFormat(side, side * 8 // 7)
    images = np.stack([fit(Image.fromarray(x), form) for x in load_sample_images().images])
    normalized = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    options = {}
    if name == "siglip":
        normalized, options = images / 127.5 - 1, {"interpolate_pos_encoding": True}
    with torch.no_grad():
        pixels = torch.tensor(normalized).float().permute(0, 3, 1, 2)
        theirs = reference(pixels, **options).pooler_output
    ours = Embedder(architecture, "imagenet", images.shape[1:]).compute(images)
    return float(np.abs(ours - theirs.flatten(1).numpy()).max())


def largest_text_difference(weights: str = "intfloat/e5-small-v2") -> float:
    """From the strings on, so that the tokenizer and the padding are compared too."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(weights)
    batch = tokenizer([PREFIX + text for text in _TEXTS], padding=True, return_tensors="pt")
    with torch.no_grad():
        tokens = transformers.AutoModel.from_pretrained(weights)(**batch).last_hidden_state
    present = batch["attention_mask"][:, :, None]
    theirs = (tokens * present).sum(1) / present.sum(1)
    architecture = Architecture("e5_small", weights, frozen_stages=-1)
    ids = token_ids(open_tokenizer(read_tokenizer(tokenizer_file(architecture))), _TEXTS)
    ours = Embedder(architecture, "none", ids.shape[1:]).compute(ids)
    return float(np.abs(ours - theirs.numpy()).max())


def largest_siglip_text_difference() -> float:
    import torch
    import transformers

    weights = BACKBONES["siglip"].weights
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(weights)
    batch = tokenizer(_TEXTS, padding="max_length", truncation=True, return_tensors="pt")
    with torch.no_grad():
        theirs = transformers.SiglipTextModel.from_pretrained(weights)(batch["input_ids"])
    ours = text_vectors(Architecture("siglip"), _TEXTS)
    return float(np.abs(ours - theirs.pooler_output.numpy()).max())


if __name__ == "__main__":
    for backbone in (*_DEPTHS, "dinov2_small", "dinov2_base", "siglip"):
        print(f"{backbone}: features differ by at most {largest_difference(backbone):.1e}")
    for backbone in ("resnet34", "resnet50"):
        original = f"timm/{backbone}.tv_in1k"
        print(
            f"{original}: features differ by at most {largest_difference(backbone, original):.1e}"
        )
    print(f"siglip: text vectors differ by at most {largest_siglip_text_difference():.1e}")
    for encoder in ("intfloat/e5-small-v2", MULTILINGUAL):
        print(f"{encoder}: features differ by at most {largest_text_difference(encoder):.1e}")
