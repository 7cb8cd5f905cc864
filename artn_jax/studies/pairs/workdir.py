"""A suite's working folder."""

import re
from collections.abc import Mapping
from pathlib import Path

from artn_jax import files
from artn_jax.errors import ArtnError, some_of


def claim(workdir: Path, wanted: Mapping[str, str]) -> None:
    """Keeps runs that differ in `wanted`, and the user's own files, out of one folder."""
    path = workdir / "suite.json"
    if path.exists():
        stored = files.read_json(path)
        if differing := sorted({key for key, _ in stored.items() ^ wanted.items()}):
            raise ArtnError(
                f"The runs in {workdir} differ in {some_of(differing)}. Use a new --workdir."
            )
    elif workdir.is_file() or (workdir.exists() and any(workdir.iterdir())):
        raise ArtnError(f"{workdir} holds other files. Use a new or empty --workdir.")
    else:
        files.write_json(path, dict(wanted))


def readable(name: str) -> str:
    """A name as part of a path. Different names may give the same one."""
    return re.sub(r"\W+", "_", name)[-100:]
