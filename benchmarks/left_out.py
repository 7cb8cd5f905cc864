"""How much the committee's rules owe to the data that they were tuned on.

For each family of a list of tasks in turn, it chooses among other weighings and other sets of
candidates on the remaining families, and scores that choice on the family that was left out. It
scores the committee's own answer, and logistic regression stands in for the source-only network.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from artn_jax.adapt import stages
from artn_jax.adapt.committee import Problem
from artn_jax.adapt.committee.classifiers import Lesson, freedom_for, logistic
from artn_jax.adapt.committee.deliberation import deliberate
from artn_jax.adapt.committee.records import Kind
from artn_jax.adapt.committee.sample import draw
from artn_jax.adapt.committee.spaces import make_spaces
from artn_jax.adapt.committee.weighing import Fit, weigh
from artn_jax.adapt.options import Options
from artn_jax.adapt.plan import make_plan
from artn_jax.data.rows import as_matrix
from artn_jax.studies.pairs.tasks import Pair, load, read_pairs
from artn_jax.studies.tables import markdown

DRIFTS = (0.0, 0.1, 0.25, 0.5)
SCALES = (0.1, 0.25, 0.5, 1.0, 100.0)
# Candidates whose names hold this word are taken off the committee.
WITHOUT = ("nothing", "trees", "logs", "whitened", "repaired", "second round", "clusters")
SHIPPED = "as shipped"


def pose(pair: Pair) -> tuple[Problem, np.ndarray]:
    """The committee's problem, and the labels that score it."""
    options = Options()
    source, target = (load(pair.root / x, options.reading) for x in (pair.source, pair.target))
    plan = make_plan([source], target, options)
    raw, count = stages.prepare(plan).raw, len(plan.task.classes)
    x, z = as_matrix(raw.source.inputs), as_matrix(raw.target)
    kind: Kind = "measurements" if plan.vectors == "measurements" else "embeddings"
    problem = Problem(x, raw.source.labels, z, count, kind, np.empty(0), numeric=plan.numeric)
    sample = draw(problem)
    space = make_spaces(sample).plain
    lesson = Lesson(space.source, sample.labels, sample.weights, space.target, count)
    baseline = logistic(replace(lesson, freedom=freedom_for(kind)))
    return replace(problem, target=z[sample.rows], baseline=baseline), plan.target_labels[
        sample.rows
    ]


def scores(problem: Problem, truth: np.ndarray) -> Iterator[tuple[str, float]]:
    """The accuracy under each set of rules. Every set weighs the same votes."""
    held = deliberate(problem)
    fit = Fit.prepare(held.sample, held.spaces.logarithmic)

    def accuracy(answer: np.ndarray) -> float:
        return 100 * float(np.mean(answer.argmax(1) == truth))

    yield "source only", accuracy(problem.baseline)
    yield SHIPPED, accuracy(held.panel.answer)
    for drift in DRIFTS:
        at_one = replace(fit, drift=drift, scale=1.0)
        labellings = (vote.answer.argmax(1) for vote in held.panel.votes)
        fits = {labels.tobytes(): at_one(labels) for labels in labellings}
        for scale, word in itertools.product(SCALES, WITHOUT):
            votes = [vote for vote in held.panel.votes if word not in vote.name]
            panel = weigh(
                votes, held.evidence, partial(_known_fit, fits, scale), not held.unsettled
            )
            yield f"drift {drift}, scale {scale:g}, without {word}", accuracy(panel.answer)


def _known_fit(fits: dict[bytes, float], scale: float, labels: np.ndarray) -> float:
    return fits[labels.tobytes()] / scale


def left_out(results: pd.DataFrame) -> pd.DataFrame:
    """`results` has a row for each task, by family, and a column for each set of rules."""
    rows = []
    for family, own in results.groupby(level=0, sort=False):
        others = results.drop(index=family).drop(columns=["source only", SHIPPED])
        best = others.mean().idxmax()
        rows.append([family, len(own), *own[["source only", SHIPPED, best]].mean(), best])
    header = [
        "Left out",
        "Runs",
        "Source only",
        "As shipped",
        "Tuned on the others",
        "Their choice",
    ]
    return pd.DataFrame(rows, columns=header).round(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="as for `artn suite`")
    parser.add_argument("--kinds", nargs="+", default=["table", "signal", "images", "text"])
    parser.add_argument("--output", type=Path, required=True, help="a CSV file")
    arguments = parser.parse_args()
    pairs = [pair for pair in read_pairs(arguments.tasks) if pair.kind in arguments.kinds]
    # Families that hold the same recordings in two forms are left out together.
    first: dict[str, str] = {}
    stems = [pair.family.split("_")[0].removesuffix("s") for pair in pairs]
    families = [first.setdefault(stem, p.family) for stem, p in zip(stems, pairs, strict=True)]
    table = left_out(pd.DataFrame([dict(scores(*pose(pair))) for pair in pairs], families))
    table.to_csv(arguments.output, index=False)
    print(markdown(list(table), table.to_numpy().tolist()))


if __name__ == "__main__":
    main()
