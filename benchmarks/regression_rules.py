"""Scores the rules of regression, and how much they owe to the data that they were tuned on.

For each family of a list of tasks in turn, it chooses among other constants on the remaining
families, and scores that choice on the family that was left out. A figure is the root mean squared
error over the target's standard deviation, on the rows that were given no label. The answer of
the rules is scored, and not the network that learns it.
"""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from artn_jax.adapt.regression import RULES, Advice, Rules, fit_trend
from artn_jax.adapt.regression.advice import advise_from
from artn_jax.adapt.regression.candidates import fit_stack
from artn_jax.adapt.regression.trend import sample_source
from artn_jax.data.quantity import Quantity
from artn_jax.data.readers.meaning import columns, opening
from artn_jax.data.readers.meaning.domains import label_domains
from artn_jax.data.readers.options import Reading
from artn_jax.studies.pairs.tasks import Pair, read_pairs
from artn_jax.studies.tables import markdown

LABELS, LABELS_OF_FEW, FEW_ROWS = 30, 20, 100
UNADAPTED = replace(RULES, instrument_radii=(1e30, 2e30))
WITHOUT_LABELS = [UNADAPTED] + [
    replace(RULES, instrument_radii=(start, start * factor))
    for start, factor in itertools.product((0.5, 1.0, 2.5, 5.0), (2.0, 4.0))
]
WITH_LABELS = [
    RULES,
    *(replace(RULES, sharpness=value) for value in (0.25, 1.0)),
    replace(RULES, unchanged_weight=1.0),
    replace(RULES, kernel_variances=(1.0,)),
]


def read(pair: Pair) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The labelled rows and labels of the source and the target, and which columns are numbers."""
    paths = [pair.path(pair.source), pair.path(pair.target)]
    source, target = opening.read(paths, Reading(regression=True))
    found = label_domains([source], target)
    x, z, y, truth = found.source.content, found.target.content, found.values, found.target_values
    assert y is not None and truth is not None
    if found.source.kind == "table":
        described = found.source.survey.columns
        x, z = columns.to_matrix(x, described), columns.to_matrix(z, described)
        numeric = columns.numeric_mask(described)
    else:
        numeric = np.ones(x.shape[1], bool)
    ours, theirs = ~np.isnan(y), ~np.isnan(truth)
    return x[ours], y[ours], z[theirs], truth[theirs], numeric


def scores(pair: Pair, draws: int) -> dict[Any, float]:
    """Of each rival by its name, and of each set of rules by itself and whether it had labels."""
    x, y, target, truth, numeric = read(pair)
    quantity, rng = Quantity.fit(y), np.random.default_rng(0)
    x, y, weights = sample_source(x, quantity.encode(y), None, rng)
    stack = fit_stack(x, y, numeric, weights, 0)

    def error(answer: np.ndarray, rows: Any = slice(None)) -> float:
        return float(np.sqrt(np.mean((quantity.decode(answer) - truth[rows]) ** 2)) / truth.std())

    def advice(rules: Rules, rows: np.ndarray | None = None) -> Advice:
        given = np.full(len(truth), np.nan)
        if rows is not None:
            given[rows] = quantity.encode(truth[rows])
        return advise_from(stack, target, numeric, given, 0, rules)

    def with_labels(rules: Rules, choices: list[np.ndarray]) -> np.ndarray:
        """The mean error, and the share of the rows that are within their interval."""
        found = []
        for rows in choices:
            one = advice(rules, rows)
            rest = ~np.isin(one.rows, rows)
            answer, others = one.answer[rest], one.rows[rest]
            holds = np.abs(answer - quantity.encode(truth[others])) <= (one.half_width or 0)
            found.append((error(answer, others), holds.mean()))
        return np.asarray(np.mean(found, 0))

    boosting = HistGradientBoostingRegressor(random_state=0).fit(x, y)
    found: dict[Any, float] = {
        "ridge": error(fit_trend(x, y, numeric).predict(target)),
        "boosting": error(boosting.predict(target)),
    }
    plain = {rules: advice(rules) for rules in WITHOUT_LABELS}
    found |= {(rules, False): error(one.answer, one.rows) for rules, one in plain.items()}
    count = LABELS if len(truth) > FEW_ROWS else LABELS_OF_FEW
    random = [rng.permutation(len(truth))[:count] for _ in range(draws)]
    for rules in reversed(WITH_LABELS):  # The last, whose intervals are kept, is as shipped.
        found[rules, True], found["held"] = with_labels(rules, random)
    asked = [replace(plain[RULES], seed=seed).questions(count) for seed in range(draws)]
    found["asked"], found["asked held"] = with_labels(RULES, asked)
    return found


def by_family(results: list[dict[Any, float]], families: list[str]) -> pd.DataFrame:
    """A row for each pair, indexed by its family."""

    def left_out(own: dict[Any, float], family: str, keys: list[Any]) -> float:
        others = [one for one, its in zip(results, families, strict=True) if its != family]
        return own[min(keys, key=lambda key: sum(one[key] for one in others))]

    rows = [
        {
            "Ridge": own["ridge"],
            "Boosting": own["boosting"],
            "Unadapted": own[UNADAPTED, False],
            "Rules": own[RULES, False],
            "Rules, left out": left_out(own, family, [(x, False) for x in WITHOUT_LABELS]),
            "Random labels": own[RULES, True],
            "Random labels, left out": left_out(own, family, [(x, True) for x in WITH_LABELS]),
            "Intervals hold": own["held"],
            "Labels asked for": own["asked"],
            "Their intervals hold": own["asked held"],
        }
        for own, family in zip(results, families, strict=True)
    ]
    return pd.DataFrame(rows, families)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="as for `artn suite`, of tables or matrices")
    parser.add_argument("--draws", type=int, default=5, help="of the rows that get a label")
    arguments = parser.parse_args()
    pairs = read_pairs(arguments.tasks)
    table = by_family([scores(x, arguments.draws) for x in pairs], [x.family for x in pairs])
    groups = [*table.groupby(level=0, sort=False), ("All pairs", table)]
    rows = [[name, len(own), *(f"{x:.3f}" for x in own.mean())] for name, own in groups]
    print(markdown(["Family", "Pairs", *table], rows), end="\n\n")
    for later, earlier in (("Rules", "Unadapted"), ("Random labels", "Rules")):
        losses = (table[later] - table[earlier]).to_numpy()
        worst = pairs[losses.argmax()].name
        print(f"- From '{earlier}' to '{later}', the worst change is {losses.max():+.3f}: {worst}.")


if __name__ == "__main__":
    main()
