"""Measures the closed-form methods on the tables of a suite, alone and as candidates of `auto`.

python -m benchmarks.closed_forms TASKS.csv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from artn_jax import get_method
from artn_jax.adapt import committee
from artn_jax.adapt.plan import Plan, make_plan
from artn_jax.adapt.request import Options
from artn_jax.adapt.scoring import Target
from artn_jax.data.rows import as_matrix, most_rows, sample_rows
from artn_jax.methods.table import CLOSED_FORMS
from artn_jax.models.projection import project
from artn_jax.shallow.projections import keeping_length
from artn_jax.studies.pairs.tasks import load, read_pairs
from artn_jax.studies.tables import markdown


def scores(plan: Plan, scored: Target) -> dict[str, float]:
    """Logistic regression follows each projection, and stands in for the source-only network."""
    task, labels = plan.task, plan.task.source.labels
    truth = scored.truth(plan.hints())[0]
    assert plan.scaler is not None
    raw = [np.asarray(as_matrix(x)) for x in (task.source.inputs, task.target)]
    source, target = (plan.scaler.apply(x).astype(float) for x in raw)

    def answer(x: np.ndarray, z: np.ndarray) -> np.ndarray:
        return np.asarray(LogisticRegression(max_iter=300).fit(x, labels).predict_proba(z))

    plain, answers = answer(source, target), {}
    samples = [x[sample_rows(len(x), most_rows(x))] for x in (source, target)]
    for name in CLOSED_FORMS:
        fit = get_method(name).project
        assert fit is not None
        ours, theirs = keeping_length(fit(*samples), samples[0])
        answers[name] = answer(project(ours, source), project(theirs, target))
    found = {"none": plain, **answers}
    right = {name: x.argmax(1) == truth for name, x in found.items()}

    problem = committee.make_problem(
        raw[0], labels, raw[1], len(task.classes), "measurements", numeric=plan.numeric
    )
    for name, votes in (("committee", {}), ("committee with all four", answers)):
        advice = committee.advise(problem, committee.Baseline(plain), votes)
        right[name] = advice.pseudo_labels.argmax(1) == truth[advice.rows]
    return {name: 100 * float(x.mean()) for name, x in right.items()}


if __name__ == "__main__":
    rows, options = [], Options()
    for pair in read_pairs(Path(sys.argv[1])):
        if pair.kind in ("sensors", "table"):
            domains = [load(pair.root / x, options.reading) for x in (pair.source, pair.target)]
            found = scores(*make_plan(domains[:1], domains[1], options))
            rows.append({"family": pair.family} | found)
    table = pd.DataFrame(rows).set_index("family")
    means = table.groupby("family").mean()
    means.loc["every table"] = table.mean()
    print(markdown(["Family", *means.columns], means.round(1).reset_index().to_numpy().tolist()))
