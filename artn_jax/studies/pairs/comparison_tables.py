"""The tables of a comparison of methods, as Markdown and as LaTeX."""

import itertools
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from artn_jax.studies.significance import by_seed, holm, margin, paired_difference
from artn_jax.studies.tables import markdown

_IN_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # At the start of a row, they would belong to `\\`.
    **{"±": r"$\pm$", "→": r"$\to$"},
}


class Table(NamedTuple):
    caption: str
    rows: list[list[str]]  # The header comes first.


def as_markdown(runs: pd.DataFrame) -> str:
    def escaped(text: str) -> str:
        # An underscore between letters or digits is never taken for emphasis.
        return re.sub(r"[\\|*`<\[&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    parts = []
    for caption, rows in _tables(runs):
        header, *body = ([escaped(cell) for cell in row] for row in rows)
        parts += [caption, markdown(header, body)]
    return "\n\n".join(parts) + "\n"


def as_latex(runs: pd.DataFrame) -> str:
    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_IN_LATEX))

    lines = [r"% These tables need \usepackage{booktabs}."]
    for caption, rows in _tables(runs):
        header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{escaped(caption)}}}"]
        lines += [rf"\begin{{tabular}}{{l{'c' * (len(rows[0]) - 1)}}}", r"\toprule", header]
        lines += [r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _tables(runs: pd.DataFrame) -> list[Table]:
    return [table for table in (_accuracies(runs), _tests(runs)) if len(table.rows) > 1]


def _accuracies(runs: pd.DataFrame) -> Table:
    tasks, seeds = list(runs.task.unique()), sorted(runs.seed.unique())
    rows = [["Method", *tasks, "Mean"]]
    for name in runs.column.unique():
        values = by_seed(runs, name).reindex(index=seeds, columns=tasks)
        # A mean that left out the failed runs would flatter a method that fails.
        cells = [*(values[task] for task in tasks), values.mean(axis=1, skipna=False)]
        rows.append([name, *("failed" if x.isna().any() else _with_margin(x) for x in cells)])
    caption = "Accuracy on the target at the last step, in percent"
    if len(seeds) > 1:
        return Table(f"{caption}: the mean over {len(seeds)} seeds, and its 95% t interval.", rows)
    return Table(f"{caption}, with one seed.", rows)


def _with_margin(values: pd.Series) -> str:
    return f"{values.mean():.1f}" + (f" ± {margin(values):.1f}" if len(values) > 1 else "")


def _tests(runs: pd.DataFrame) -> Table:
    found = {}
    for earlier, later in itertools.combinations(runs.column.unique(), 2):
        gap = paired_difference(by_seed(runs, later), by_seed(runs, earlier), "task")
        if gap and np.isfinite(gap.margin):
            found[later, earlier] = gap
    rows = [["Method", "Against", "Difference", "Pairs", "p", "Holm's p"]]
    adjusted = holm([gap.p_value for gap in found.values()])
    for (names, gap), p_value in zip(found.items(), adjusted, strict=True):
        difference, pairs = f"{gap.mean:+.1f} ± {gap.margin:.1f}", f"{gap.pairs} {gap.unit}s"
        rows.append([*names, difference, pairs, _p(gap.p_value), _p(p_value)])
    caption = "Two-sided paired t-tests, with the 95% interval of each difference. "
    return Table(caption + "Holm's p allows for the number of tests.", rows)


def _p(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else "under 0.001"
