"""Runs a study: skips what is finished, outlives a failed run, and writes the tables."""

import functools
import platform
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from artn_jax import files
from artn_jax.analysis.maps import embed_in_plane
from artn_jax.analysis.observe import observe, probabilities_of, runner_of
from artn_jax.data.rows import sample_rows, select
from artn_jax.errors import ArtnError, check_choice
from artn_jax.models.network import is_embedded
from artn_jax.runs import run, run_folder
from artn_jax.runs.settings import Settings
from artn_jax.studies import figures, papers, tables
from artn_jax.studies.catalog import STUDIES
from artn_jax.studies.grid import Cell, Selection, Study, cells
from artn_jax.studies.jobs import Jobs, Row, check_none_failed, run_all
from artn_jax.studies.pairs import built_in
from artn_jax.studies.pairs.summary import summarize_built_in


def reproduce(
    name: str, workdir: Path, selection: Selection, reduced: bool = False, collect: bool = False
) -> None:
    """Runs go in `workdir/NAME/TASK/COLUMN/seedN`, and the tables beside that folder."""
    check_choice("study", name, [*STUDIES, "suite", "papers"])
    if name == "papers":
        if not workdir.is_dir():
            raise ArtnError(f"There is no folder {workdir}. Give the --workdir of earlier studies.")
        print(papers.render(workdir))
        return
    study = STUDIES[name][reduced] if name in STUDIES else None
    root = workdir / (f"{name}_reduced" if reduced and study else name)
    if study:
        jobs: Jobs = {
            cell.place: functools.partial(_train, study, cell, root / cell.place)
            for cell in cells(study, selection)
        }
    else:
        jobs = built_in.jobs(selection, root)
    if not jobs:
        raise ArtnError(
            "Those methods run on none of those tasks by default. Name both to force it."
        )
    failed = [] if collect else run_all(jobs)[1]
    runs = read_runs(root)
    if len(runs):
        if study:
            table, text = tables.summarize(study, runs)
            files.write(root.with_suffix(".png"), figures.draw(study, table, root))
        else:
            table, text = summarize_built_in(runs)
        files.write(f"{root}_runs.csv", runs.to_csv(index=False))
        files.write(root.with_suffix(".csv"), table.round(3).to_csv(index=False))
        files.write(root.with_suffix(".md"), text)
        print(f"{text}\nWrote {root}.md, {root}.csv and {root}_runs.csv")
    check_none_failed(failed)
    if not len(runs):
        raise ArtnError(f"{root} holds no finished run. Leave out --collect to train.")


def read_runs(root: Path) -> pd.DataFrame:
    """A row for each finished run below a study's folder."""
    paths = sorted(root.glob("*/*/seed*/row.json"))
    rows = [_place(path.parent) | files.read_json(path) for path in paths]
    return pd.DataFrame(rows).drop(columns=["asked", "keys"], errors="ignore").round(4)


def _place(folder: Path) -> dict[str, Any]:
    task, column, seed = folder.parts[-3:]
    return {"task": task, "column": column, "seed": int(seed.removeprefix("seed"))}


@functools.lru_cache(maxsize=2)
def _prepare(settings: Settings) -> run.Prepared:
    return run.prepare(settings)


def _train(study: Study, cell: Cell, path: Path) -> Row:
    settings, folder = cell.settings, files.resolve(path)
    with run_folder.claimed(folder, settings) as settings:
        if (folder / "row.json").exists():
            return files.read_json(folder / "row.json")
        # Only these keys shape the data, so runs that share them read it once.
        model = replace(settings.model, hidden=(), classifier=(), discriminator=())
        prepared = _prepare(Settings(data=settings.data, model=model, augment=settings.augment))
        done = run.fit(settings, prepared, folder, quiet=not sys.stderr.isatty())
        if not is_embedded(settings.model):  # A copy of the backbone for each head would be waste.
            done.model.save(folder / "model")
        files.write_json(folder / "results.json", dict(done.results))
        assert done.results["target_accuracy"] is not None  # Every benchmark has a test set.
        row = {
            "accuracy": 100 * done.results["target_accuracy"],
            "scored_on": settings.data.evaluate_on,
            "steps": settings.steps,
            "batch_size": settings.batch_size,
            "backbone": settings.model.backbone,
            "source_examples": done.results["source_train_examples"],
            "target_examples": done.results["target_train_examples"],
            "scored_examples": done.results["target_test_examples"],
            "seconds": round(done.results["seconds"], 1),
            "devices": done.results["devices"],
            "processor": _processor(),
        }
        row |= _measures(study, done, folder)
        files.write_json(folder / "row.json", row)
        return row


def _processor() -> str:
    """Linux names it only in this file."""
    path = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", path.read_text()) if path.exists() else None
    return found[1] if found else platform.processor()


def _measures(study: Study, done: run.Run, folder: Any) -> dict[str, Any]:
    logs = pd.DataFrame(run_folder.read_metrics(folder))
    found: dict[str, Any] = {}
    if "gradient_max" in study.measures:
        found |= logs.gradient_norm.agg(["max", "min", "std"]).add_prefix("gradient_").to_dict()
    if "a_distance" in study.measures:
        seen = observe(done)
        best = np.sort(seen.probabilities)[:, -2:]
        found["a_distance"] = seen.facts.a_distance
        found["margin"] = float(np.mean(best[:, 1] - best[:, 0]))
        found["curve_mean"] = 100 * float(logs.target_accuracy.mean())
        sample = select(done.task.source.inputs, sample_rows(len(done.task.source), 1000))
        source = probabilities_of(runner_of(done, "source"), sample)
        target = seen.probabilities[seen.sample.target_rows]
        source, target = (x[:: -(-len(x) // 400)] for x in (source, target))
        points = embed_in_plane(source, target).tolist()
        files.write_json(folder / "map.json", {"points": points, "source_count": len(source)})
    return found
