"""tfds builders for the digit sets. Files are checked by structure, so subsets load too."""

import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import scipy.io
import tensorflow_datasets as tfds
from PIL import Image

from artn_jax.data.archives import members
from artn_jax.data.benchmarks import font_digits
from artn_jax.data.benchmarks.builder import Builder, reading
from artn_jax.data.benchmarks.download import Original

_MNIST = "https://storage.googleapis.com/cvdf-datasets/mnist/"
_USPS = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/"
_SVHN = "http://ufldl.stanford.edu/housenumbers/"
_SYN_DIGITS = "https://drive.google.com/file/d/0B9Z4d7lAwbnTSVR1dEFSRUFxOUU/view"
_MNIST_M = "https://drive.google.com/file/d/0B_tExHiYS-0veklUZHFYT19KYjg/view"


class DigitBuilder(Builder, skip_registration=True):  # type: ignore[call-arg]
    SHAPE: ClassVar[tuple[int, int, int]]
    DIGIT_SHARE: ClassVar[float] = 0.82  # A typical digit's height, as a share of the image's.

    def features(self) -> dict[str, Any]:
        return {
            "array": tfds.features.Tensor(shape=self.SHAPE, dtype=np.uint8, encoding=self.ENCODING),
            "label": tfds.features.ClassLabel(num_classes=10),
        }

    def examples(self, split: str) -> Iterator[dict[str, Any]]:
        # Training files come first in ORIGINALS; one archive may hold both splits.
        half = len(self.paths) // 2
        paths = self.paths[:half] or self.paths if split == "train" else self.paths[half:]
        with reading(paths[0] if paths else Path(self.FOLDER)):
            images, labels = self.read(split, *paths)
            if images.shape != (len(labels), *self.SHAPE) or images.dtype != np.uint8:
                raise ValueError(f"{len(labels)} labels for images of shape {images.shape}")
            if not len(labels) or not np.isin(labels, range(10)).all():
                raise ValueError("the labels are not digits")
        for image, label in zip(images, labels, strict=True):
            yield {"array": image, "label": int(label)}

    def read(self, split: str, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


class ArtnMnist(DigitBuilder):
    """MNIST, by LeCun, Cortes and Burges."""

    FOLDER, SHAPE, DIGIT_SHARE = "mnist", (28, 28, 1), 20 / 28
    FULL_COUNTS = {"train": 60_000, "test": 10_000}
    ORIGINALS = tuple(
        Original(f"{name}-ubyte.gz", _MNIST, checksum)
        for name, checksum in {
            "train-images-idx3": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "train-labels-idx1": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "t10k-images-idx3": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "t10k-labels-idx1": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        }.items()
    )

    def read(self, split: str, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        return _read_idx(paths[0], 3)[..., None], _read_idx(paths[1], 1)


class ArtnUsps(DigitBuilder):
    """USPS, by Hull (1994), in LIBSVM's files."""

    FOLDER, SHAPE, DIGIT_SHARE = "usps", (16, 16, 1), 1.0
    FULL_COUNTS = {"train": 7_291, "test": 2_007}
    ORIGINALS = tuple(
        Original(name, _USPS, checksum)
        for name, checksum in {
            "usps.bz2": "3771e9dd6ba685185f89867b6e249233dd74652389f263963b3b741e994b034f",
            "usps.t.bz2": "a9c0164e797d60142a50604917f0baa604f326e9a689698763793fa5d12ffc4e",
        }.items()
    )

    def read(self, split: str, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.datasets import load_svmlight_file

        values, labels = load_svmlight_file(str(paths[0]), n_features=256, zero_based=False)
        if abs(values).max() > 1.001:
            raise ValueError("pixels are not between -1 and 1")
        pixels = np.rint((values.toarray() + 1) * 127.5).astype(np.uint8)
        return pixels.reshape(-1, *self.SHAPE), labels - 1


class ArtnSvhn(DigitBuilder):
    """The cropped Street View House Numbers, by Netzer et al. (2011). For non-commercial use."""

    FOLDER, SHAPE = "svhn", (32, 32, 3)
    FULL_COUNTS = {"train": 73_257, "test": 26_032}
    ORIGINALS = tuple(
        Original(name, _SVHN, checksum)
        for name, checksum in {
            "train_32x32.mat": "435e94d69a87fde4fd4d7f3dd208dfc32cb6ae8af2240d066de1df7508d083b8",
            "test_32x32.mat": "cdce80dfb2a2c4c6160906d0bd7c68ec5a99d7ca4831afa54f09182025b6a75b",
        }.items()
    )

    def read(self, split: str, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        return _read_mat(str(paths[0]))


class ArtnSynDigits(DigitBuilder):
    """SynDigits, also called SYN NUMS, by Ganin and Lempitsky (2015)."""

    FOLDER, SHAPE = "syn_digits", (32, 32, 3)
    FULL_COUNTS = {"train": 479_400, "test": 9_553}
    ORIGINALS = tuple(
        Original("SynthDigits.zip", _SYN_DIGITS, unpacked=(f"synth_{split}_32x32.mat",))
        for split in FULL_COUNTS
    )

    def read(self, split: str, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        if paths[0].suffix == ".mat":
            return _read_mat(str(paths[0]))
        wanted = f"synth_{split}_32x32.mat"
        for name, content in members(paths[0]):
            if name.name == wanted:
                return _read_mat(io.BytesIO(content))
        raise ValueError(f"it holds no {wanted}")


class ArtnMnistM(DigitBuilder):
    """MNIST-M, by Ganin and Lempitsky (2015), with backgrounds from BSDS500."""

    FOLDER, SHAPE, DIGIT_SHARE = "mnist_m", (32, 32, 3), 20 / 32
    FULL_COUNTS = {"train": 59_001, "test": 9_001}
    ORIGINALS = (Original("mnist_m.tar.gz", _MNIST_M, unpacked=("mnist_m",)),)

    def read(self, split: str, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        folder, listing = f"mnist_m_{split}", f"mnist_m_{split}_labels.txt"
        found = {
            name.name: content
            for name, content in members(paths[0])
            if name.parent.name == folder or name.name == listing
        }
        rows = [line.split() for line in found[listing].decode().splitlines() if line.strip()]
        images = [Image.open(io.BytesIO(found[name])).convert("RGB") for name, _ in rows]
        return np.stack([np.asarray(i) for i in images]), np.array([int(y) for _, y in rows])


class ArtnFontDigits(DigitBuilder):
    """Digits that this library renders from fonts. It is not the papers' SynDigits."""

    FOLDER, SHAPE = "font_digits", (32, 32, 3)
    FULL_COUNTS = {"train": 30_000, "test": 2_000}

    def read(self, split: str, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        return font_digits.render(self.FULL_COUNTS[split], seed=int(split == "test"))


DIGIT_SETS: dict[str, type[DigitBuilder]] = {
    builder.FOLDER: builder
    for builder in (ArtnMnist, ArtnUsps, ArtnSvhn, ArtnMnistM, ArtnSynDigits, ArtnFontDigits)
}


def _read_idx(path: Path, axes: int) -> np.ndarray:
    with reading(path):
        content = gzip.decompress(path.read_bytes())
        if content[:4] != bytes([0, 0, 8, axes]):
            raise ValueError("it has no IDX header")
        shape = np.frombuffer(content, ">u4", axes, offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * axes).reshape(shape)


def _read_mat(file: str | io.BytesIO) -> tuple[np.ndarray, np.ndarray]:
    content = scipy.io.loadmat(file, variable_names=("X", "y"))
    labels = content["y"].ravel()
    return content["X"].transpose(3, 0, 1, 2), np.where(labels == 10, 0, labels)
