"""Reads files as `artn adapt` does, up to the inputs of a network, without training."""

import json

import numpy as np

from artn_jax.data.modalities import find_modality, restore_preprocessor
from artn_jax.data.modalities.modality import Request
from artn_jax.data.readers.meaning import columns, opening
from artn_jax.data.readers.meaning.domains import label_domains
from artn_jax.data.readers.meaning.model_inputs import read_for_model
from artn_jax.data.readers.options import Reading


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def domains(*paths, **options):
    """One path is both the source and the target."""
    *sources, target = opening.read(paths * 2 if len(paths) == 1 else paths, Reading(**options))
    return label_domains(sources, target)


def fitted(found):
    trained = np.flatnonzero(found.labels >= 0)
    request = Request(
        found.source,
        found.target,
        trained,
        found.labels[trained],
        found.label_name,
        "joint_plus",
        {},
    )
    return find_modality(found.source).fit(request)


def for_model(found, *paths, **options):
    """The inputs that a model of these domains makes of other files, once saved and opened."""
    stored = json.loads(json.dumps(fitted(found).preprocessor.to_json()))
    saved = restore_preprocessor(stored)
    [read] = read_for_model(paths, Reading(**options), saved.kind, saved.schema(), found.classes)
    return read, saved.inputs(read)


def matrix(found, of="source"):
    return columns.to_matrix(getattr(found, of).content, found.source.survey.columns)


def said(found):
    return "\n".join(found.notes + found.warnings)


def table(tmp_path, name="table.csv", **cells):
    """A CSV of some columns. It gets a column of numbers, and labels, unless they are given."""
    count = len(next(iter(cells.values())))
    usual = {"n": [row % 7 + 0.5 for row in range(count)], "label": ("ab" * count)[:count]}
    cells = {key: value for key, value in (usual | cells).items() if value is not None}
    rows = [cells, *zip(*cells.values(), strict=True)]
    quoted = [[f'"{cell}"' if "," in str(cell) else str(cell) for cell in row] for row in rows]
    return write(tmp_path / name, "".join(",".join(row) + "\n" for row in quoted))
