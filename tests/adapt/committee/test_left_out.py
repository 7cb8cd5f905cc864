"""The benchmarks that judge the rules and the candidates."""

from types import SimpleNamespace

import pandas as pd
import pytest

from artn_jax.studies.pairs.tasks import read_pairs
from benchmarks import left_out, paper_votes
from tests.adapt.committee.problems import blobs, drifted


def test_the_range_is_refitted_without_the_family_that_it_is_tried_on():
    needs = {"usual": 0.1, "easy": 0.2, "hard": 0.6}
    holds = pd.DataFrame({x: {f: x >= need for f, need in needs.items()} for x in left_out.REACHES})
    assert [left_out.reach_without(family, holds) for family in needs] == [0.6, 0.6, 0.2]


def test_a_family_of_many_pairs_counts_once_and_never_in_its_own_choice(monkeypatch):
    scores = [("many", 61, 60)] * 9 + [("one", 60, 65), ("tried", 90, 20)]
    runs = [SimpleNamespace(family=family, scores=both) for family, *both in scores]
    monkeypatch.setattr(left_out, "judged", lambda run, place: {"accuracy": run.scores[place]})
    table = left_out.by_family(runs, "accuracy", {False: 0, True: 1})
    assert [left_out.best_without(family, table) for family in ("tried", "one")] == [True, False]
    assert "| rule | -23.33 | 0 | 1 |" in left_out.earnings({"rule": table})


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
    runs = [left_out.adapted(pair) for pair in pairs]
    rows = pd.DataFrame(left_out.left_out(runs, left_out.searched(runs)))
    assert rows.shipped.min() > 95 and rows.shipped.mean() > rows.plain_mean.mean() + 5
    assert "| table | 2 | 2 |" in left_out.headline(rows)
    row = paper_votes.compared(pairs[0], runs[0])
    assert row["Kept model"] == rows.shipped[0] and row["With both votes"] > 95
