"""A researcher's own table: each method on each pair of domains, with each seed."""

import functools
import itertools
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from artn_jax import files
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, check_choice
from artn_jax.methods.method import Method
from artn_jax.methods.table import METHODS, library_name
from artn_jax.runs import run, run_folder
from artn_jax.runs.fingerprint import fingerprint
from artn_jax.runs.settings import EXECUTION_KEYS, Keys, Settings, checked_keys, to_flat
from artn_jax.studies.jobs import Row, check_none_failed, run_all
from artn_jax.studies.pairs import comparison_tables, trial
from artn_jax.studies.pairs.tasks import Pair, load, read_pairs, short_names
from artn_jax.studies.pairs.workdir import claim, readable
from artn_jax.studies.tables import to_csv

logger = logging.getLogger(__name__)

SEEDS = (0, 1, 2)
_BASELINE = "source_only"


class Column(NamedTuple):
    """A method with its keys. As in a study, the runs' field `column` holds its name."""

    method: Method | str
    keys: Keys


def suite(
    tasks: files.PathLike,
    workdir: files.PathLike,
    methods: Sequence[Method | str] | Mapping[str, Method | str],
    seeds: Sequence[int] = SEEDS,
    keys: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    label_column: str | None = None,
) -> pd.DataFrame:
    """Compares methods with each other and with source only, as `artn suite --methods` does.

    It writes `runs.csv`, `summary.md` and `summary.tex` in `workdir`. A finished run is reused
    while its data, its settings and its loss are the same.

    Args:
        tasks: A table with the columns `source` and `target`. Its paths start from its folder.
        workdir: For the runs and the tables.
        methods: Names or `Method`s. A dictionary gives each the name that the tables show.
        seeds: Each method is trained once with each.
        keys: Dotted config keys for all runs.
        grid: Values to try, by dotted key. Each method is run with each combination.
        label_column: The column of labels, if the domains are tables and it is not obvious.

    Returns:
        A row for each run: its `task`, `column` (the method's name), `seed`, the values of the
        grid, and its `accuracy` on the target as a percentage.
    """
    pairs = read_pairs(Path(tasks).expanduser(), needs_kinds=False)
    columns, reading = (
        columns_of(methods, keys or {}, grid or {}),
        Reading(label_column=label_column),
    )
    runs, failed = compare(
        pairs, Path(workdir).expanduser(), columns, seeds, reading, tuple(grid or ())
    )
    check_none_failed(failed)
    return runs


def columns_of(
    methods: Sequence[Method | str] | Mapping[str, Method | str],
    keys: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
) -> dict[str, Column]:
    """Source only comes first. It takes every key but those of the objective."""
    for key, values in grid.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise ArtnError(f"The grid needs a list of values for {key}, not {values!r}.")
    for key in {"seed", "method"} & {*keys, *grid}:
        raise ArtnError(f"The key {key} differs from run to run. Remove it, and list the {key}s.")
    columns = {}
    for name, method in _named(methods).items():
        for values in itertools.product(*grid.values()):
            point, common = checked_keys(dict(zip(grid, values, strict=True))), checked_keys(keys)
            if method == _BASELINE:
                point, common = _without_objective(point), _without_objective(common)
            label = " ".join([name, *(f"{key}={value}" for key, value in point.items())])
            Settings().with_keys(common | point)  # A value out of range fails before any run.
            columns[label] = Column(method, common | point)
    return columns


