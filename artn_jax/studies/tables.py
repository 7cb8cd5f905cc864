"""From a study's runs to its CSV and Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from artn_jax.inference.predict import as_text
from artn_jax.studies.grid import Claim, Study
from artn_jax.studies.significance import by_seed, paired_difference

NOTATION = (
    "The last step, as mean ± standard error over seeds; a figure without ± is one run. "
    "Figures in brackets are quoted from publications. "
)
_WIDEST = 10  # Columns in one Markdown table.


def summarize(study: Study, runs: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The mean and standard error over seeds of each cell, and the same as Markdown."""
    records = []
    for measure in study.measures:
        for column in _ordered(runs.column, study.columns):
            values = by_seed(runs, column, measure)
            values = values[_ordered(values.columns, study.tasks)]
            complete = values.dropna()
            # Tasks of different data sets have no meaningful mean.
            one_benchmark = len({row.preset for row in study.tasks.values()}) == 1
            if one_benchmark and 1 < len(study.tasks) == values.shape[1] and len(complete):
                values["mean"] = complete.mean(axis=1)
            quoted = study.published.get(column, {}) if measure == "accuracy" else {}
            if quoted and set(quoted) >= set(study.tasks):
                quoted = {"mean": float(np.mean(list(quoted.values()))), **quoted}
            records += [
                {"task": task, "column": column, "measure": measure}
                | {"mean": x.mean(), "standard_error": x.sem(), "seeds": x.count()}
                | {"published": quoted.get(str(task), np.nan)}
                for task, x in values.items()
            ]
    table = pd.DataFrame(records)
    parts = [f"# {study.title}", _legend(runs)]
    for measure in study.measures:
        parts += _grids(study, table[table.measure == measure], measure)
    if verdicts := [row for claim in study.claims if (row := judge_claim(claim, runs))]:
        parts.append(markdown(["Claim", "Difference", "95% interval", "Pairs", "Here"], verdicts))
    return table, "\n\n".join(parts) + "\n"


def judge_claim(claim: Claim, runs: pd.DataFrame) -> list[str] | None:
    """Compares two columns on the tasks and seeds that both have, with a paired t interval."""
    higher, lower = (by_seed(runs, name, claim.measure) for name in (claim.higher, claim.lower))
    gap = paired_difference(higher, lower, claim.unit)
    if gap is None:
        return None
    if gap.pairs < 2:
        return [claim.text, f"{gap.mean:+.2f}", "", "one run", "needs more runs"]
    outcome = "held" if gap.mean > 0 else "did not hold"
    if abs(gap.mean) <= gap.margin:
        outcome = "within seed noise" if gap.unit == "seed" else "not shown"
    pairs = f"{gap.pairs} {gap.unit}s"
    return [claim.text, f"{gap.mean:+.2f}", f"± {gap.margin:.2f}", pairs, outcome]


def to_csv(runs: pd.DataFrame) -> str:
    """The names of tasks and methods are a user's, and must stay text in a spreadsheet."""
    return str(runs.map(lambda x: as_text(x) if isinstance(x, str) else x).to_csv(index=False))


def markdown(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _ordered(found: Iterable[str], usual: Iterable[str]) -> list[str]:
    present = dict.fromkeys(found)
    return [name for name in dict.fromkeys([*usual, *present]) if name in present]


def _legend(runs: pd.DataFrame) -> str:
    def listed(key: str) -> str:
        return ", ".join(map(str, sorted(runs[key].unique())))

    return (
        f"{NOTATION}Seeds: {listed('seed')}. Steps: {listed('steps')}. "
        f"Devices: {listed('devices')}. Target split scored: {listed('scored_on')}."
    )


def _grids(study: Study, table: pd.DataFrame, measure: str) -> list[str]:
    digits = 1 if measure in ("accuracy", "curve_mean") else 2

    def show(cell: Any) -> str:
        text = f"{cell.mean:.{digits}f}"
        text += f" ± {cell.standard_error:.{digits}f}" if cell.seeds > 1 else ""
        return text + ("" if np.isnan(cell.published) else f" [{cell.published:.1f}]")

    found = {(cell.task, cell.column): show(cell) for cell in table.itertuples()}
    columns = _ordered(table.column, study.columns)
    grids = []
    for part in np.array_split(columns, -(-len(columns) // _WIDEST)):
        tasks = _ordered(table.task[table.column.isin(part)], study.tasks)
        rows = [[task, *(found.get((task, name), "") for name in part)] for task in tasks]
        grids.append(markdown([measure, *part], rows))
    return grids
