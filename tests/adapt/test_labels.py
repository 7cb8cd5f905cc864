"""Rounds of labels: `to_label.csv` and `--labels`."""

import pandas as pd
import pytest

from tests.adapt.conftest import NAMES, STEPS, read_csv
from tests.helpers import results


def fill_in(run, truth, count):
    asked = pd.read_csv(run / "to_label.csv", dtype={"label": str})
    assert list(asked.columns[:2]) == ["input", "label"] and asked.label.isna().all()
    asked.loc[: count - 1, "label"] = truth[asked.input[:count]].to_numpy()
    asked.to_csv(run / "to_label.csv", index=False)
    return list(asked.input[:count])


def test_two_rounds_lose_nothing_and_score_only_the_other_rows(artn, again, run, tables, truth):
    first = {name: (run / name).read_bytes() for name in ("predictions.csv", "model/model.json")}
    given = fill_in(run, truth, 20)
    typed = (run / "to_label.csv").read_bytes()
    printed = again("--labels", run / "to_label.csv", "--ask=8").out
    assert "20 given for training" in printed and "That is not a measurement" in printed
    assert all((run / "rounds/0" / name).read_bytes() == first[name] for name in first)
    assert (run / "rounds/0/to_label.csv").read_bytes() == typed
    asked = pd.read_csv(run / "to_label.csv").input
    assert len(asked) == 8 and not set(asked) & set(given)

    given += fill_in(run, truth, 5)
    again("--labels", run / "to_label.csv")
    found, right = results(run), read_csv(run / "predictions.csv").label == truth
    assert (found["round"], found["given_labels"], found["target_test_examples"]) == (2, 25, 425)
    assert right[given].all() and found["target_accuracy"] == right.drop(given).mean()
    assert len(pd.read_csv(run / "rounds/2/labels.csv")) == 25
    printed = artn("evaluate", run, tables / "labelled.csv").out
    assert f"{found['target_accuracy']:.2%}" in printed and "25 given for training" in printed

    assert "No label is filled in" in again("--labels", run / "to_label.csv").err
    assert (
        results(run)["round"] == 2 and results(run)["target_accuracy"] == found["target_accuracy"]
    )


@pytest.mark.slow
def test_answers_that_were_not_given_yet_survive_a_repeated_command(again, run, truth):
    fill_in(run, truth, 3)
    typed = (run / "to_label.csv").read_bytes()
    assert "left as it is" in again().err
    assert (run / "to_label.csv").read_bytes() == typed


def test_a_label_may_add_a_class(artn, again, run, tables, truth, tmp_path):
    fill_in(run, truth, 30)
    rows = truth.index[truth == "007"][:12]
    pd.DataFrame({"input": rows, "label": "grösser"}).to_csv(tmp_path / "new.csv", index=False)
    printed = again("--labels", tmp_path / "new.csv")
    assert printed.err.index("labels that this round does not use") < printed.err.index("steps, on")
    assert pd.read_csv(run / "rounds/0/to_label.csv").label.notna().all()
    assert "added as a new class. If you meant 'größe'" in printed.err
    assert (printed.out + printed.err).count("added as a new class") == 1
    assert (read_csv(run / "predictions.csv").label[rows] == "grösser").all()
    assert "source only" in artn("evaluate", run, tables / "labelled.csv").out


@pytest.mark.slow
def test_a_named_method_trains_on_given_labels_too(artn, tables, truth, tmp_path):
    pd.DataFrame({"input": range(15), "label": truth[:15]}).to_csv(tmp_path / "a.csv", index=False)
    inputs, run = (tables / "source.csv", tables / "labelled.csv"), tmp_path / "run"
    options = "--method=joint_plus", "--labels", tmp_path / "a.csv", STEPS
    assert "scale or zero point" in artn("adapt", *inputs, "--workdir", run, *options).err
    found = results(run)
    assert found["method"] == "joint_plus" and found["target_test_examples"] == 435
    assert found["target_accuracy"] > 0.9 and found["estimated_accuracy"]["high"] > 0.9
    assert (read_csv(run / "predictions.csv").label[:15] == truth[:15]).all()


@pytest.mark.slow
def test_labels_follow_their_rows_into_a_sorted_target_or_are_doubted(artn, run, tables, truth):
    given = fill_in(run, truth, 30)
    target = pd.read_csv(tables / "target.csv").sort_values(["p20", "p43"])
    target.to_csv(run.parent / "sorted.csv", index=False)
    command = "adapt", tables / "source.csv", run.parent / "sorted.csv", STEPS, "--workdir"
    printed = artn(*command, run.parent / "new", "--labels", run / "to_label.csv")
    used = pd.read_csv(run.parent / "new/rounds/0/labels.csv")
    assert set(target.index[used.input]) == set(given) and "than chance" not in printed.out

    pd.read_csv(run / "to_label.csv").iloc[:, :2].to_csv(run / "old.csv", index=False)
    assert "than chance" in artn(*command, run.parent / "old", "--labels", run / "old.csv").out


@pytest.mark.slow
def test_a_later_encoding_is_that_of_the_labels_and_a_label_can_be_withdrawn(again, run):
    (run / "a.csv").write_bytes("input,label\n3,größe\n4,slip\n".encode("cp1252"))
    again("--labels", run / "a.csv", "--encoding=cp1252", "--unknown")
    assert len(results(run)["target_recalls"]) == 7
    (run / "a.csv").write_text("input,label\n4,?\n")
    assert "withdraws the label(s) of 4" in again("--labels", run / "a.csv").err
    assert results(run)["given_labels"] == 1
    assert set(results(run)["target_recalls"]) == {*NAMES, "unknown"}
