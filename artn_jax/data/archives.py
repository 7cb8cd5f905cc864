"""Reads the files of a folder, tar or zip. Nothing is unpacked, so nothing can land outside."""

import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def is_litter(path: PurePosixPath | Path) -> bool:
    """Whether a relative path is something that an operating system left behind."""
    names = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "icon\r"}
    return any(part.startswith(".") or part.lower() in names for part in path.parts)


def members(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The relative path and content of each regular file, one at a time."""
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            name = PurePosixPath(file.relative_to(path))
            if file.is_file() and not is_litter(name):
                yield name, file.read_bytes()
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for info in zipped.infolist():
                if not info.is_dir() and not is_litter(PurePosixPath(info.filename)):
                    yield PurePosixPath(info.filename), zipped.read(info)
    else:
        with tarfile.open(path, "r|*") as tar:
            for entry in tar:
                content = tar.extractfile(entry) if entry.isfile() else None
                if content and not is_litter(PurePosixPath(entry.name)):
                    yield PurePosixPath(entry.name), content.read()
