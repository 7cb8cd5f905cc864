"""A researcher's own table: `artn suite --methods`, and `suite` in Python."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import artn_jax as aj
from artn_jax.runs import loop
from artn_jax.studies import significance
from artn_jax.studies.pairs import comparison_tables
from artn_jax.studies.pairs.comparison import columns_of

KEYS = {"steps": 30, "steps_per_call": 30, "batch_size": 16, "model.hidden": (8,)}
KEYS |= {"optimizer.learning_rate": 0.05}


def write_domain(path, seed, shift=0.0, classes="pq"):
    labels = np.arange(60) % 2
    x = np.random.default_rng(seed).normal(size=(60, 3)) + 6 * labels[:, None] + shift
    frame = pd.DataFrame(x).add_prefix("x").assign(label=np.array(list(classes))[labels])
    frame.to_csv(path, index=False)


@pytest.fixture
def tasks(tmp_path):
    write_domain(tmp_path / "a.csv", 0)
    write_domain(tmp_path / "b.csv", 1, shift=8)
    (tmp_path / "tasks.csv").write_text("source,target\na.csv,b.csv\n")
    return tmp_path / "tasks.csv"


@pytest.fixture
def trained(monkeypatch):
    """The names of the methods that have been trained since it was last cleared."""
    names, fit = [], loop.fit
    monkeypatch.setattr(loop, "fit", lambda r, *rest: names.append(r.method.name) or fit(r, *rest))
    return names


def test_the_command_gives_the_table_and_follows_the_targets_labels(tasks, trained, artn):
    out, flags = tasks.parent / "out", [f"--config.{key}={x}" for key, x in KEYS.items()]
    command = "suite", tasks, "--workdir", out, "--methods", "adabn", *flags
    text = artn(*command, "--seeds", "0,1").out
    assert "| source_only | 50.0 ± 0.0 | 50.0 ± 0.0 |" in text
    assert "| adabn | source_only | +50.0 ± 0.0 | 2 seeds |" in text
    assert r"adabn & 100.0 $\pm$ 0.0 & 100.0 $\pm$ 0.0 \\" in (out / "summary.tex").read_text()
    assert "| adabn | 100.0 | 100.0 |" in artn(*command, "--seeds", "1").out and len(trained) == 4

    write_domain(tasks.parent / "b.csv", 1, shift=8, classes="qp")
    assert "| adabn | 0.0 | 0.0 |" in artn(*command, "--seeds", "1").out


@pytest.mark.slow
def test_a_cell_is_reused_only_while_its_data_keys_and_loss_are_the_same(tasks, trained):
    def run(power=2, rates=(0.1,), **keys):
        term = aj.Term("size", lambda context: (context.target.features**power).mean(), 0.01)
        methods = [aj.get_method("dann").with_term(term)]
        trained.clear()
        grid = {"objective.reversal": rates}
        return aj.suite(tasks, tasks.parent / "out", methods, [0], KEYS | keys, grid)

    first = run()
    names = ["source_only", "dann+size objective.reversal=0.1"]
    assert list(first.column) == names and first.accuracy[1] > 90
    assert run(log_every=7).equals(first) and trained == []
    assert len(run(power=4)) == 2 and trained == ["dann"]
    assert len(run(rates=(0.1, 0.2))) == 3 and trained == ["dann"]
    write_domain(tasks.parent / "a.csv", 5)
    assert len(run()) == 2 and trained == ["source_only", "dann"]


@pytest.mark.slow
def test_auto_is_scored_by_the_model_that_it_keeps(tasks):
    runs = aj.suite(tasks, tasks.parent / "out", ["auto"], [0], KEYS)
    assert runs.accuracy[0] == 50 and runs.accuracy[1] > 90


def test_a_grid_gives_source_only_every_key_but_those_that_would_make_it_adapt():
    grid = {"objective.domain": [0.5, 2], "steps": [5]}
    columns = columns_of(["dann"], {"objective.entropy": 1, "batch_size": 4}, grid)
    assert list(columns) == [
        "source_only steps=5",
        "dann objective.domain=0.5 steps=5",
        "dann objective.domain=2.0 steps=5",
    ]
    assert columns["source_only steps=5"].keys == {"batch_size": 4, "steps": 5}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["dan n"]}, "Did you mean"),
        ({"methods": "dann"}, "must be a list"),
        ({"methods": [3]}, "Give a Method"),
        ({"methods": ["dann", aj.Method("dann", ())]}, "Two methods are named dann"),
        ({"seeds": []}, "seeds must be a list"),
        ({"keys": {"seed": 1}}, "list the seeds"),
        ({"grid": {"steps": 5}}, "list of values for steps"),
        ({"grid": {"step": [5]}}, "Did you mean 'steps'"),
        ({"grid": {"steps": [5, 0]}}, "steps must be a finite number of at least 1"),
    ],
)
def test_a_bad_request_is_named_before_anything_is_written(tasks, arguments, message):
    with pytest.raises(aj.ArtnError, match=message):
        aj.suite(tasks, tasks.parent / "out", **{"methods": ["dann"]} | arguments)
    assert not (tasks.parent / "out").exists()


def random_runs(seed, tasks=("t", "u", "v"), columns=("a", "b")):
    cells = pd.MultiIndex.from_product([tasks, columns, range(3)], names=["task", "column", "seed"])
    accuracy = np.random.default_rng(seed).normal(80, 3, len(cells))
    return cells.to_frame(index=False).assign(accuracy=accuracy)


@pytest.mark.parametrize("unit", ["task", "seed"])
@pytest.mark.parametrize("seed", range(3))
def test_a_paired_difference_is_scipys(seed, unit):
    runs = random_runs(seed, tasks=list("tuvw"))
    means = runs.pivot_table("accuracy", unit, "column")
    wanted = stats.ttest_rel(means.a, means.b)
    gap = significance.paired_difference(*(significance.by_seed(runs, x) for x in "ab"), unit)
    assert (gap.p_value, gap.pairs) == pytest.approx((wanted.pvalue, len(means)))
    interval = gap.mean - gap.margin, gap.mean + gap.margin
    assert interval == pytest.approx(tuple(wanted.confidence_interval()))


def test_holm_multiplies_the_smallest_most_and_keeps_the_order():
    adjusted = significance.holm([0.04, np.nan, 0.01, 0.03, 0.9])
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.9])


def test_names_stay_text_and_a_failed_run_is_not_averaged_away():
    runs = random_runs(0, tasks=("a|b", "50%_&"), columns=(r"\input{x}", "<b>"))[:-1]
    text, latex = comparison_tables.as_markdown(runs), comparison_tables.as_latex(runs)
    assert r"| Method | a\|b | 50%\_\& | Mean |" in text
    assert r"| \<b> |" in text and text.count("| failed | failed |") == 1
    assert r"a\textbar{}b & 50\%\_\&" in latex and r"\input" not in latex
