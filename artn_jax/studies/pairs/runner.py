"""Runs each variant of each pair that is not finished yet, and writes the tables."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from artn_jax import files
from artn_jax.adapt.request import Options
from artn_jax.errors import ArtnError, check_choice
from artn_jax.studies.jobs import Row, run_all
from artn_jax.studies.pairs import numbers
from artn_jax.studies.pairs.peers import PEERS, peer_scores
from artn_jax.studies.pairs.summary import summarize
from artn_jax.studies.pairs.tasks import (
    Pair,
    choose_pairs,
    digest_of,
    last_change,
    load,
    read_pairs,
)
from artn_jax.studies.pairs.variants import VARIANTS, Case, domains_of
from artn_jax.studies.pairs.workdir import claim, readable
from artn_jax.studies.tables import to_csv

logger = logging.getLogger(__name__)

REGRESSION = "regression"  # The kind of the pairs whose label is a number.


@dataclass(frozen=True)
class Choices:
    """Which part of the suite to run. None means all."""

    kinds: Sequence[str] | None = None
    families: Sequence[str] | None = None
    variants: Sequence[str] | None = None
    with_peers: bool = True
    label_share: float | None = None


def run_suite(tasks: Path, workdir: Path, options: Options, choices: Choices) -> list[str]:
    """Summarizes all the current runs in `workdir`. Returns the names of those that failed."""
    pairs = read_pairs(tasks)
    for variant in choices.variants or ():
        check_choice("variant", variant, VARIANTS)
    chosen = choose_pairs(pairs, choices.kinds, choices.families)
    wanted = {key: str(value) for key, value in options.keys.items()}
    wanted["--ask"] = str(choices.label_share or options.ask)
    wanted["the folder of the tasks"] = str(tasks.resolve().parent)
    claim(workdir, wanted)
    load.cache_clear()  # The files may have changed since an earlier suite in this process.
    digest = functools.cache(partial(digest_of, reading=options.reading))

    def data_of(pair: Pair, variant: str) -> list[Path]:
        return [pair.path(name) for name in domains_of(pair, pairs, variant)]

    def finished(pair: Pair, variant: str) -> Row | None:
        """A run's row, unless its data has changed since."""
        path, data = _path(workdir, pair, variant), data_of(pair, variant)
        if not path.exists():
            return None
        row = files.read_json(path)
        if "data" not in row:  # Earlier releases stored no digest.
            return row if max(map(last_change, data)) < path.stat().st_mtime else None
        try:
            return row if row["data"] == files.digest(map(digest, data)) else None
        except ArtnError:  # It could be read when the run was made.
            return None

    def row_of(pair: Pair, variant: str) -> Row:
        path = _path(workdir, pair, variant)
        is_number = options.reading.regression or pair.kind == REGRESSION
        own = replace(options, reading=replace(options.reading, regression=is_number))
        case = Case(pair, pairs, own, partial(row_of, pair), choices.label_share)
        run = (numbers.VARIANTS if is_number else VARIANTS).get(variant)
        if (row := finished(pair, variant)) is None:
            if not (found := run and run(case)):
                return {}
            row = {"kind": pair.kind, "family": pair.family, "task": pair.name, "variant": variant}
            row |= found | {"data": files.digest(map(digest, data_of(pair, variant)))}
            files.write_json(path, row)
        wants_peers = variant == "as_is" and choices.with_peers and not is_number
        if wants_peers and not row.keys() & PEERS.keys():
            row |= peer_scores(case.source, case.target, options)
            files.write_json(path, row)
        return row

    # A pair's variants run together, since they share its files and its compiled steps.
    jobs = {
        f"{pair.name} ({pair.kind}), {variant}": partial(row_of, pair, variant)
        for pair in chosen
        for variant in choices.variants or VARIANTS
    }
    failed = run_all(jobs)[1]

    stored = [(p, v) for v in VARIANTS for p in pairs if _path(workdir, p, v).exists()]
    rows = [row for pair, variant in stored if (row := finished(pair, variant))]
    if outdated := len(stored) - len(rows):
        logger.warning(f"{outdated} earlier run(s) are left out, because their data has changed.")
    if not rows:
        raise ArtnError("No run finished. See the lines above, or choose other --variants.")
    runs = pd.DataFrame(rows).drop(columns=["asked", "data"], errors="ignore").round(3)
    files.write(workdir / "runs.csv", to_csv(runs))
    files.write(workdir / "summary.md", summarize(runs))
    return failed


def _path(workdir: Path, pair: Pair, variant: str) -> Path:
    digest = files.digest([pair.kind, pair.name])[:8]
    return workdir / variant / f"{readable(pair.name)}_{digest}.json"
