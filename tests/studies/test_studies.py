from dataclasses import replace

import pandas as pd
import pytest

from artn_jax.config import parse_overrides
from artn_jax.runs import run
from artn_jax.studies import catalog, tables
from artn_jax.studies.grid import Claim, Column, Row, Selection, Study, cells
from tests.helpers import SMALL_RUN

TASKS = {"photo": Row("quickstart", parse_overrides(SMALL_RUN[1:]))}


@pytest.mark.parametrize("name", catalog.STUDIES)
def test_every_cell_has_valid_settings_and_every_claim_its_columns(name):
    for study in catalog.STUDIES[name]:
        grid = list(cells(study, Selection(seeds=(0,))))
        assert {cell.column for cell in grid} == set(study.columns)
        assert {side for claim in study.claims for side in claim[1:3]} <= set(study.columns)
        for cell in grid:
            assert cell.column.startswith("source_only") == (cell.settings.method == "source_only")


@pytest.mark.parametrize("name", catalog.STUDIES)
def test_no_two_columns_of_a_study_are_the_same_run(name):
    for study in catalog.STUDIES[name]:
        grid = list(cells(study, Selection(seeds=(0,))))
        # A sweep of two weights crosses the default once for each.
        assert len(grid) - len({cell.settings for cell in grid}) == (name == "dart_weights")


def test_dann_and_source_only_get_the_budget_of_the_papers_method():
    for name in ("digits", "reviews", "office31", "lambda"):
        grid = {
            (c.task, c.column): c.settings for c in cells(catalog.STUDIES[name][0], Selection())
        }
        main = {"office31": "dart", "lambda": "lambda_0.6"}.get(name, "artn")
        pairs = {"source_only": main, "dann": main, "source_only_plus": "joint_plus"}
        for (task, column), ours in grid.items():
            theirs = grid.get((task, pairs.get(column)), ours)
            # A baseline may have a larger discriminator, if it needs one to reach its strength.
            assert sum(ours.model.discriminator) >= sum(theirs.model.discriminator)
            assert replace(ours.model, discriminator=theirs.model.discriminator) == theirs.model
            for key in ("augment", "optimizer", "steps", "batch_size", "data"):
                assert getattr(ours, key) == getattr(theirs, key), (name, task, column)


def test_a_study_outlives_a_failed_run_and_resumes(artn, refused, tmp_path, monkeypatch):
    columns = {"broken": Column("dann", {"data.target": "nowhere"}), "dann": Column("dann")}
    study = Study("Test", TASKS, columns, {"dann": {"photo": 12.3}})
    monkeypatch.setitem(catalog.STUDIES, "digits", (study, study))
    command = "reproduce", "digits", "--workdir", tmp_path, "--steps=3", "--seeds=0,1"
    assert "2 run(s) failed" in refused(*command)
    a, b = pd.read_csv(tmp_path / "digits_runs.csv").accuracy
    row = pd.read_csv(tmp_path / "digits.csv").iloc[0]
    assert [row["mean"], row.standard_error] == pytest.approx(
        [(a + b) / 2, abs(a - b) / 2], abs=1e-3
    )
    monkeypatch.setattr(run, "fit", None)
    assert "[12.3]" in artn(*command, "--methods=dann").out
    assert "1 run(s) failed" in refused(*command, "--methods=dann", "--seeds=0", "--steps=4")


@pytest.mark.parametrize("name", ["regularizer", "discrepancy", "dart_weights"])
def test_analyses_write_their_measures_and_figure(name, artn, tmp_path, monkeypatch):
    study = catalog.with_tasks(catalog.STUDIES[name][0], TASKS, "test")
    monkeypatch.setitem(catalog.STUDIES, name, (study, study))
    column = list(study.columns)[0]
    artn("reproduce", name, "--workdir", tmp_path, "--steps=3", "--seeds=0", "--methods", column)
    table = pd.read_csv(tmp_path / f"{name}.csv")
    assert tuple(table.measure) == study.measures and table["mean"].notna().all()
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "gaps, outcome",
    [
        ((2, 2.2, 1.8), "held"),
        ((-2, -2.2, -1.8), "did not hold"),
        ((2, -1, 1), "within seed noise"),
    ],
)
def test_claims_are_judged_against_seed_noise(gaps, outcome):
    rows = [("t", c, s, 80 + s + gap * (c == "a")) for s, gap in enumerate(gaps) for c in "ab"]
    runs = pd.DataFrame(rows, columns=["task", "column", "seed", "accuracy"])
    assert tables.judge_claim(Claim("a beats b", "a", "b"), runs)[-1] == outcome


def test_a_gain_that_every_seed_has_is_not_shown_if_the_tasks_disagree():
    gains = {"t": 6, "u": -1, "v": 1}
    rows = [(t, c, s, s + gains[t] * (c == "a")) for t in gains for s in range(3) for c in "ab"]
    runs = pd.DataFrame(rows, columns=["task", "column", "seed", "accuracy"])
    by_seed, by_task = (Claim("", "a", "b", unit=unit) for unit in ("seed", "task"))
    assert tables.judge_claim(by_seed, runs)[-2:] == ["3 seeds", "held"]
    assert tables.judge_claim(by_task, runs)[1:] == ["+2.00", "± 8.96", "3 tasks", "not shown"]
