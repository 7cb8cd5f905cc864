"""Whole-or-nothing writes, versioned JSON and content digests."""

import dataclasses
import hashlib
import json
import os
import re
import shutil
import types
import typing
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from etils import epath

from artn_jax.errors import ArtnError

FORMAT_VERSION = 3

PathLike = str | os.PathLike[str]


def is_remote(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def resolve(path: PathLike) -> epath.Path:
    """An absolute path or a bucket address. orbax takes no relative paths."""
    return epath.Path(path if is_remote(path) else Path(path).expanduser().absolute())


def cache_dir() -> Path:
    """Where downloads, embedded features and compiled programs are kept."""
    return Path(os.environ.get("ARTN_CACHE_DIR") or "~/.cache/artn_jax").expanduser()


def write(path: PathLike, content: bytes | str | Iterator[str]) -> None:
    """Writes a file so that no reader, and no crash, sees a part of it.

    A link, a pipe or a device stays what it is, and the content goes through it.
    """
    parts = [content] if isinstance(content, bytes | str) else content
    data = (part.encode() if isinstance(part, str) else part for part in parts)
    if is_remote(path):
        epath.Path(path).write_bytes(b"".join(data))  # An object appears only once it is uploaded.
        return
    target = Path(path)
    if target.is_dir():
        raise ArtnError(f"{target} is a folder. Give the name of a file to write.")
    try:
        if is_stream(target):
            with target.open("ab") as stream:
                stream.writelines(data)
        else:
            _replace(Path(os.path.realpath(target)), data)
    except BrokenPipeError:
        raise
    except OSError as error:  # It would name the partial file, or for a full disk none at all.
        raise OSError(error.errno, error.strerror, str(path)) from None


def is_stream(path: PathLike) -> bool:
    """Whether a path is a pipe, a device, or a name such as /dev/stdout for a file that is open."""
    if re.fullmatch(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+", os.fspath(path)):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _replace(target: Path, data: Iterable[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(data)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: PathLike, content: dict[str, Any]) -> None:
    versioned = {"format_version": FORMAT_VERSION, **content}
    write(path, json.dumps(versioned, indent=2, ensure_ascii=False) + "\n")


def read_json(path: PathLike) -> dict[str, Any]:
    """Reads what `write_json` wrote. Migrations between format versions belong here."""
    data = epath.Path(path).read_bytes()
    try:
        content = json.loads(data)
        version = int(content.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ArtnError(
            f"{path} is damaged or was not written by artn_jax. Restore it, or use another folder."
        ) from error
    if version > FORMAT_VERSION:
        raise ArtnError(
            f"{path} has format version {version}, and this artn_jax reads up to "
            f"{FORMAT_VERSION}. Upgrade artn_jax."
        )
    return dict(content)


def from_json(kind: Any, value: Any) -> Any:
    """Turns JSON's lists and objects back into the tuples and records that `kind` declares."""
    if isinstance(kind, types.UnionType):  # Always `X | None`.
        return None if value is None else from_json(typing.get_args(kind)[0], value)
    if typing.get_origin(kind) is tuple:
        return tuple(from_json(typing.get_args(kind)[0], item) for item in value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = [field for field in dataclasses.fields(kind) if field.name in value]
        return kind(**{field.name: from_json(field.type, value[field.name]) for field in fields})
    return kind(value)


def format_version(path: PathLike) -> int:
    """That of a file which `read_json` accepts."""
    return int(json.loads(epath.Path(path).read_bytes())["format_version"])


def sha256(path: PathLike) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(parts: Iterable[Any]) -> str:
    """A short digest of strings and buffers, in order."""
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(os.fsencode(part) if isinstance(part, str) else part).digest())
    return total.hexdigest()[:20]
