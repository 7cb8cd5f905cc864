"""The do-no-harm suite: `adapt`'s defaults on real data whose target has other class shares."""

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
from artn_jax.adapt import pipeline
from artn_jax.adapt.folder.rounds import Round
from artn_jax.adapt.folder.run import workdir_for
from artn_jax.adapt.plan import make_plan
from artn_jax.adapt.request import Options
from artn_jax.analysis.scores import SCORE_NAMES
from artn_jax.data.benchmarks import tasks
from artn_jax.data.benchmarks.tasks import DataSettings
from artn_jax.data.images import ImageStream
from artn_jax.data.readers.meaning import opening
from artn_jax.data.task import Examples
from artn_jax.errors import check_choice
from artn_jax.runs import run_folder
from artn_jax.studies.grid import Selection

SHAPES = ("balanced", "long_tail", "few_classes", "one_class", "no_shift")
_MOST_EXAMPLES = 1500  # Of each digit domain.


@dataclass(frozen=True)
class Family:
    """A pair of domains, and how a user would hand them over."""

    load: Callable[[], tuple[Examples, Examples]]
    write: Callable[[Path, Examples, np.ndarray], Path]
    shapes: tuple[str, ...] = SHAPES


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


def _write_images(path: Path, examples: Examples, rows: np.ndarray) -> Path:
    for row in rows.tolist():
        name = path / str(examples.labels[row]) / str(row)
        if isinstance(examples.inputs, ImageStream):
            files.write(name.with_suffix(".jpg"), examples.inputs.encoded(row))
        else:
            content = io.BytesIO()
            Image.fromarray(np.asarray(examples.inputs)[row].squeeze()).save(content, "png")
            files.write(name.with_suffix(".png"), content.getvalue())
    return path


def _write_matrix(path: Path, examples: Examples, rows: np.ndarray) -> Path:
    np.savez(path.with_suffix(".npz"), X=np.asarray(examples.inputs)[rows], y=examples.labels[rows])
    return path.with_suffix(".npz")


def _write_table(path: Path, examples: Examples, rows: np.ndarray) -> Path:
    frame = pd.DataFrame(np.asarray(examples.inputs)[rows]).add_prefix("sensor_")
    frame.assign(label=examples.labels[rows]).to_csv(path.with_suffix(".csv"), index=False)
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
        tuple(shape for shape in SHAPES if shape != "few_classes"),  # It has only two.
    ),
    "sensors": Family(_sensors, _write_table),
}


def jobs(selection: Selection) -> dict[str, Callable[[Path], dict[str, Any]]]:
    """The families are the suite's tasks, and the targets' shapes are its columns."""
    for name in selection.tasks or ():
        check_choice("task", name, FAMILIES)
    for shape in selection.columns or ():
        check_choice("target shape", shape, SHAPES)
    return {
        f"{name}/{shape}/seed{seed}": partial(run_case, name, shape, seed, dict(selection.keys))
        for name in selection.tasks or FAMILIES
        for shape in FAMILIES[name].shapes
        if shape in (selection.columns or SHAPES)
        for seed in selection.seeds or (0,)
    }


def choose_rows(labels: np.ndarray, shape: str, seed: int) -> np.ndarray:
    """The target rows that a case keeps. The seed also chooses which classes are common."""
    rng = np.random.default_rng(seed)
    classes = int(labels.max()) + 1
    rank = rng.permutation(classes)[labels]
    chance = {
        "balanced": 1.0,
        "long_tail": (0.05 if classes > 2 else 0.25) ** (rank / (classes - 1)),
        "few_classes": rank < max(round(classes / 5), 3),
        "one_class": rank == 0,
    }[shape]
    return np.flatnonzero(rng.random(len(labels)) < chance)


def run_case(family: str, shape: str, seed: int, keys: dict[str, Any], folder: Path) -> dict:
    """Writes a case's files, adapts as a user would, and only then looks at the target labels."""
    source, target = FAMILIES[family].load()
    source_rows = np.arange(len(source))
    if shape == "no_shift":
        shuffled = np.random.default_rng(seed).permutation(len(source))
        target, (rows, source_rows) = source, np.split(shuffled, [len(source) * 2 // 5])
    else:
        rows = choose_rows(target.labels, shape, seed)
    with tempfile.TemporaryDirectory() as scratch:
        write = FAMILIES[family].write
        paths = (
            write(Path(scratch, "s"), source, source_rows),
            write(Path(scratch, "t"), target, rows),
        )
        domains = opening.read(paths)
        plan, scored = make_plan(domains[:1], domains[1], Options(keys | {"seed": seed}))
        with run_folder.claimed(files.resolve(folder), plan.settings):
            if (folder / "row.json").exists():
                return files.read_json(folder / "row.json")
            outcome = pipeline.adapt(
                plan, workdir=workdir_for(plan, files.resolve(folder), Round())
            )
    row: dict[str, Any] = {"examples": len(rows), "steps": plan.settings.steps}
    for name, model in (("source_only", outcome.source_only), ("adapted", outcome.adapted)):
        row[name] = 100 * float(
            np.mean(model.trained.seen.predicted == scored.truth(plan.hints())[0])
        )
        facts = vars(model.trained.seen.facts)
        row |= {f"{name}_{key}": facts[key] for key in (*SCORE_NAMES, "a_distance")}
    kept = outcome.choice.kept
    warnings = " ".join(text.partition(":")[0] + "." for text in outcome.warnings)
    return row | {"kept": kept, "accuracy": row[kept], "warnings": warnings}
