"""Opens text files, compressed or not, in the encoding that the user named."""

import bz2
import contextlib
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from artn_jax.data.archives import is_litter
from artn_jax.data.readers.formats.refusals import not_read
from artn_jax.errors import ArtnError, first_line, raise_unless_damage

TEXT_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".arff", ".svmlight", ".libsvm")


def _open_zipped(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and not is_litter(Path(n))]
        if len(names) != 1 or Path(names[0]).suffix.lower() not in (".csv", ".tsv", ".txt"):
            raise ArtnError(f"{path}: a .zip is read only if it holds one CSV. Unpack it.")
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for both `a.CSV` and `a.csv.gz`."""
    return (Path(path.stem) if is_compressed(path) else path).suffix.lower()


@contextlib.contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Line ends are left as they are, which the `csv` module needs."""
    try:
        raw = _OPENERS[path.suffix.lower()](path) if is_compressed(path) else path.open("rb")
        name = "utf-8-sig" if is_utf8(encoding) else encoding
        with io.TextIOWrapper(raw, name, newline="") as file:
            yield file
    except UnicodeError:
        raise not_text(path, encoding) from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise_unless_damage(error)
        if not is_compressed(path):
            raise
        raise ArtnError(f"{path} is damaged ({first_line(error)}). Copy it again.") from None


def read_text(path: Path, encoding: str | None) -> str:
    with open_text(path, encoding) as file:
        return file.read()


def is_utf8(encoding: str | None) -> bool:
    return encoding is None or encoding.lower().replace("_", "-") in ("utf-8", "utf8")


def not_text(path: Path, encoding: str | None) -> ArtnError:
    if encoding:
        return ArtnError(
            f"{path} is not {encoding} text. If the files differ, give one encoding for each, "
            "in order, as in --encoding utf-16,utf-8."
        )
    fix = "name its encoding, such as --encoding cp1252 or --encoding utf-16"
    if format_suffix(path) in TEXT_SUFFIXES:
        return ArtnError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or {fix}.")
    return ArtnError(
        f"{not_read(path, format_suffix(path))} If it is text that is not UTF-8, {fix}."
    )
