"""Rebuilds the tables in docs/results/ from the runs' figures beside them.

Given the --workdir of `artn reproduce`, it first takes in the figures from there.
"""

import argparse
import re
import shutil
from pathlib import Path

import pandas as pd

from artn_jax.studies import papers, tables
from artn_jax.studies.catalog import STUDIES
from artn_jax.studies.pairs import summary

FOLDER = Path(__file__).parent.parent / "docs" / "results"
PAGES = sorted(FOLDER.glob("*.md"))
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
    runs = pd.read_csv(FOLDER / "shifts_runs.csv")
    return summary.TABLES[name](runs[runs.variant.isin(variants)])


def _take_in(path: Path) -> None:
    """The new runs replace all earlier ones of their cells. Other cells keep theirs."""
    runs, kept = pd.read_csv(path), FOLDER / path.name
    if kept.exists():
        earlier, cell = pd.read_csv(kept), ["task", "column"]
        is_replaced = earlier.set_index(cell).index.isin(runs.set_index(cell).index)
        runs = pd.concat([earlier[~is_replaced], runs]).sort_values([*cell, "seed"])
    runs.to_csv(kept, index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", nargs="?", type=Path)
    workdir = parser.parse_args().workdir
    for path in workdir.glob("*_runs.csv") if workdir else ():
        _take_in(path)
    for page in PAGES:
        text = page.read_text()
        for path in workdir.iterdir() if workdir else ():
            if f"({path.name})" in text and path.suffix == ".png":
                shutil.copy(path, FOLDER)
        page.write_text(render(text))
