"""Rebuilds the tables in docs/results/ from the runs' figures beside them.

Given the --workdir of `artn reproduce`, it first copies the figures from there.
"""

import argparse
import re
import shutil
from pathlib import Path

import pandas as pd

from artn_jax.studies import tables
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", nargs="?", type=Path)
    workdir = parser.parse_args().workdir
    for page in PAGES:
        text = page.read_text()
        for path in workdir.iterdir() if workdir else ():
            if path.name.endswith("_runs.csv") or f"({path.name})" in text:
                shutil.copy(path, FOLDER)
        page.write_text(render(text))
