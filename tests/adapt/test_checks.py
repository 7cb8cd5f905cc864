"""`to_check.csv` and `--checks`: the sample, the interval, and what never reaches training."""

import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from artn_jax.adapt import checks, sampling
from artn_jax.adapt.choose import Assessed, Signs, choose
from artn_jax.adapt.folder.answers import Answers, Index
from artn_jax.adapt.folder.classification import class_of_each
from artn_jax.adapt.folder.sample import Check, Sample, divided, drawn
from artn_jax.adapt.hints import make_hints
from artn_jax.adapt.request import Options
from artn_jax.adapt.rules import RULES
from artn_jax.errors import ArtnError
from tests.adapt.conftest import read_csv
from tests.adapt.test_choose import pair
from tests.helpers import assert_close, results, weights

MODELS = [
    Assessed(None, None),
    Assessed(None, None, Signs(**pair(), gain=0.1, changed=0.2, support=0.5)),
]
NOTHING = Answers({})


def simulated(accuracies, filled, skips_hard=False, trials=300, shared=0.0):
    """For targets of 400 examples: the kept model's accuracy, its measurement and the verdict.

    The second model repeats the first on a `shared` part of them.
    """
    rng = np.random.default_rng(0)
    for _ in range(trials):
        are_right = np.array([rng.permutation(400) < 400 * accuracy for accuracy in accuracies])
        are_right[1] = np.where(rng.random(400) < shared, *are_right)
        rows, shares = np.transpose([*sampling.draw(are_right[0] != are_right[1])][:filled])
        found = are_right[:, rows.astype(int)]
        is_skipped = ~found.any(0) & skips_hard
        answered, own = found[:, ~is_skipped], shares[~is_skipped]
        choice = choose(MODELS, RULES, checks.paired(*answered, sampling.weights(own)))
        kept = int(choice.kept == "adapted")
        with mock.patch.object(checks, "_more_to_halve"):  # It would take most of the time.
            measured = checks.measure(answered, own, shares[is_skipped])[kept]
        yield are_right[kept].mean(), measured, choice.verdict


@pytest.mark.parametrize("filled", [50, 25])
def test_rows_on_which_the_models_differ_are_favoured_and_the_estimate_stays_fair(filled):
    trials = list(simulated((0.5, 0.95), filled, shared=0.85))
    assert np.mean([found.low <= truth <= found.high for truth, found, _ in trials]) >= 0.95
    assert abs(np.mean([found.value - truth for truth, found, _ in trials])) < 0.015
    # A plain sample would have two to four such rows, which can prove nothing.
    assert np.mean([verdict == "likely_helped" for _, _, verdict in trials]) > 0.8


def test_every_row_is_drawn_once_and_the_differing_ones_five_times_as_often():
    differs = np.arange(1000) < 40
    rows, shares = np.transpose([*sampling.draw(differs)])
    assert sorted(rows) == list(range(1000))
    assert [differs[rows[:count].astype(int)].sum() for count in (25, 50)] == [5, 10]
    np.testing.assert_array_equal(shares, np.where(rows < 40, 0.04, 0.96))
    assert {share for _, share in sampling.draw(np.arange(10) < 5)} == {1}


def test_uneven_weights_decide_the_comparison():
    before, after = np.arange(12) < 3, np.arange(12) >= 3
    plain = checks.paired(before, after, np.ones(12))
    weighted = checks.paired(before, after, np.where(before, 20.0, 1.0))
    assert (plain.wins, plain.losses) == (weighted.wins, weighted.losses) == (9, 3)
    assert [choose(MODELS, RULES, x).kept for x in (plain, weighted)] == ["adapted", "source_only"]


@pytest.mark.parametrize("filled", [50, 25])
@pytest.mark.parametrize(
    "accuracies", [(0.5, 0.5), (0.8, 0.8), (0.85, 0.7), (0.08, 0.15), (0.95, 0.98)]
)
def test_the_kept_models_interval_holds_in_whole_and_half_filled_files(accuracies, filled):
    trials = list(simulated(accuracies, filled))
    assert np.mean([found.low <= truth <= found.high for truth, found, _ in trials]) >= 0.95
    if accuracies[1] <= accuracies[0]:
        assert np.mean([verdict == "likely_helped" for _, _, verdict in trials]) <= 0.05


def test_skipping_hard_examples_breaks_the_interval_but_not_the_stated_floor():
    trials = list(simulated((0.5, 0.5), 50, skips_hard=True))
    assert np.mean([found.low <= truth for truth, found, _ in trials]) < 0.6
    assert np.mean([found.low_with_skipped <= truth for truth, found, _ in trials]) >= 0.95


@pytest.mark.parametrize("hits", [0, 10, 40, 50])
def test_the_interval_is_exact_and_the_promised_labels_halve_it(hits):
    is_right = np.arange(50) < hits
    for models, level in ((1, 0.95), (2, 0.975)):
        found = checks.measure([is_right] * models, np.ones(50))[0]
        assert (found.low, found.high) == pytest.approx(binomtest(hits, 50).proportion_ci(level))
    total = 50 + found.more_to_halve
    later = checks.measure([np.arange(total) < round(total * hits / 50)] * 2, np.ones(total))[0]
    assert 0.47 < (later.high - later.low) / (found.high - found.low) <= 0.5


def divide(stored=None, earlier=(), to_train=NOTHING, to_check=NOTHING, rows=200, **options):
    index, options = Index(range(rows)), Options(**options)
    given, labels = divided(stored, dict(earlier), to_train, to_check, index, options)
    differs = np.arange(rows) < (0 if stored else 20)  # Only the first draw may look at this.
    return given, drawn(stored, labels, given, to_check, differs, index, options)


