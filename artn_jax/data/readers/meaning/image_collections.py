"""From the paths of images to collections of those that can be read."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from artn_jax.data.readers.formats import image_files
from artn_jax.data.readers.formats.folders import displayable
from artn_jax.data.readers.formats.names import Labels
from artn_jax.data.readers.formats.tables import Table
from artn_jax.data.readers.meaning import lists
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError

_FEW_MISSING = 3  # More missing images than this share one line of the message.


def listed_images(path: Path, names: list[str], labels: Labels, reading: Reading) -> Collection:
    paths = lists.locate(path, names, reading)
    if not paths:
        raise lists.not_found(path, names)
    note = f"{path} lists images, such as {displayable(paths[0])}."
    return Collection(path, "images", paths, labels, reading, notes=(note,))


def stored_images(table: Table, name: str, reading: Reading) -> Collection:
    """The pictures in a column. They are named by their rows."""
    contents = table.pictures[name].to_pylist()
    images = [
        image_files.StoredImage(Path(f"{table.path}, row {row}"), content or b"")
        for row, content in enumerate(contents)
    ]
    return Collection(
        table.path,
        "images",
        images,
        [None] * len(images),
        reading,
        listing=replace(table, pictures={}),
        path_column=name,
        rows=np.arange(len(images)),
        row_count=len(images),
        notes=(
            f"{table.path} holds images in the column '{name}'. Its other columns are no features.",
        ),
    )


def checked_images(collections: list[Collection], skip: bool) -> list[Collection]:
    """Replaces each path by an `ImageFile`. `skip` leaves out those that cannot be read."""
    inspected = [
        image_files.inspect(collection.content) if collection.kind == "images" else []
        for collection in collections
    ]
    pairs = list(zip(collections, inspected, strict=True))
    for collection, found in pairs:
        has_failed = bool(found) and all(isinstance(image, str) for image in found)
        if has_failed and (collection.content != [collection.path] or len(pairs) == 1):
            raise ArtnError(
                f"{collection.path} holds no readable image ({displayable(_paths(collection)[0])}: "
                f"{found[0]}). Convert the images to PNG or JPEG."
            )
    count = sum(isinstance(image, str) for found in inspected for image in found)
    if count and not skip:
        problems = "".join(_problems(collection, found) for collection, found in pairs)
        raise ArtnError(
            f"{count:,} image(s) cannot be read. Fix them, or add --skip-unreadable:{problems}"
        )
    return [_readable(collection, found) if found else collection for collection, found in pairs]


def _paths(collection: Collection) -> list[Path]:
    return [x if isinstance(x, Path) else x.path for x in collection.content]


def _problems(collection: Collection, found: list[image_files.ImageFile | str]) -> str:
    paths = _paths(collection) if found else []
    bad = [(path, why) for path, why in zip(paths, found, strict=True) if isinstance(why, str)]
    missing = [path for path, _ in bad if not path.exists() and collection.rows is None]
    if len(missing) <= _FEW_MISSING:
        return "".join(f"\n  {displayable(path)}: {why}" for path, why in bad)
    lines = [f"\n  {displayable(path)}: {why}" for path, why in bad if path.exists()]
    fix = "" if collection.folders else " If they are elsewhere, add --image-root."
    return (
        f"\n  {len(missing):,} of {collection.path} were not found, such as "
        f"{displayable(missing[0])}.{fix}{''.join(lines)}"
    )


def _readable(collection: Collection, found: list[image_files.ImageFile | str]) -> Collection:
    keep = np.array([not isinstance(image, str) for image in found])
    rows = np.flatnonzero(keep).tolist()
    images = image_files.with_levels([x for x in found if not isinstance(x, str)], {})
    warnings = image_files.image_warnings(collection.path, images) if images else []
    if skipped := len(found) - len(images):
        warnings.append(f"Skipping {skipped:,} unreadable image(s):{_problems(collection, found)}")
    return replace(
        collection,
        content=images,
        labels=[collection.labels[row] for row in rows],
        folders=collection.folders and [collection.folders[row] for row in rows],
        rows=None if collection.rows is None else collection.rows[keep],
        listing=collection.listing and collection.listing.select(keep),
        notes=(*collection.notes, *image_files.image_notes(collection.path, images)),
        warnings=(*collection.warnings, *warnings),
    )
