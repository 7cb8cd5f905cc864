"""tfds builders for Office-31 and ImageCLEF-DA. Images are stored as their original bytes."""

import io
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds
from PIL import Image

from artn_jax.data.archives import members
from artn_jax.data.benchmarks.builder import Builder, fields, reading
from artn_jax.data.benchmarks.download import Original
from artn_jax.data.images import ImageFormat, ImageStream
from artn_jax.data.task import Examples
from artn_jax.errors import ArtnError, some_of

_OFFICE31 = "https://faculty.cc.gatech.edu/~judy/domainadapt/"
_IMAGECLEF = "https://drive.google.com/file/d/0B9kJH0-rJ2uRS3JILThaQXJhQlk/view"


class PhotoBuilder(Builder, skip_registration=True):  # type: ignore[call-arg]
    """Each domain is a split."""

    CLASSES: ClassVar[tuple[str, ...]]

    def features(self) -> dict[str, Any]:
        label = tfds.features.ClassLabel(names=self.CLASSES)
        return {"image": tfds.features.Image(), "label": label}

    def examples(self, split: str) -> Iterator[dict[str, Any]]:
        count = 0
        with reading(self.paths[0]):
            for name, content, label in self.read(split):
                with reading(self.paths[0].parent / name):
                    Image.open(io.BytesIO(content)).load()
                count += 1
                yield {"image": io.BytesIO(content), "label": label}
            if not count:
                raise ValueError(f"it has no images for {split}")

    def read(self, split: str) -> Iterator[tuple[PurePosixPath, bytes, int]]:
        """The path, content and class number of each image."""
        raise NotImplementedError

    def stream(self, split: str, form: ImageFormat) -> Examples:
        """A domain in its original order. Only the labels are held in memory."""
        ids, labels = np.array([(r["id"], r["label"]) for r in self.scan(split)], np.int32).T
        order, records = np.argsort(ids), self.raw_records(split)
        digest = [self.digest, split]
        stream = ImageStream(lambda i: fields(records[order[i]])["image"], len(ids), form, digest)
        return Examples(stream, labels[order])


class ArtnOffice31(PhotoBuilder):
    """Office-31, by Saenko et al. (2010)."""

    FOLDER = "office31"
    FULL_COUNTS = {"amazon": 2_817, "dslr": 498, "webcam": 795}
    ORIGINALS = tuple(
        Original(
            "domain_adaptation_images.tar.gz",
            _OFFICE31,
            unpacked=(domain,),
        )
        for domain in FULL_COUNTS
    )
    CLASSES = (
        *("back_pack", "bike", "bike_helmet", "bookcase", "bottle", "calculator", "desk_chair"),
        *("desk_lamp", "desktop_computer", "file_cabinet", "headphones", "keyboard"),
        *("laptop_computer", "letter_tray", "mobile_phone", "monitor", "mouse", "mug"),
        *("paper_notebook", "pen", "phone", "printer", "projector", "punchers", "ring_binder"),
        *("ruler", "scissors", "speaker", "stapler", "tape_dispenser", "trash_can"),
    )

    def read(self, split: str) -> Iterator[tuple[PurePosixPath, bytes, int]]:
        path = self.paths[list(self.FULL_COUNTS).index(split)]
        for name, content in members(path):
            name = split / name if path.is_dir() else name
            if split in name.parts and name.suffix.lower() in (".jpg", ".jpeg", ".png"):
                if name.parent.name not in self.CLASSES:
                    raise ValueError(f"{name} is not in a folder of one of the 31 classes")
                yield name, content, self.CLASSES.index(name.parent.name)


class ArtnImageclef(PhotoBuilder):
    """ImageCLEF-DA, from the ImageCLEF 2014 challenge: Caltech-256, ImageNet and Pascal VOC."""

    FOLDER = "imageclef"
    FULL_COUNTS = {"c": 600, "i": 600, "p": 600}
    ORIGINALS = tuple(
        Original(name, _IMAGECLEF, inside="the archive of the folders list, c, i and p")
        for name in ("list", *FULL_COUNTS)
    )
    CLASSES = tuple(map(str, range(12)))  # The lists give numbers only.

    def read(self, split: str) -> Iterator[tuple[PurePosixPath, bytes, int]]:
        listing = self.paths[0] / f"{split}List.txt"
        with reading(listing):
            lines = listing.read_text(encoding="utf-8-sig").splitlines()
            rows = [line.rsplit(maxsplit=1) for line in lines if line.strip()]
            # Lists in circulation carry their authors' folders, so only the file name is used.
            named = [(PurePosixPath(p).name, self.CLASSES.index(y)) for p, y in rows]
        folder = self.paths[0].parent / split
        if missing := [name for name, _ in named if not (folder / name).is_file()]:
            raise ArtnError(f"{listing} names {some_of(missing, 3)}. Put those images in {folder}.")
        for name, label in named:
            yield PurePosixPath(split, name), (folder / name).read_bytes(), label


PHOTO_SETS: dict[str, type[PhotoBuilder]] = {"office31": ArtnOffice31, "imageclef": ArtnImageclef}
