"""The base of the tfds builders. They run without TensorFlow."""

import contextlib
import io
import logging
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import filelock
import numpy as np
import tensorflow_datasets as tfds
from scipy.io.matlab import MatReadError
from tensorflow_datasets.proto import tf_example_pb2

from artn_jax import files
from artn_jax.data.benchmarks.download import Original, locate
from artn_jax.errors import ArtnError, first_line, raise_unless_damage

# Every builder here names its own config, and tfds would warn of that on each use.
logging.getLogger("absl").addFilter(lambda record: "custom data config" not in str(record.msg))

_DAMAGE = (
    *(OSError, EOFError, ValueError, KeyError, IndexError, MatReadError),
    *(zlib.error, tarfile.TarError, zipfile.BadZipFile),
)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a parser's complaint into a message that names the file."""
    try:
        yield
    except ArtnError:
        raise
    except _DAMAGE as error:
        raise_unless_damage(error)
        raise ArtnError(
            f"{path} is damaged or not in this data set's format ({first_line(error)}). "
            "Replace it with the original file."
        ) from error


class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A data set whose prepared copy is named after the content of its original files.

    So a subset that is replaced by the full file is prepared afresh.
    """

    VERSION = tfds.core.Version("1.0.0")
    FOLDER: ClassVar[str]
    ORIGINALS: ClassVar[tuple[Original, ...]] = ()
    FULL_COUNTS: ClassVar[dict[str, int]] = {}  # Of the complete original, by split.
    ENCODING: ClassVar[str] = "bytes"  # Of a fixed-size array: "bytes" or "zlib".

    def __init__(self, originals_dir: Path | None = None, **kwargs: Any) -> None:
        self.paths = [locate(original, self.FOLDER, originals_dir) for original in self.ORIGINALS]
        self.digest = files.digest(part for path in self.paths for part in _fingerprint(path))
        config = tfds.core.BuilderConfig(name=f"files_{self.digest}")
        super().__init__(config=config, file_format="array_record", **kwargs)

    @classmethod
    def prepared(cls, originals_dir: Path | None = None) -> "Builder":
        """The builder, ready to read. Of processes that share a disk, one prepares the data."""
        root = Path(cls(originals_dir).data_dir_root)
        root.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(root / f"{cls.name}.lock"):
            builder = cls(originals_dir)
            if not builder.is_prepared():
                logging.getLogger(__name__).info("Preparing %s in %s", cls.FOLDER, root)
                tfds.disable_progress_bar()
                with contextlib.redirect_stdout(io.StringIO()):
                    config = tfds.download.DownloadConfig(try_download_gcs=False)
                    builder.download_and_prepare(download_config=config)
        return builder

    def describe(self, split: str) -> str:
        count = self.info.splits[split].num_examples
        full = self.FULL_COUNTS.get(split, count)
        note = "" if count == full else f" (the original has {full:,})"
        return f"{self.FOLDER} {split}: {count:,} examples{note}"

    def raw_records(self, split: str) -> Sequence[bytes]:
        """Undecoded records, in tfds's shuffled order. `fields` reads them."""
        raw = tfds.decode.DeserializeMethod.RAW_BYTES
        records: Sequence[bytes] = self.as_data_source(split, deserialize_method=raw)
        return records

    def scan(self, split: str) -> Iterator[dict[str, Any]]:
        """The fields of every record, read a block at a time."""
        records: Any = self.raw_records(split)
        block = 2048 if "array" in self.info.features else 64
        for start in range(0, len(records), block):
            yield from map(
                fields, records.__getitems__(range(start, min(start + block, len(records))))
            )

    def arrays(self, split: str) -> tuple[np.ndarray, np.ndarray]:
        """The inputs and labels of a set of fixed-size arrays, in the original file's order."""
        feature, count = self.info.features["array"], self.info.splits[split].num_examples
        inputs = np.empty((count, *feature.shape), feature.np_dtype)
        labels = np.empty(count, np.int32)
        for record in self.scan(split):
            content = record["array"]
            content = zlib.decompress(content) if self.ENCODING == "zlib" else content
            inputs[record["id"]] = np.frombuffer(content, inputs.dtype).reshape(feature.shape)
            labels[record["id"]] = record["label"]
        return inputs, labels

    def _info(self) -> tfds.core.DatasetInfo:
        features = tfds.features.FeaturesDict({"id": np.int64, **self.features()})
        return tfds.core.DatasetInfo(builder=self, description=self.__doc__, features=features)

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {split: self._generate_examples(split) for split in self.FULL_COUNTS}

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for index, example in enumerate(self.examples(split)):
            yield index, {"id": index, **example}

    def features(self) -> dict[str, Any]:
        """The tfds features, besides `id`."""
        raise NotImplementedError

    def examples(self, split: str) -> Iterator[dict[str, Any]]:
        """Reads a split from `self.paths`."""
        raise NotImplementedError


def fields(record: bytes) -> dict[str, Any]:
    """A record's scalar fields. This is some twenty times faster than tfds's general decoder."""
    features = tf_example_pb2.Example.FromString(record).features.feature
    return {name: (f.bytes_list.value or f.int64_list.value)[0] for name, f in features.items()}


def _fingerprint(path: Path) -> Iterator[str]:
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            yield f"{file.relative_to(path)} {files.sha256(file)}"
