"""Runs each variant of each pair that is not finished yet, and writes the tables."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from artn_jax import files
from artn_jax.adapt.request import Options
from artn_jax.errors import ArtnError, check_choice, first_line, some_of
from artn_jax.studies.pairs.peers import PEERS, peer_scores
from artn_jax.studies.pairs.summary import summarize
from artn_jax.studies.pairs.tasks import Pair, read_pairs
from artn_jax.studies.pairs.trial import Row
from artn_jax.studies.pairs.variants import VARIANTS, Case

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """Which part of the suite to run. None means all."""

    kinds: Sequence[str] | None = None
    families: Sequence[str] | None = None
    variants: Sequence[str] | None = None
    with_peers: bool = True
    label_share: float | None = None


def run_suite(
    tasks: Path, workdir: Path, options: Options, choices: Choices
) -> tuple[str, list[str]]:
    """Returns the summary of all the runs in `workdir`, and the names of those that failed."""
    pairs = read_pairs(tasks)
    chosen = _choose(pairs, choices)
    _claim(workdir, tasks, options, choices.label_share)

    def row_of(pair: Pair, variant: str) -> Row:
        path = _path(workdir, pair, variant)
        case = Case(pair, pairs, options, partial(row_of, pair), choices.label_share)
        if path.exists():
            row = files.read_json(path)
        elif found := VARIANTS[variant](case):
            row = {"kind": pair.kind, "family": pair.family, "task": pair.name, "variant": variant}
            row |= found
            files.write_json(path, row)
        else:
            return {}
        if variant == "as_is" and choices.with_peers and not row.keys() & PEERS.keys():
            row |= peer_scores(case.source, case.target, options)
            files.write_json(path, row)
        return row

    failed = []
    # A pair's variants run together, since they share its files and its compiled steps.
    for number, pair in enumerate(chosen, start=1):
        for variant in choices.variants or VARIANTS:
            name = f"{pair.name}, {variant}"
            try:
                if row := row_of(pair, variant):
                    scores = f"{row['source_only']:.1f} to {row['accuracy']:.1f}"
                    logger.info(f"[{number}/{len(chosen)}] {name}: {scores}")
            except Exception as error:  # One run's fault, of any kind, must not cost the others.
                failed.append(name)
                cause = error if isinstance(error, ArtnError) else first_line(error)
                logger.warning(f"{name} failed: {cause}")

    paths = (_path(workdir, pair, variant) for variant in VARIANTS for pair in pairs)
    rows = [files.read_json(path) for path in paths if path.exists()]
    if not rows:
        raise ArtnError("No run finished. See the lines above, or choose other --variants.")
    runs = pd.DataFrame(rows).drop(columns="asked", errors="ignore").round(3)
    text = summarize(runs)
    files.write(workdir / "runs.csv", runs.to_csv(index=False))
    files.write(workdir / "summary.md", text)
    return text, failed


def _choose(pairs: list[Pair], choices: Choices) -> list[Pair]:
    for variant in choices.variants or ():
        check_choice("variant", variant, VARIANTS)
    for kind in choices.kinds or ():
        check_choice("kind", kind, sorted({pair.kind for pair in pairs}))
    for family in choices.families or ():
        check_choice("family", family, sorted({pair.family for pair in pairs}))
    return [
        pair
        for pair in pairs
        if pair.kind in (choices.kinds or [pair.kind])
        and pair.family in (choices.families or [pair.family])
    ]


def _claim(workdir: Path, tasks: Path, options: Options, label_share: float | None) -> None:
    """Keeps runs with different settings, and the user's own files, out of one folder."""
    wanted = {key: str(value) for key, value in options.keys.items()}
    wanted |= {
        "--ask": str(label_share or options.ask),
        "the folder of the tasks": str(tasks.resolve().parent),
    }
    path = workdir / "suite.json"
    if path.exists():
        stored = files.read_json(path)
        if differing := sorted({key for key, _ in stored.items() ^ wanted.items()}):
            raise ArtnError(
                f"The runs in {workdir} differ in {some_of(differing)}. Use a new --workdir."
            )
    elif workdir.exists() and any(workdir.iterdir()):
        raise ArtnError(f"{workdir} holds other files. Use a new or empty --workdir.")
    else:
        files.write_json(path, wanted)


def _path(workdir: Path, pair: Pair, variant: str) -> Path:
    readable = re.sub(r"\W+", "_", pair.name)[-100:]
    return workdir / variant / f"{readable}_{files.digest([pair.kind, pair.name])[:8]}.json"
