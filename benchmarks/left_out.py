"""What each rule of `auto` earns, and how much the rules owe to the data that they were tuned on.

Each pair is adapted once. Its votes are then weighed and judged again under other constants and
without each candidate. The committee's answer stands in for the network that would learn it, and
the second round keeps the start that it had. Every family counts alike, however many pairs it has.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from artn_jax.adapt.choose import Signs, without_checks
from artn_jax.adapt.committee import Advice
from artn_jax.adapt.committee.estimate import calibrate
from artn_jax.adapt.committee.weights import weigh
from artn_jax.adapt.request import Options
from artn_jax.adapt.rules import RULES
from artn_jax.analysis.records import ADAPTED, LIKELY_HELPED
from artn_jax.studies.pairs.peers import PEERS, peer_scores
from artn_jax.studies.pairs.tasks import Pair, load, read_pairs
from artn_jax.studies.pairs.trial import run_trial
from artn_jax.studies.tables import markdown

# The first value of each constant turns its rule off.
GRIDS: dict[str, tuple[Any, ...]] = {
    "deficit_scale": (1e6, 0.05, 0.02, 0.01),
    "cluster_kappas": ((-2, -1), (0.3, 0.6), (0.5, 0.75), (0.7, 0.9)),
    "likelihood_scale": (1e6, 1.0, 0.5, 0.25),
    "own_drift": (0.0, 0.1, 0.25, 0.5),
    "uncorrected_weight": (1.0, 0.5, 0.2, 0.05),
    "table_network_weight": (1.0, 2.0, 3.0, 5.0),
    "clear_support": (-1.0, 0.1, 0.25, 0.5),
    "self_trained_weight": (0.0, 0.1, 0.25, 0.5),
    "prior_change": (1.0, 0.2, 0.1, 0.05),
}
REACHES = np.arange(1, 21) / 20  # Values for `Rules.range_below`.
AIM = 0.95  # On the families of the fit, so that the range holds 9 times in 10 on others.
_NOTICEABLE = 0.5  # Points.

# Other values for some constants, and False for the name of a candidate that is left out.
Changes = Mapping[str, Any]


@dataclass(frozen=True)
class Run:
    """One pair as it was adapted. Its arrays are of the whole target."""

    kind: str
    family: str
    advice: Advice
    signs: Signs
    before: np.ndarray  # The source-only model's classes.
    truth: np.ndarray
    peers: Mapping[str, float]


def adapted(pair: Pair) -> Run:
    options = Options()
    source, target = (load(pair.path(x), options.reading) for x in (pair.source, pair.target))
    trial = run_trial([source], target, options)
    outcome = trial.outcome
    assert outcome.adapted.signs is not None
    return Run(
        pair.kind,
        pair.family,
        outcome.advice,
        outcome.adapted.signs,
        outcome.source_only.trained.seen.predicted,
        trial.truth,
        peer_scores(source, target, options),
    )


def judged(run: Run, changes: Changes) -> dict[str, float]:
    """The figures of the model that would be kept, on the committee's sample of the target."""
    constants = {one.name: changes[one.name] for one in fields(RULES) if one.name in changes}
    rules, advice, before = replace(RULES, **constants), run.advice, run.before
    sample, likelihood = replace(advice.sample, rules=rules), advice.evidence.likelihood
    evidence = replace(
        advice.evidence,
        clustered=float(np.interp(advice.evidence.kappa, rules.cluster_kappas, (0, 1))),
        likelihood=replace(likelihood, own_drift=rules.own_drift * bool(likelihood.own_drift)),
    )
    votes = [vote for vote in advice.ensemble.votes if changes.get(vote.name, True)]
    ensemble = weigh(votes, evidence, sample)
    posterior = calibrate(ensemble, sample, evidence.source_accuracy, advice.left_out)
    advice = replace(advice, sample=sample, ensemble=ensemble, posterior=posterior)
    after, rows = before.copy(), sample.rows
    after[rows] = advice.labels
    signs = replace(
        run.signs,
        gain=advice.estimate(after).value - advice.estimate(before).value,
        changed=float(np.mean((before != after)[rows])),
        support=advice.support(before, after),
        self_trained_weight=advice.self_trained_weight,
        prior_ambiguity=advice.prior_ambiguity(before, after),
    )
    choice = without_checks(signs, rules)
    kept = after if choice.kept == ADAPTED else before
    baseline, accuracy = (float(np.mean((x == run.truth)[rows])) for x in (before, kept))
    estimate, claims = advice.estimate(kept), choice.verdict == LIKELY_HELPED
    return {
        "source_only": 100 * baseline,
        "accuracy": 100 * accuracy,
        "low_holds": estimate.low <= accuracy,
        "holds": estimate.low <= accuracy <= estimate.high,
        "claims": claims,
        "true_claims": claims and accuracy >= baseline + 0.01,
    }