def answers(rows, purpose=None):
    shares = dict.fromkeys(rows if purpose == "check" else (), 0.9)
    return Answers(dict.fromkeys(rows, "a"), tuple(rows), frozenset(), {purpose}, shares=shares)


def test_the_sample_is_drawn_once_grows_at_its_end_and_leaves_rows_to_label():
    first = divide()[1]
    assert (
        len(set(first.rows)) == 50 and divide(first)[1] == divide(first, ask_checks=9)[1] == first
    )
    larger = divide(first, ask_checks=120)[1]
    assert larger.rows[:50] == first.rows and len(set(larger.rows)) == 120
    assert {check.share for check in larger.checks[50:]} == {0.9}
    assert [len(divide(rows=rows)[1].rows) for rows in (3, 30, 45)] == [0, 0, 15]


def test_no_example_both_trains_and_measures():
    first = divide()[1]
    a, b, c = first.rows[:3]
    given, second = divide(first, to_train=answers([a, b]), to_check=answers([a]))
    assert set(given) == {b} and set(second.labels) == {a} and b not in second.rows
    given, third = divide(second, given, to_train=answers([a]), to_check=answers([b, c]))
    assert set(given) == {b} and set(third.labels) == {a, c}


def test_mixed_up_files_and_chosen_examples_are_refused():
    first = divide()[1]
    other = min(set(range(200)) - set(first.rows))
    for files, message in (
        ({"to_train": answers(first.rows[:2], "check")}, "Give it to --checks"),
        ({"to_train": answers(first.rows)}, "Give it to --checks"),
        ({"to_check": answers([other], "train")}, "Give it to --labels"),
        ({"to_check": answers([other])}, "outside the random sample"),
    ):
        with pytest.raises(ArtnError, match=message):
            divide(first, **files)
    assert divide(to_check=answers([other], "check"))[1].checks == (Check(other, "a", share=0.9),)


def test_gaps_count_as_skipped_and_other_classes_as_mistakes():
    sample = Sample((Check(0, "a"), Check(1), Check(2, "z"), Check(3, None, True), Check(4)))
    assert sample.skipped == [1, 1]
    for unknown, wanted in ((False, [0, -1]), (True, [0, 2])):
        numbers, warnings = class_of_each(
            sample.labels, make_hints("ab", np.ones(2), 5, {}, None, unknown)
        )
        assert numbers.tolist() == wanted and bool(warnings) != unknown


def test_checks_measure_and_choose_but_never_train(again, run, truth):
    sheet, before = pd.read_csv(run / "to_check.csv"), results(run)
    assert len(sheet) == 50 and before["measured_accuracy"] is None
    assert not set(sheet.input) & set(pd.read_csv(run / "to_label.csv").input)
    adapted, rows = weights(run), sheet.input[:40]
    sheet["label"] = [*truth[rows], *[""] * 10]
    sheet.to_csv(run / "to_check.csv", index=False)
    printed = again("--checks", run / "to_check.csv").out
    found, is_right = results(run), read_csv(run / "predictions.csv").label == truth
    measured = found["measured_accuracy"]
    assert (measured["value"], measured["examples"]) == (is_right[rows].mean(), 40)
    assert found["target_accuracy"] == is_right.drop(rows).mean()
    assert measured["low"] < is_right.mean() < measured["high"]
    assert found["verdict"] == "likely_helped" and "40 checked" in found["reason"]
    assert (found["round"], found["given_labels"]) == (0, 0)
    assert_close(weights(run), adapted, 0)
    assert "would halve the interval" in printed and "at most about" not in printed
    assert "measured accuracy is" in (run / "report.html").read_text()


@pytest.mark.slow
def test_checks_serve_later_rounds_and_do_not_change_what_they_train(
    artn, again, run, tables, truth
):
    asked, sheet = (pd.read_csv(run / name) for name in ("to_label.csv", "to_check.csv"))
    asked.assign(label=truth[asked.input].to_numpy()).to_csv(run.parent / "a.csv", index=False)
    plain = shutil.copytree(run, run.parent / "plain")
    inputs = tables / "source.csv", tables / "labelled.csv"
    artn("adapt", *inputs, "--workdir", plain, "--labels", run.parent / "a.csv", "--keep=adapted")

    # These labels are the source-only model's own answers, so it must win.
    artn("predict", run / "source_only", inputs[1], "--output", run.parent / "p.csv")
    sheet["label"] = read_csv(run.parent / "p.csv").label[sheet.input].to_numpy()
    sheet.to_csv(run / "to_check.csv", index=False)
    assert "not used yet" in again().err
    again("--checks", run / "to_check.csv")
    again("--labels", run.parent / "a.csv", "--ask-checks=60")
    found = results(run)
    assert (found["kept"], found["verdict"], found["round"]) == ("source_only", "not_adapted", 1)
    assert (found["measured_accuracy"]["value"], found["measured_accuracy"]["examples"]) == (1, 50)
    trained = (folder / "model.safetensors" for folder in (run / "adapted_model", plain / "model"))
    assert len({path.read_bytes() for path in trained}) == 1
    grown = pd.read_csv(run / "to_check.csv")
    assert grown.input[:50].equals(sheet.input) and grown.label.isna().sum() == 10
    assert not set(grown.input) & {*asked.input, *pd.read_csv(run / "to_label.csv").input}
