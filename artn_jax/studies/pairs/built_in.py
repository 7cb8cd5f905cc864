"""The pairs of `artn reproduce suite`, which are made from the benchmarks and need no list."""

import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from artn_jax import files
from artn_jax.adapt.request import Options
from artn_jax.data.benchmarks import tasks
from artn_jax.data.benchmarks.tasks import DataSettings
from artn_jax.data.images import ImageStream
from artn_jax.data.task import Examples
from artn_jax.errors import ArtnError, check_choice
from artn_jax.runs import run_folder
from artn_jax.runs.settings import Keys, checked_keys, to_flat
from artn_jax.studies.grid import Selection
from artn_jax.studies.jobs import Jobs, Row
from artn_jax.studies.pairs.tasks import Pair
from artn_jax.studies.pairs.variants import VARIANTS, Case

# The variant that makes each shape of target. The names are those that `--methods` takes.
SHAPES = {
    "balanced": "as_is",
    "long_tail": "long_tail",
    "few_classes": "few_classes",
    "one_class": "one_class",
    "no_shift": "unshifted",
}
_MOST_EXAMPLES = 1500  # Of each digit domain.


@dataclass(frozen=True)
class Family:
    """A pair of domains, and how a user would hand them over."""

    load: Callable[[], tuple[Examples, Examples]]
    write: Callable[[Path, Examples], Path]


def _benchmark(**keys: Any) -> tuple[Examples, Examples]:
    task = tasks.load_task(DataSettings(evaluate_on="train", align_digits=False, **keys))
    assert task.target_test is not None
    return task.source, task.target_test


def _digits() -> tuple[Examples, Examples]:
    pair = _benchmark(source="usps", target="mnist", channels=1)
    first = slice(_MOST_EXAMPLES)
    source, target = (Examples(np.asarray(x.inputs)[first], x.labels[first]) for x in pair)
    return source, target


def _sensors() -> tuple[Examples, Examples]:
    """UCI's 8x8 digits as 64 columns. In the target, half of them have another gain and offset."""
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    source, target = np.array_split(rng.permutation(len(y)), 2)
    drifts = rng.random(x.shape[1]) < 0.5
    gain, offset = np.exp(rng.normal(0, 0.7, x.shape[1])), rng.normal(0, 8, x.shape[1])
    drifted = np.where(drifts, x * gain + offset, x)
    return Examples(x[source], y[source]), Examples(drifted[target], y[target])


def _write_images(path: Path, examples: Examples) -> Path:
    for row in range(len(examples)):
        name = path / str(examples.labels[row]) / str(row)
        if isinstance(examples.inputs, ImageStream):
            files.write(name.with_suffix(".jpg"), examples.inputs.encoded(row))
        else:
            content = io.BytesIO()
            Image.fromarray(np.asarray(examples.inputs)[row].squeeze()).save(content, "png")
            files.write(name.with_suffix(".png"), content.getvalue())
    return path


def _write_matrix(path: Path, examples: Examples) -> Path:
    np.savez(path.with_suffix(".npz"), X=np.asarray(examples.inputs), y=examples.labels)
    return path.with_suffix(".npz")


def _write_table(path: Path, examples: Examples) -> Path:
    frame = pd.DataFrame(np.asarray(examples.inputs)).add_prefix("sensor_")
    frame.assign(label=examples.labels).to_csv(path.with_suffix(".csv"), index=False)
    return path.with_suffix(".csv")


FAMILIES = {
    "photographs": Family(
        lambda: _benchmark(benchmark="office31", source="dslr", target="amazon"), _write_images
    ),
    "digits": Family(_digits, _write_images),
    "reviews": Family(
        lambda: _benchmark(
            benchmark="amazon_reviews", source="books", target="kitchen", weighting="counts"
        ),
        _write_matrix,
    ),
    "sensors": Family(_sensors, _write_table),
}


def jobs(selection: Selection, root: Path) -> Jobs:
    """The families are the tasks, and the targets' shapes are the columns."""
    for name in selection.tasks or ():
        check_choice("task", name, FAMILIES)
    for shape in selection.columns or ():
        check_choice("target shape", shape, SHAPES)
    keys = checked_keys(selection.keys)
    return {
        f"{name}/{shape}/seed{seed}": partial(_run, name, shape, seed, keys, root)
        for name in selection.tasks or FAMILIES
        for shape in selection.columns or SHAPES
        for seed in selection.seeds or (0,)
    }


def _run(name: str, shape: str, seed: int, keys: Keys, root: Path) -> Row | None:
    """Writes a family's files as a user would have them, and runs one variant on those."""
    folder, asked = root / name / shape / f"seed{seed}", {key: str(x) for key, x in keys.items()}
    if (folder / "row.json").exists():
        row = files.read_json(folder / "row.json")
        if "keys" not in row:  # Earlier releases left a whole run folder.
            stored = to_flat(run_folder.read_settings(files.resolve(folder)))
            row["keys"] = {key: str(stored[key]) for key in keys}
        if row["keys"] != asked:
            raise ArtnError(f"{folder} holds a run with other config keys. Use another --workdir.")
        return row
    family = FAMILIES[name]
    with tempfile.TemporaryDirectory() as scratch:
        places = Path(scratch, "source"), Path(scratch, "target")
        source, target = map(family.write, places, family.load())
        pair = Pair(name, source.name, target.name, Path(scratch))
        case = Case(pair, [pair], Options(keys | {"seed": seed}), lambda variant: {})
        found = VARIANTS[SHAPES[shape]](case)
    if found:
        files.write_json(folder / "row.json", found | {"keys": asked})
    return found