def compare(
    pairs: Sequence[Pair],
    workdir: Path,
    columns: Mapping[str, Column],
    seeds: Sequence[int],
    reading: Reading,
    shown_keys: Sequence[str] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """Writes the tables. Returns the runs that finished, and the names of those that failed."""
    if isinstance(seeds, int) or not len(seeds):
        raise ArtnError("seeds must be a list of one or more numbers, such as [0, 1, 2].")
    seeds = list(dict.fromkeys(Settings().with_keys({"seed": seed}).seed for seed in seeds))
    claim(workdir, {"--methods": "given"})
    load.cache_clear()  # The files may have changed since an earlier suite in this process.

    @functools.lru_cache(maxsize=1)
    def prepared(pair: Pair, name: str) -> tuple[trial.Training, str]:
        source, target = (load(pair.path(x), reading) for x in (pair.source, pair.target))
        training = trial.plan_training(source, target, *columns[name], reading)
        for warning in training.warnings:
            logger.warning(f"{pair.name}, {name}: {warning}")
        return training, _identity(training)

    def row_of(task: str, pair: Pair, name: str, seed: int) -> Row:
        training, identity = prepared(pair, name)
        # Another identity gets another folder, so no result is outdated and none is lost.
        folder = workdir / "runs" / readable(task) / readable(name) / f"seed{seed}_{identity}"
        point = {key: columns[name].keys.get(key) for key in shown_keys}
        return {"task": task, "column": name, "seed": seed} | point | _run(training, seed, folder)

    jobs = {
        f"{task}, {name}, seed {seed}": partial(row_of, task, pair, name, seed)
        for task, pair in short_names(pairs).items()
        for name in columns
        for seed in seeds
    }
    rows, failed = run_all(jobs)
    if not rows:
        check_none_failed(failed)
    runs = pd.DataFrame(rows)
    files.write(workdir / "runs.csv", to_csv(runs.round({"accuracy": 3})))
    files.write(workdir / "summary.md", comparison_tables.as_markdown(runs))
    files.write(workdir / "summary.tex", comparison_tables.as_latex(runs))
    return runs, failed


def _named(methods: Sequence[Method | str] | Mapping[str, Method | str]) -> dict[str, Method | str]:
    if isinstance(methods, str | Method) or not methods:
        raise ArtnError("methods must be a list of one or more, such as ['dann', 'dart'].")
    given = list(methods.values() if isinstance(methods, Mapping) else methods)
    names = [_name_of(method) for method in given]
    names = list(methods) if isinstance(methods, Mapping) else names
    named: dict[str, Method | str] = {_BASELINE: _BASELINE}
    for name, method in zip(names, given, strict=True):
        if named.setdefault(name, method) != method:
            raise ArtnError(f"Two methods are named {name}. Name them in a dictionary.")
    return named


def _name_of(method: Method | str) -> str:
    if isinstance(method, str):
        check_choice("method", method, METHODS)
        return method
    library_name(method)  # It refuses whatever is no method.
    return "+".join([method.name, *(term.name for term in method.added)])


def _without_objective(keys: Keys) -> Keys:
    """Such keys would make source only adapt. Smoothing is of the source's labels, so it stays."""
    return {
        key: value
        for key, value in keys.items()
        if not key.startswith("objective.") or key == "objective.smoothing"
    }


def _identity(training: trial.Training) -> str:
    """A digest of all that decides a run's accuracy, apart from its seed."""
    settings, prepared = training.settings, training.prepared
    keys = {key: value for key, value in to_flat(settings).items() if key not in EXECUTION_KEYS}
    parts = [repr(keys), prepared.digest, training.truth.tobytes()]
    if not training.is_auto:
        recipe = run.recipe_of(settings, prepared, training.method, None)
        parts.append(fingerprint(recipe, prepared.task, settings.batch_size).step)
    return files.digest(parts)[:12]


def _run(training: trial.Training, seed: int, path: Path) -> Row:
    folder, settings = files.resolve(path), training.settings.with_keys({"seed": seed})
    with run_folder.claimed(folder, settings):
        if not (folder / "row.json").exists():
            row: Row = {
                "accuracy": training.accuracy(settings, folder),
                "examples": len(training.truth),
            }
            row |= {"steps": settings.steps, "backbone": settings.model.backbone}
            files.write_json(folder / "row.json", row)
        return files.read_json(folder / "row.json")
