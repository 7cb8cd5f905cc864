"""Rebuilds the tables in docs/results/ from the runs' figures beside them.

Given the --workdir of `artn reproduce` or `artn suite`, it first takes in the runs that are there.
"""

import argparse
import re
import shutil
from pathlib import Path

import pandas as pd

from artn_jax import files
from artn_jax.errors import some_of
from artn_jax.studies import papers, tables
from artn_jax.studies.catalog import STUDIES
from artn_jax.studies.pairs import summary
from artn_jax.studies.reproduce import read_runs

FOLDER = Path(__file__).parent.parent / "docs" / "results"
PAGES = sorted(FOLDER.glob("*.md"))
_CELL, _RECIPE = ["task", "column"], ["steps", "batch_size", "backbone"]
_KINDS = "sensors table signal text images photographs"  # In the order of the rows.
_BLOCK = re.compile(r"(<!-- ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def render(page: str) -> str:
    """Fills each `<!-- STUDY -->` ... `<!-- end -->` block."""

    def block(match: re.Match[str]) -> str:
        if match[2].startswith("shifts "):
            return f"{match[1]}{_shifts_table(*match[2].split()[1:])}\n{match[3]}"
        if match[2] == "papers":
            return match[1] + papers.render(FOLDER) + match[3]
        name = match[2].removesuffix("_reduced")
        runs = pd.read_csv(FOLDER / f"{match[2]}_runs.csv")
        text = tables.summarize(STUDIES[name][name != match[2]], runs)[1]
        # The page has its own headings, and explains the notation once.
        return match[1] + text.partition("\n\n")[2].replace(tables.NOTATION, "") + match[3]

    return _BLOCK.sub(block, page)


def _shifts_table(name: str, *variants: str) -> str:
    """One of the tables of `artn suite`, for `<!-- shifts TABLE VARIANT ... -->`."""
    runs = pd.read_csv(FOLDER / ("regression_runs.csv" if name == "numbers" else "shifts_runs.csv"))
    runs = runs.sort_values("kind", key=lambda x: x.map(_KINDS.find), kind="stable")
    return summary.TABLES[name](pd.concat([runs[runs.variant == one] for one in variants]))


def take_in(runs: pd.DataFrame, path: Path) -> None:
    """Adds runs to a published file. Each replaces only the earlier run of its cell and seed."""
    runs = runs[runs.scored_on == "test"]  # The others were for tuning.
    if runs.empty:
        return
    if path.exists():
        runs = pd.concat([pd.read_csv(path), runs])
    recipes = runs.groupby(_CELL)[_RECIPE].nunique().max(axis=1)
    if mixed := [" with ".join(cell) for cell in recipes.index[recipes > 1]]:
        raise SystemExit(
            f"{path} has other steps, batches or backbones for {some_of(mixed)}. "
            "Delete either those rows or the new runs."
        )
    runs = runs.drop_duplicates([*_CELL, "seed"], keep="last").sort_values([*_CELL, "seed"])
    files.write(path, runs.to_csv(index=False))


def take_in_suite(runs: pd.DataFrame) -> None:
    """Each run of `artn suite` replaces the earlier one of its task and variant."""
    path = FOLDER / ("regression_runs.csv" if "error" in runs else "shifts_runs.csv")
    runs = runs.drop(columns="cpu_seconds", errors="ignore")  # `monitored` has no time.
    runs = runs.assign(format_version=files.FORMAT_VERSION)
    runs = pd.concat([pd.read_csv(path), runs]) if path.exists() else runs
    files.write(path, runs.drop_duplicates(["task", "variant"], keep="last").to_csv(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", nargs="?", type=Path)
    workdir = parser.parse_args().workdir
    if workdir and (workdir / "runs.csv").exists():
        take_in_suite(pd.read_csv(workdir / "runs.csv"))
    for root in sorted(workdir.iterdir()) if workdir else ():
        if root.name.removesuffix("_reduced") in STUDIES and len(runs := read_runs(root)):
            take_in(runs, FOLDER / f"{root.name}_runs.csv")
    for page in PAGES:
        text = page.read_text()
        for path in workdir.iterdir() if workdir else ():
            if f"({path.name})" in text and path.suffix == ".png":
                shutil.copy(path, FOLDER)
        page.write_text(render(text))
