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
    """One file of a data set. With no checksum, `address` is a page to fetch it from by hand."""

    name: str
    address: str
    sha256: str = ""
    unpacked: tuple[str, ...] = ()  # What does as well, such as an archive's content.
    inside: str = ""  # The archive at `address` that holds it, if it is not the file itself.


def locate(original: Original, folder: str, data_dir: Path | None) -> Path:
    """The path of a file: in `data_dir/folder`, among earlier downloads, or freshly downloaded."""
    downloads = files.cache_dir() / "downloads" / folder
    wanted = data_dir / folder if data_dir else downloads
    for place in (wanted, downloads):
        for name in (original.name, *original.unpacked):
            if (place / name).exists():
                return place / name
    where = f"in {wanted}" + ("" if data_dir else f" or in $ARTN_DATA_DIR/{folder}")
    if not original.sha256:
        what = "its contents" if original.inside else "it"
        raise ArtnError(
            f"{wanted / original.name} is missing, and cannot be downloaded by a program. Get "
            f"{original.inside or original.name} from {original.address} in a browser, and put "
            f"{what} {where}."
        )
    try:
        _download(original, downloads / original.name)
    except (OSError, http.client.HTTPException) as error:
        raise ArtnError(
            f"Could not download {original.address}{original.name} ({first_line(error)}). "
            f"Try again, or get {original.name} another way and put it {where}."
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
