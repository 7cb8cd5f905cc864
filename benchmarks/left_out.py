"""What each rule of `adapt` earns, and how much the rules owe to the data that they were tuned on.

The other families choose a rule's value, and the family that was left out scores that choice. Every
family counts alike, however many pairs it has. `rule_checks.py` says where each rule is tried.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from artn_jax.adapt.rules import RULES
from artn_jax.studies.pairs.peers import PEERS
from artn_jax.studies.pairs.tasks import read_pairs
from artn_jax.studies.tables import markdown
from benchmarks import replay
from benchmarks.replay import Changes, Run, judged
from benchmarks.rule_cases import Case, Cases, replayed
from benchmarks.rule_checks import COMMITTEE, Check, checks

REACHES = np.arange(1, 21) / 20  # Values for `Rules.range_below`.
AIM = 0.95  # On the families of the fit, so that the range holds 9 times in 10 on others.
HEADLINE_KINDS = ("sensors", "table", "signal")
_NOTICEABLE = 0.5  # Points.


class Tried(NamedTuple):
    check: str
    figures: pd.DataFrame  # A row for each family, and a column for each of the rule's values.


def group_of(family: str) -> str:
    """Families that hold the same recordings in two forms are left out together."""
    return family.split("_")[0].removesuffix("s")


def by_family(cases: Sequence[Case], figure: str, options: Mapping[Any, Changes]) -> pd.DataFrame:
    rows = [[case.figures(changes)[figure] for changes in options.values()] for case in cases]
    groups = [group_of(case.family) for case in cases]
    table = pd.DataFrame(rows, groups, pd.Index(options, tupleize_cols=False))
    return table.groupby(level=0, sort=False).mean()


def searched(check: Check) -> dict[str, Tried]:
    """The figure under each value of each rule, with all the other rules as they are."""
    cases = check.cases()
    if len({group_of(case.family) for case in cases}) < 2:
        return {}
    shipped, found = by_family(cases, check.figure, {"shipped": {}}).shipped, {}
    candidates = [name for case in cases for name in case.candidates if check.tries_candidates]
    for name, values in {**check.grids, **dict.fromkeys(candidates, (False, True))}.items():
        others = {value: {name: value} for value in values if value != getattr(RULES, name, True)}
        table = by_family(cases, check.figure, others)
        columns = [table.iloc[:, [*others].index(x)] if x in others else shipped for x in values]
        figures = pd.concat(columns, axis=1).set_axis(pd.Index(values, tupleize_cols=False), axis=1)
        found[name] = Tried(check.title, figures)
    return found


def best_without(family: str, figures: pd.DataFrame) -> Any:
    """A draw goes to the later value, or candidates that stand in for each other would all go."""
    return figures.drop(index=family, errors="ignore").mean().round(6).iloc[::-1].idxmax()


def reach_without(family: str, low_holds: pd.DataFrame) -> float:
    is_enough = low_holds.drop(index=family).mean() >= AIM
    return float(is_enough.idxmax() if is_enough.any() else REACHES[-1])


def left_out(runs: Sequence[Run], search: Mapping[str, Tried]) -> Iterator[dict[str, Any]]:
    """Each run's figures, with the candidates and constants that the other families choose."""
    reaches = {x: {"range_below": x} for x in REACHES.tolist()}
    low_holds = by_family(replayed(runs), "low_holds", reaches)
    tables = {name: tried.figures for name, tried in search.items() if tried.check in COMMITTEE}
    for run in runs:
        family = group_of(run.family)
        changes = {name: best_without(family, table) for name, table in tables.items()}
        found = judged(run, changes | {"range_below": reach_without(family, low_holds)})
        shipped = judged(run, {})["accuracy"]
        yield {"kind": run.kind, "family": run.family, **run.peers, "shipped": shipped, **found}


def headline(rows: pd.DataFrame) -> str:
    """Where most pairs of a kind have plain rivals, only those pairs count."""
    shown = {name: PEERS[name] for name in ("boosting", "plain_mean") if name in rows}
    shown |= {"source_only": "Source only", "shipped": "As shipped", "accuracy": "Left out"}
    lines = []
    for kind, part in rows.groupby("kind", sort=False):
        part = part.dropna(axis=1, thresh=len(part) // 2 + 1).dropna().reindex(columns=rows.columns)
        means = part.groupby("family")[[*shown, "holds"]].mean().mean()
        figures = ["" if np.isnan(means[name]) else f"{means[name]:.1f}" for name in shown]
        claims = f"{part.true_claims.sum()} of {part.claims.sum()}"
        lines.append(
            [kind, part.family.nunique(), len(part), *figures, f"{means.holds:.0%}", claims]
        )
    header = ["Kind", "Families", "Pairs", *shown.values()]
    return markdown([*header, "Range holds", "`likely_helped` gained a point"], lines)


def earnings(search: Mapping[str, Tried]) -> str:
    """What each rule gains over being off, when the other families choose its value."""
    lines = []
    for name, (check, table) in search.items():
        chosen = [dict(row)[best_without(family, table)] for family, row in table.iterrows()]
        gains = chosen - table.iloc[:, 0]
        counts = len(gains), (gains > _NOTICEABLE).sum(), (gains < -_NOTICEABLE).sum()
        shown = f"`{name}`" if hasattr(RULES, name) else name
        lines.append([shown, check, f"{gains.mean():+.2f}", *counts])
    header = ["Rule or candidate", "Judged by", "Gain", "Families", "That gain", "That lose"]
    return markdown(header, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="as for `artn suite`")
    parser.add_argument("--checks", nargs="+", help="the titles of some, in place of all")
    arguments = parser.parse_args()
    pairs, adapted = read_pairs(arguments.tasks), cache(replay.adapted)
    search: dict[str, Tried] = {}
    for check in checks(Cases(pairs, adapted)):
        if check.title in (arguments.checks or [check.title]):
            search |= searched(check)
    if set(COMMITTEE) <= set(arguments.checks or COMMITTEE):
        runs = [adapted(pair) for pair in pairs if pair.kind in HEADLINE_KINDS]
        print(headline(pd.DataFrame(left_out(runs, search))), end="\n\n")
    print(earnings(search))


if __name__ == "__main__":
    main()