def by_family(runs: Sequence[Run], figure: str, options: Mapping[Any, Changes]) -> pd.DataFrame:
    """A row for each family, and a column for each option."""
    rows = [[judged(run, changes)[figure] for changes in options.values()] for run in runs]
    table = pd.DataFrame(rows, groups(runs), pd.Index(options, tupleize_cols=False))
    return table.groupby(level=0, sort=False).mean()


def groups(runs: Sequence[Run]) -> list[str]:
    """Families that hold the same recordings in two forms are left out together."""
    return [run.family.split("_")[0].removesuffix("s") for run in runs]


def searched(runs: Sequence[Run]) -> dict[str, pd.DataFrame]:
    """The accuracy under each value of each rule, with all the other rules as they are."""
    tables = [run.advice for run in runs if run.advice.sample.kind == "measurements"]
    names = dict.fromkeys(vote.name for advice in tables for vote in advice.ensemble.votes)
    grids = GRIDS | dict.fromkeys(names, (False, True))
    return {
        name: by_family(runs, "accuracy", {value: {name: value} for value in values})
        for name, values in grids.items()
    }


def best_without(family: str, accuracies: pd.DataFrame) -> Any:
    """A draw goes to the later value, or candidates that stand in for each other would all go."""
    return accuracies.drop(index=family).mean().round(6).iloc[::-1].idxmax()


def reach_without(family: str, low_holds: pd.DataFrame) -> float:
    is_enough = low_holds.drop(index=family).mean() >= AIM
    return float(is_enough.idxmax() if is_enough.any() else REACHES[-1])


def left_out(runs: Sequence[Run], search: Mapping[str, pd.DataFrame]) -> Iterator[dict[str, Any]]:
    """Each run's figures, under the rules that the other families choose."""
    low_holds = by_family(runs, "low_holds", {x: {"range_below": x} for x in REACHES.tolist()})
    for run, family in zip(runs, groups(runs), strict=True):
        changes = {name: best_without(family, table) for name, table in search.items()}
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


def earnings(search: Mapping[str, pd.DataFrame]) -> str:
    """What each rule gains over being off, when the other families choose its value."""
    lines = []
    for name, table in search.items():
        chosen = [dict(row)[best_without(family, table)] for family, row in table.iterrows()]
        gains = chosen - table.iloc[:, 0]
        counts = (gains > _NOTICEABLE).sum(), (gains < -_NOTICEABLE).sum()
        lines.append([f"`{name}`" if name in GRIDS else name, f"{gains.mean():+.2f}", *counts])
    return markdown(["Rule or candidate", "Gain", "Families that gain", "That lose"], lines)


def report(runs: Sequence[Run]) -> str:
    search = searched(runs)
    return f"{headline(pd.DataFrame(left_out(runs, search)))}\n\n{earnings(search)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="as for `artn suite`")
    parser.add_argument("--kinds", nargs="+", default=["sensors", "table", "signal"])
    arguments = parser.parse_args()
    pairs = [pair for pair in read_pairs(arguments.tasks) if pair.kind in arguments.kinds]
    print(report([adapted(pair) for pair in pairs]))


if __name__ == "__main__":
    main()
