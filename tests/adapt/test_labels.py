"""Rounds of labels: `to_label.csv` and `--labels`."""

import pandas as pd
import pytest

from artn_jax.adapt.folder.answers import read_answers
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError
from tests.adapt.conftest import STEPS, read_csv
from tests.helpers import results


def fill_in(run, truth, count):
    asked = pd.read_csv(run / "to_label.csv", dtype={"label": str})
    assert list(asked.columns) == ["input", "label"] and asked.label.isna().all()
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
    rows = truth.index[truth == "007"][:12]
    pd.DataFrame({"input": rows, "label": "grösser"}).to_csv(tmp_path / "new.csv", index=False)
    printed = again("--labels", tmp_path / "new.csv")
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


@pytest.mark.parametrize(
    "text",
    [
        "input,label\n2,cat\n0,'=dog\n1,\n",
        "\ufeffInput;Label;note\r\n2.0; cat ;sure\r\n;;\r\n0;=dog;\r\n1;?;\r\n",
        "label\tinput\ncat\t2\n=dog\t0\nCat\t2\n",
    ],
)
def test_answers_are_read_as_spreadsheets_save_them(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_answers(tmp_path / "a.csv", range(3), ["cat"], Reading()) == {2: "cat", 0: "=dog"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input,label\n9,cat\n", "inputs that the target lacks: '9'"),
        ("input,label\n1,cat\n1,dog\n", "both 'cat' and 'dog'"),
        ("row,class\n1,cat\n", "needs the columns input and label"),
        ("input,label,confidence\n1,cat,0.9\n", "holds a model's predictions"),
    ],
)
def test_bad_answers_are_refused(text, message, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ArtnError, match=message):
        read_answers(tmp_path / "a.csv", range(3), ["cat"], Reading())
