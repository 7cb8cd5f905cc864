"""Images: a small new network for tiny ones, and a pretrained backbone for photographs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from artn_jax import files, tuned
from artn_jax.data.images import ImageFormat, ImageStream, Range
from artn_jax.data.modalities.modality import Fitted, Modality, Request, choose_backbone
from artn_jax.data.preprocessor import Preprocessor, batch_shape
from artn_jax.data.readers.formats import arrays
from artn_jax.data.readers.formats.image_files import (
    ImageFile,
    as_pillow_reads,
    band_warnings,
    image_notes,
    levels_of,
    with_levels,
)
from artn_jax.data.readers.meaning.collection import Collection, check_kind
from artn_jax.data.rows import Inputs
from artn_jax.errors import ArtnError
from artn_jax.models.backbones import BACKBONES

TINY_SIDE = 64  # Images up to this size get a small network, trained from scratch.
_SLACK = 0.25  # How far floats may stray outside 0 to 1, as resizing makes them do.


@dataclass(frozen=True, kw_only=True)
class Images(Preprocessor):
    kind = "images"
    format: ImageFormat
    noisy: bool = False  # A benchmark's added noise takes pixels outside their usual range.
    # Black and white for images of more than 8 bits. The default is how format 1 read them.
    levels: dict[str, Range] = field(default_factory=lambda: {"16-bit": (0, 65535)})
    by_bands: bool = True  # False for a model of format 1 or 2, whose images Pillow alone read.

    def inputs(self, collection: Collection) -> Inputs:
        if collection.kind == "images" and not self.by_bands:
            collection = replace(collection, content=as_pillow_reads(collection.content))
        return _stream(_image_files(collection, self.levels), self.format)

    def check(self, x: Any, shape: tuple[int, ...]) -> Inputs:
        inputs = super().check(x, shape)
        if not isinstance(inputs, np.ndarray) or inputs.dtype == np.uint8 or self.noisy:
            return inputs
        least, greatest = inputs.min(), inputs.max()
        if not (least >= -_SLACK and greatest <= 1 + _SLACK):
            raise ArtnError(
                f"The images are {inputs.dtype} from {least:.4g} to {greatest:.4g}. Give floats "
                "from 0 to 1, or uint8 from 0 to 255. The model normalizes them itself."
            )
        return inputs

    def check_description(self, shape: tuple[int, ...]) -> None:
        if shape != (self.format.size, self.format.size, self.format.channels):
            raise ValueError(f"its image format does not give the shape {shape}")

    def describe_input(self, shape: tuple[int, ...]) -> str:
        how = f"resized to {self.format.resize} pixels square"
        if self.format.keep_aspect:
            how = f"cut to the central square (but to no less than half of a side) and {how}"
        if self.format.resize != self.format.size:
            how += ", then cropped or padded about the centre"
        return f"float32 {batch_shape(shape)}: pixels from 0 to 1, {how}"

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return super().from_json(
            {"by_bands": False, **stored, "format": ImageFormat(**stored["format"])}
        )


def fit(request: Request) -> Fitted:
    source, target = _image_files(request.source, {}), _image_files(request.target, {})
    side = int(np.median([image.side for image in source]))
    name = request.keys.get("model.backbone")
    if name != "mlp":
        name = choose_backbone(request, "lenet" if side <= TINY_SIDE else "dinov2_small", "images")
    if not BACKBONES[name].weights:
        how, keys = "a small new", _new_network_keys(request, [*source, *target])
    elif request.keys.get("model.frozen_stages", -1) < 0:
        how, keys = "a frozen pretrained", tuned.PHOTOGRAPHS | tuned.head_keys(request.method)
        keys |= {"data.keep_aspect": BACKBONES[name].keep_aspect}
    else:
        how, keys = "a fine-tuned pretrained", _fine_tuning_keys(request)
    keys = keys | {"model.backbone": name}

    chosen = keys | request.keys
    size, crop = chosen["data.size"], chosen.get("data.crop") or 1
    channels, keep_aspect = chosen.get("data.channels", 3), chosen.get("data.keep_aspect", False)
    form = ImageFormat(size, round(size / crop), channels, keep_aspect)
    levels = levels_of(source) | levels_of(target)
    preprocessor = Images(format=form, levels=levels, **request.common)
    is_frozen = chosen.get("model.frozen_stages", 0) < 0 and name != "mlp"
    notes = [f"Images of about {side} pixels: {how} network, {name}, at {size} pixels."]
    warnings = []
    for domain, images in ((request.source, source), (request.target, target)):
        if domain.kind == "arrays":
            notes += image_notes(domain.path, images)
            warnings += band_warnings(domain.path, images)
    return Fitted(
        preprocessor,
        _stored_compactly(_stream(source, form)),
        _stored_compactly(_stream(target, form)),
        keys=keys,
        notes=tuple(notes),
        warnings=tuple(warnings),
        vectors="embeddings" if is_frozen else None,
    )


def _image_files(collection: Collection, levels: dict[str, Range]) -> list[ImageFile]:
    if collection.kind == "arrays":
        return arrays.as_images(collection.path, collection.content, levels)
    check_kind(collection, Images.kind)
    return with_levels(collection.content, levels)


def _stream(images: list[ImageFile], form: ImageFormat) -> ImageStream:
    # Pixels depend on the levels too. Released runs hold the other digests as they are.
    digests = [files.digest([x.digest, str(x.levels)]) if x.by_bands else x.digest for x in images]
    return ImageStream(lambda row: images[row].read(), len(images), form, digests)


def _new_network_keys(request: Request, images: list[ImageFile]) -> tuned.Keys:
    coloured = any(image.coloured for image in images)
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


def _accepts(source: Collection) -> bool:
    if source.kind != "arrays":
        return source.kind == Images.kind
    if source.reading.kind is None:
        return arrays.are_images(source.content)
    return source.reading.kind == Images.kind


def _digests(collection: Collection) -> list[str]:
    return [image.digest for image in _image_files(collection, {})]


MODALITY = Modality("images", _accepts, fit, (Images,), _digests)
