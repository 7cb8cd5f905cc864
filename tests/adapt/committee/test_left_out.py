"""The benchmarks that judge the rules and the candidates."""

from dataclasses import fields

import pandas as pd
import pytest

from artn_jax.adapt.rules import RULES
from artn_jax.studies.pairs.tasks import read_pairs
from benchmarks import left_out, paper_votes, replay, rule_checks
from benchmarks.rule_cases import Case, Cases
from tests.adapt.committee.problems import blobs, drifted


def test_the_range_is_refitted_without_the_family_that_it_is_tried_on():
    needs = {"usual": 0.1, "easy": 0.2, "hard": 0.6}
    holds = pd.DataFrame({x: {f: x >= need for f, need in needs.items()} for x in left_out.REACHES})
    assert [left_out.reach_without(family, holds) for family in needs] == [0.6, 0.6, 0.2]


def test_a_family_of_many_pairs_counts_once_and_never_in_its_own_choice():
    def case(family, without, with_it):
        return Case(family, lambda changes: {"x": without if changes else with_it})

    cases = [case("many", 61, 60)] * 9 + [case("one", 60, 65), case("tried", 90, 20)]
    search = left_out.searched(rule_checks.Check("X", "x", lambda: cases, {"vote": (False, True)}))
    table = search["vote"].figures
    assert [left_out.best_without(family, table) for family in ("tried", "one")] == [True, False]
    assert "| vote | X | -23.33 | 3 | 0 | 1 |" in left_out.earnings(search)


def test_every_constant_is_tried_beside_its_shipped_value():
    checks = rule_checks.checks(Cases([], None))
    grids = {name: x for check in checks for name, x in check.grids.items()}
    names = [one.name for one in fields(RULES)]
    assert [name for name in names if getattr(RULES, name) not in grids.get(name, ())[1:]] == []


@pytest.mark.slow
def test_both_benchmarks_find_the_gain_on_drifting_clusters(tmp_path):
    for seed, family in enumerate(("plant", "mill")):
        (tmp_path / family).mkdir()
        x, labels = blobs([60] * 3, seed, width=6)
        for name, values in (("a", x), ("b", drifted(x, seed))):
            frame = pd.DataFrame(values).add_prefix("x").assign(label=labels)
            frame.to_csv(tmp_path / family / f"{name}.csv", index=False)
    tasks = "kind,source,target\ntable,plant/a.csv,plant/b.csv\ntable,mill/a.csv,mill/b.csv\n"
    (tmp_path / "tasks.csv").write_text(tasks)
    pairs = read_pairs(tmp_path / "tasks.csv")
    runs = [replay.adapted(pair) for pair in pairs]
    check = rule_checks.checks(Cases(pairs, dict(zip(pairs, runs, strict=True)).get))[0]
    rows = pd.DataFrame(left_out.left_out(runs, left_out.searched(check)))
    assert rows.shipped.min() > 95 and rows.shipped.mean() > rows.plain_mean.mean() + 5
    assert "| table | 2 | 2 |" in left_out.headline(rows)
    row = paper_votes.compared(pairs[0], runs[0])
    assert row["Kept model"] == rows.shipped[0] and row["With both votes"] > 95
