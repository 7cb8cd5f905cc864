"""Finds a data set's original files in the user's folder, or downloads them."""

import http.client
import shutil
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from artn_jax import files
from artn_jax.errors import ArtnError, first_line


@dataclass(frozen=True)
class Original:
    """One file of a data set. With no checksum, `address` says where to fetch it by hand."""

    name: str
    address: str
    sha256: str = ""
    unpacked: tuple[
        str, ...
    ] = ()  # Files or folders that do as well, such as an archive's content.


def locate(original: Original, folder: str, data_dir: Path | None) -> Path:
    """The path of a file: in `data_dir/folder`, among earlier downloads, or freshly downloaded."""
    downloads = files.cache_dir() / "downloads" / folder
    wanted = data_dir / folder if data_dir else downloads
    for place in (wanted, downloads):
        for name in (original.name, *original.unpacked):
            if (place / name).exists():
                return place / name
    where = f"put it in {wanted}" + ("" if data_dir else f" or in $ARTN_DATA_DIR/{folder}")
    if not original.sha256:
        raise ArtnError(
            f"{original.name} has no stable address. Get it from {original.address}, and {where}."
        )
    try:
        _download(original, downloads / original.name)
    except (OSError, http.client.HTTPException) as error:
        raise ArtnError(
            f"Could not download {original.address}{original.name} ({first_line(error)}). "
            f"Try again, or get {original.name} another way and {where}."
        ) from error
    return downloads / original.name


def _download(original: Original, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch, path.name)
        with urllib.request.urlopen(original.address + original.name, timeout=30) as response:
            size = response.length
            with (
                partial.open("wb") as file,
                tqdm.wrapattr(file, "write", total=size, desc=path.name) as counted,
            ):
                shutil.copyfileobj(response, counted)
        if size is not None and partial.stat().st_size < size:
            raise OSError(f"it was cut off after {partial.stat().st_size:,} of {size:,} bytes")
        if files.sha256(partial) != original.sha256:
            raise OSError("its checksum is wrong")
        partial.replace(path)
