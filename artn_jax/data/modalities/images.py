"""Images: a small new network for tiny ones, and a pretrained backbone for photographs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from artn_jax import tuned
from artn_jax.data.images import ImageFormat, ImageStream
from artn_jax.data.modalities.modality import Fitted, Modality, Request
from artn_jax.data.preprocessor import Preprocessor, batch_shape
from artn_jax.data.readers.own import Collection, check_kind
from artn_jax.data.rows import Inputs
from artn_jax.models.backbones import BACKBONES

TINY_SIDE = 64  # Images up to this size get a small network, trained from scratch.


@dataclass(frozen=True, kw_only=True)
class Images(Preprocessor):
    kind = "images"
    format: ImageFormat

    def inputs(self, collection: Collection) -> Inputs:
        check_kind(collection, self.kind)
        images = collection.content
        digests = [image.digest for image in images]
        return ImageStream(
            lambda row: images[row].path.read_bytes(), len(images), self.format, digests
        )

    def describe_input(self, shape: tuple[int, ...]) -> str:
        how = f"resized to {self.format.resize} pixels square"
        if self.format.resize != self.format.size:
            how += ", then cropped or padded about the centre"
        return f"float32 {batch_shape(shape)}: pixels from 0 to 1, {how}"

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(format=ImageFormat(**stored["format"]), label=stored.get("label"))


def fit(request: Request) -> Fitted:
    check_kind(request.target, Images.kind)
    side = int(np.median([image.side for image in request.source.content]))
    name = request.keys.get("model.backbone", "lenet" if side <= TINY_SIDE else "dinov2_small")
    if not BACKBONES[name].weights:
        how, keys = "a small new", _new_network_keys(request)
    elif request.keys.get("model.frozen_stages", -1) < 0:
        how, keys = "a frozen pretrained", tuned.PHOTOGRAPHS | tuned.head_keys(request.method)
    else:
        how, keys = "a fine-tuned pretrained", _fine_tuning_keys(request)
    keys = keys | {"model.backbone": name}

    chosen = keys | request.keys
    size, crop = chosen["data.size"], chosen.get("data.crop") or 1
    form = ImageFormat(size, round(size / crop), chosen.get("data.channels", 3))
    preprocessor = Images(format=form, label=request.label_name)
    is_frozen = chosen.get("model.frozen_stages", 0) < 0 and name != "mlp"
    return Fitted(
        preprocessor,
        _stored_compactly(preprocessor.inputs(request.source)),
        _stored_compactly(preprocessor.inputs(request.target)),
        keys=keys,
        notes=(f"Images of about {side} pixels: {how} network, {name}, at {size} pixels.",),
        vectors="embeddings" if is_frozen else None,
    )


def _new_network_keys(request: Request) -> tuned.Keys:
    coloured = any(image.coloured for image in (*request.source.content, *request.target.content))
    steps = int(np.clip(len(request.trained), 600, 3000))
    return tuned.TINY_IMAGES | {
        "steps": steps,
        "data.size": 28,
        "data.channels": 3 if coloured else 1,
    }


def _fine_tuning_keys(request: Request) -> tuned.Keys:
    keys = tuned.FINE_TUNING_PLUS if request.method == "joint_plus" else tuned.FINE_TUNING
    # Thirty passes over the source, as in ARTN's paper.
    steps = int(np.clip(30 * len(request.trained) // keys["batch_size"], 300, 5000))
    return keys | {"steps": steps}


def _stored_compactly(inputs: Inputs) -> Inputs:
    """Small images take less room than a backbone's features would, so they are decoded once."""
    if isinstance(inputs, ImageStream) and inputs.form.size <= TINY_SIDE:
        return inputs.read_all()
    return inputs


MODALITY = Modality("images", lambda source: source.kind == Images.kind, fit, (Images,))
