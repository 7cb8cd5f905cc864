"""How much the committee's rules owe to the data that they were tuned on.

For each family of a list of tasks in turn, it chooses among other weighings and other sets of
candidates on the remaining families, and scores that choice on the family that was left out. It
scores the committee's own answer, and logistic regression stands in for the source-only network.

A second table refits the lower end of the estimate's range in the same way, and says how often the
range then holds, with no labels and with those that the committee asks for. Every family counts
alike, however many pairs it has.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from artn_jax.adapt.committee import Advice, Baseline, Problem, advise, classifiers, make_problem
from artn_jax.adapt.committee.problem import sampled
from artn_jax.adapt.committee.views import make_spaces
from artn_jax.adapt.committee.weights import weigh
from artn_jax.adapt.plan import make_plan
from artn_jax.adapt.request import Options
from artn_jax.data.rows import as_matrix
from artn_jax.studies.pairs.tasks import Pair, load, read_pairs
from artn_jax.studies.tables import markdown

DRIFTS = (0.0, 0.1, 0.25, 0.5)
SCALES = (0.1, 0.25, 0.5, 1.0, 100.0)
# Candidates whose names hold this word are taken off the committee.
WITHOUT = ("nothing", "trees", "logs", "whitened", "repaired", "second round", "clusters")
SHIPPED = "as shipped"
REACHES = np.arange(1, 21) / 20  # Values for `Rules.range_below`.
LABELS = 30
AIM = 0.95  # On the families of the fit, so that the range holds 9 times in 10 on others.


def pose(pair: Pair) -> tuple[Problem, Baseline, np.ndarray]:
    """A sample of the committee's problem, its source-only model, and the labels that score it."""
    options = Options()
    source, target = (load(pair.root / x, options.reading) for x in (pair.source, pair.target))
    plan, scored = make_plan([source], target, options)
    raw, count = (
        plan.source.prepare(plan.settings, plan.task, plan.scaler).raw,
        len(plan.task.classes),
    )
    x, z = as_matrix(raw.source.inputs), as_matrix(raw.target)
    kind = plan.vectors or "embeddings"
    sample = sampled(make_problem(x, raw.source.labels, z, count, kind, numeric=plan.numeric))
    space, truth = make_spaces(sample).plain, scored.truth(plan.hints())[0][sample.rows]
    baseline = Baseline(classifiers.logistic(sample, space.source, space.target))
    return replace(sample, rows=np.arange(len(truth))), baseline, truth


def scores(advice: Advice, baseline: Baseline, truth: np.ndarray) -> Iterator[tuple[str, float]]:
    """The accuracy under each set of rules. Every set weighs the same votes."""

    def accuracy(answer: np.ndarray) -> float:
        return 100 * float(np.mean(answer.argmax(1) == truth))

    yield "source only", accuracy(baseline.probabilities)
    yield SHIPPED, accuracy(advice.ensemble.answer)
    for drift, scale, word in itertools.product(DRIFTS, SCALES, WITHOUT):
        likelihood = replace(advice.evidence.likelihood, own_drift=drift)
        sample = replace(advice.sample, rules=replace(advice.sample.rules, likelihood_scale=scale))
        votes = [vote for vote in advice.ensemble.votes if word not in vote.name]
        ensemble = weigh(votes, replace(advice.evidence, likelihood=likelihood), sample)
        yield f"drift {drift}, scale {scale:g}, without {word}", accuracy(ensemble.answer)


def left_out(results: pd.DataFrame) -> pd.DataFrame:
    """`results` has a row for each task, by family, and a column for each set of rules."""
    rows = []
    for family, own in results.groupby(level=0, sort=False):
        others = results.drop(index=family).drop(columns=["source only", SHIPPED])
        best = others.groupby(level=0).mean().mean().idxmax()
        rows.append([family, len(own), *own[["source only", SHIPPED, best]].mean(), best])
    header = [
        "Left out",
        "Runs",
        "Source only",
        "As shipped",
        "Tuned on the others",
        "Their choice",
    ]
    return with_mean(pd.DataFrame(rows, columns=header)).round(1)


def ranges(advice: Advice, truth: np.ndarray) -> Iterator[dict[str, float]]:
    """For each of `REACHES`, whether the range holds the accuracy on the rows without a label."""
    posterior = advice.posterior
    accuracy = np.mean((advice.labels == truth)[posterior.is_free])
    for reach in REACHES:
        below = posterior.below * reach / advice.sample.rules.range_below
        found = replace(posterior, below=below).estimate(advice.labels)
        yield {
            "reach": reach,
            "low_holds": found.low <= accuracy,
            "holds": found.low <= accuracy <= found.high,
            "width": found.high - found.low,
        }


def coverage(results: pd.DataFrame) -> pd.DataFrame:
    """`results` has the rows of `ranges` for every task, with its `family` and its `labels`."""
    means = results.groupby(["labels", "reach", "family"]).mean()
    low_holds, rows = means.loc[0, "low_holds"].unstack(), []
    for family in results["family"].unique():
        is_enough = low_holds.drop(columns=family).mean(axis=1) >= AIM
        reach = is_enough.idxmax() if is_enough.any() else REACHES[-1]
        own = [100 * means.loc[(count, reach, family), ["holds", "width"]] for count in (0, LABELS)]
        rows.append([family, reach, *own[0], *own[1]])
    header = ["Left out", "Fitted on the others", "Range holds", "Width"]
    header += [f"Range holds, {LABELS} labels", f"Width, {LABELS} labels"]
    return with_mean(pd.DataFrame(rows, columns=header)).round(2)


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    mean = {"Left out": "Mean of the families", **table.select_dtypes(float).mean()}
    last = {name: mean.get(name, "") for name in table}
    return pd.concat([table, pd.DataFrame([last])], ignore_index=True)


def with_asked_labels(advice: Advice, baseline: Baseline, truth: np.ndarray) -> Advice:
    given, asked = np.full(len(truth), -1), advice.questions(LABELS)
    given[asked] = truth[asked]
    return advise(replace(advice.problem, given=given), baseline)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="as for `artn suite`")
    parser.add_argument("--kinds", nargs="+", default=["table", "signal", "images", "text"])
    parser.add_argument("--output", type=Path, required=True, help="a CSV file, and NAME_range.csv")
    arguments = parser.parse_args()
    pairs = [pair for pair in read_pairs(arguments.tasks) if pair.kind in arguments.kinds]
    # Families that hold the same recordings in two forms are left out together.
    first: dict[str, str] = {}
    stems = [pair.family.split("_")[0].removesuffix("s") for pair in pairs]
    families = [first.setdefault(stem, p.family) for stem, p in zip(stems, pairs, strict=True)]
    accuracies, held = [], []
    for pair, family in zip(pairs, families, strict=True):
        problem, baseline, truth = pose(pair)
        advice = advise(problem, baseline)
        accuracies.append(dict(scores(advice, baseline, truth)))
        for count, one in ((0, advice), (LABELS, with_asked_labels(advice, baseline, truth))):
            held += [{"family": family, "labels": count, **row} for row in ranges(one, truth)]
    tables = left_out(pd.DataFrame(accuracies, families)), coverage(pd.DataFrame(held))
    for table, ending in zip(tables, ("", "_range"), strict=True):
        table.to_csv(arguments.output.with_stem(arguments.output.stem + ending), index=False)
        print(markdown(list(table), table.to_numpy().tolist()), end="\n\n")


if __name__ == "__main__":
    main()
