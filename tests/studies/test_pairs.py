"""`artn suite`."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from artn_jax import files
from artn_jax.adapt import pipeline
from artn_jax.adapt.request import Options
from artn_jax.cli import command
from artn_jax.errors import ArtnError
from artn_jax.studies.pairs import peers, variants
from artn_jax.studies.pairs.summary import summarize
from artn_jax.studies.pairs.tasks import load, read_pairs
from artn_jax.studies.pairs.trial import calibration_error
from tests.adapt.committee.problems import blobs, drifted


@pytest.fixture
def tasks(tmp_path):
    (tmp_path / "plant").mkdir()
    for seed, name in enumerate("abc"):
        x, labels = blobs([60] * 3, seed, width=6)
        frame = pd.DataFrame(drifted(x, seed)).add_prefix("x")
        frame.assign(label=np.array(list("pqr"))[labels]).to_csv(
            tmp_path / "plant" / f"{name}.csv", index=False
        )
    path = tmp_path / "tasks.csv"
    path.write_text(
        "Kind,Source,Target\ntable,plant/a.csv,plant/b.csv\n,,\nother,plant/c.csv,plant/b.csv\n"
    )
    return path


def test_the_suite_hides_the_labels_scores_the_rest_and_resumes(tasks, tmp_path, monkeypatch):
    plans, adapt = [], pipeline.adapt

    def watched(plan, *arguments):
        plans.append(plan)
        return adapt(plan, *arguments)

    monkeypatch.setattr(pipeline, "adapt", watched)
    arguments = ["suite", tasks, "--workdir", tmp_path / "out", "--config.steps=100", "--ask", 10]
    arguments += ["--kinds", "table", "--variants", "chosen_labels", "--no-peers"]
    command(arguments)
    command(arguments)

    assert len(plans) == 2  # Without labels, to choose the rows, and then with them.
    assert all(p.task.target_test is None for p in plans)
    assert all("label" not in p.task.preprocessor.input_names() for p in plans)
    runs = pd.read_csv(tmp_path / "out" / "runs.csv").set_index("variant")
    assert runs.examples.to_dict() == {"as_is": 180, "chosen_labels": 170}
    assert (runs.accuracy > 90).all() and (runs.source_only < 80).all()
    with pytest.raises(ArtnError, match="differ in 'seed'|differ in seed"):
        command([*arguments, "--config.seed=1"])


@pytest.fixture
def counted(monkeypatch):
    """Replaces training. A run's accuracy is then the size of its target."""
    targets = []

    def run_trial(sources, target, options):
        targets.append(target)
        row = {"source_only": 0, "adapted": 0, "accuracy": len(target), "kept": "adapted"}
        return SimpleNamespace(row=lambda: row | {"examples": len(target)})

    monkeypatch.setattr(variants, "run_trial", run_trial)
    return targets


@pytest.mark.parametrize("is_released", [False, True])
def test_a_run_is_repeated_once_its_file_has_changed(tasks, tmp_path, counted, is_released):
    def run(variant):
        command(["suite", tasks, "--workdir", tmp_path / "out", "--variants", variant])
        return (
            pd.read_csv(tmp_path / "out" / "runs.csv").groupby("variant").accuracy.max().to_dict()
        )

    run("long_tail")
    for path in (tmp_path / "out").glob("*/*.json") if is_released else ():
        files.write_json(
            path, {key: x for key, x in files.read_json(path).items() if key != "data"}
        )
    assert run("one_class")["one_class"] == 60 and "long_tail" in run("long_tail")
    assert len(counted) == 4
    target = tmp_path / "plant" / "b.csv"
    pd.read_csv(target).groupby("label").head(20).to_csv(target, index=False)
    assert run("one_class") == {"one_class": 20}  # The outdated long tails are left out.
    assert run("long_tail")["long_tail"] < 60


def test_reproduce_runs_the_same_variants_on_its_own_pairs(tmp_path, counted, artn, refused):
    arguments = "reproduce", "suite", "--workdir", tmp_path, "--tasks", "sensors"
    for _ in range(2):
        text = artn(*arguments, "--methods", "few_classes,one_class,no_shift", "--steps=5").out
    assert [len(set(target.labels)) for target in counted] == [3, 1, 10]
    assert "| sensors | no_shift | 0 | 360 |" in text
    assert len(pd.read_csv(tmp_path / "suite_runs.csv")) == 3
    assert "1 run(s) failed" in refused(*arguments, "--methods", "one_class", "--steps=6")


def test_the_variants_make_the_domains_that_they_name(tasks, monkeypatch):
    class Sizes:
        def __init__(self, sources, target, options):
            counts = np.unique(target.labels, return_counts=True)[1]
            self.row = lambda: {"from": [len(x) for x in sources], "to": sorted(counts)}

    monkeypatch.setattr(variants, "run_trial", Sizes)
    tasks.write_text(tasks.read_text().replace("other", "table"))
    pairs = read_pairs(tasks)
    first, second = (variants.Case(pair, pairs, Options(), dict) for pair in pairs)
    rarest, middle, largest = variants.long_tail(first)["to"]
    assert rarest < 15 and middle < 35 and largest == 60
    unshifted = variants.unshifted(first)
    assert unshifted["from"] == [108] and sum(unshifted["to"]) == 72
    assert variants.several_sources(first)["from"] == [180, 180]
    assert variants.pooled_sources(first)["from"] == [360]
    assert variants.several_sources(second) is None


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("source,target\nplant/a.csv,plant/b.csv\n", [], "no column 'kind'"),
        ("kind,source,target\ntable,plant/a.csv,gone.csv\n", [], "'gone.csv' does not exist"),
        (None, ["--variants", "sideways"], "sideways"),
        (None, ["--kinds", "sound"], "sound"),
        (None, [], "holds other files"),
    ],
)
def test_bad_requests_are_named(tasks, tmp_path, text, options, message):
    if text:
        tasks.write_text(text)
    with pytest.raises(ArtnError, match=message):
        command(["suite", tasks, "--workdir", tmp_path, *options])


def test_peers_are_scored_on_the_targets_labels(tasks):
    case = variants.Case(read_pairs(tasks)[0], [], Options(), dict)
    same = peers.peer_scores(case.source, case.source, Options())
    assert {"logistic", "boosting"} <= set(same) and min(same.values()) > 95
    assert peers.peer_scores(case.source, case.target, Options())["logistic"] < 80


def test_long_waveforms_have_no_peers(tmp_path):
    x, y = np.sin(np.arange(40)[:, None] + np.arange(3072) / 9), np.arange(40) % 2
    np.savez(tmp_path / "a.npz", X=x, y=y)
    waves = load(tmp_path / "a.npz", Options().reading)
    assert peers.peer_scores(waves, waves, Options()) == {}


def test_calibration_error_weighs_each_bin_by_its_size():
    confidence, right = np.array([0.95, 0.95, 1.0, 0.55]), np.array([True, False, True, True])
    assert calibration_error(confidence, right) == pytest.approx((0.9 + 0.45) / 4)


def test_the_summary_counts_harm_and_missed_ranges():
    runs = pd.DataFrame({"source_only": [80, 70], "accuracy": [70, 90], "estimate": [90, 90]})
    runs = runs.assign(variant="as_is", kind="table", verdict="likely_helped", low=80, high=100)
    text = summarize(runs.assign(calibration_error=0.1))
    assert "| as_is | table | 2 | 75.0 | 80.0 | -10.0 | 1 | 1 |" in text
    assert "| as_is | table | 10.0 | 50% | 20.0 | 0.100 |" in text
