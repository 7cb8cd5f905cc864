"""From a study's runs to its CSV and Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from artn_jax.analysis.scores import SCORE_NAMES
from artn_jax.studies.grid import Claim, Study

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
            values = _by_seed(runs, column, measure)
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
        parts.append(markdown(["Claim", "Difference", "95% interval", "Here"], verdicts))
    return table, "\n\n".join(parts) + "\n"


def judge_claim(claim: Claim, runs: pd.DataFrame) -> list[str] | None:
    """Compares two columns on the tasks and seeds that both have, with a t interval over seeds."""
    higher, lower = (_by_seed(runs, name, claim.measure) for name in (claim.higher, claim.lower))
    gaps = (higher - lower).dropna(how="all")
    if gaps.empty:
        return None
    most = gaps.count().max()
    gaps = gaps.loc[:, gaps.count() == most].mean(axis=1)
    if len(gaps) < 2:
        return [claim.text, f"{gaps.mean():+.2f}", "", "needs more seeds"]
    margin = stats.t.ppf(0.975, len(gaps) - 1) * gaps.sem()
    outcome = "held" if gaps.mean() > 0 else "did not hold"
    outcome = outcome if abs(gaps.mean()) > margin else "within seed noise"
    return [claim.text, f"{gaps.mean():+.2f}", f"± {margin:.2f}", outcome]


def summarize_suite(runs: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Each case of the do-no-harm suite, and how well each score tracked true accuracy."""
    runs = runs.assign(change=runs.accuracy - runs.source_only)
    shown = ["task", "column", "seed", "examples", "source_only", "adapted", "kept", "change"]
    table = runs[[*shown, "warnings"]]
    header = ["Data", "Target", "Seed", "Examples", "Source only", "Adapted", "Kept", "Change"]
    parts = ["# Do no harm", markdown([*header, "Warnings"], table.round(1).to_numpy().tolist())]
    balanced = runs[runs.column == "balanced"]
    text = f"The worst change is {runs.change.min():+.1f} points."
    if (gain := (balanced.adapted - balanced.source_only).clip(lower=0).sum()) > 0:
        text += f" On balanced targets, {balanced.change.sum() / gain:.0%} of the gain is kept."
    truth = pd.concat([runs.source_only, runs.adapted], ignore_index=True)
    better = np.sign(runs.adapted - runs.source_only)
    rows = []
    for key, name in SCORE_NAMES.items():
        before, after = runs[f"source_only_{key}"], runs[f"adapted_{key}"]
        rank = pd.concat([before, after], ignore_index=True).rank().corr(truth.rank())
        right = np.sum((np.sign(after - before) == better) & (better != 0))
        worst = (runs.adapted.where(after > before, runs.source_only) - runs.source_only).min()
        rows.append([name, f"{rank:.2f}", f"{right} of {np.sum(better != 0)}", f"{worst:+.1f}"])
    header = ["Score", "Rank correlation with accuracy", "Picked the better model"]
    parts += [text, markdown([*header, "Worst change, had it decided"], rows)]
    return table, "\n\n".join(parts) + "\n"


def markdown(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _by_seed(runs: pd.DataFrame, column: str, measure: str) -> pd.DataFrame:
    return runs[runs.column == column].pivot(index="seed", columns="task", values=measure)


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
