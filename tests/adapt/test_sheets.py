"""The files that a person fills in: what they carry, and how their labels find their examples."""

import io

import numpy as np
import pandas as pd
import pytest

from artn_jax.adapt.checks import is_like_chance
from artn_jax.adapt.folder import labelling, rounds, sheets
from artn_jax.adapt.folder.answers import Index, read_answers
from artn_jax.adapt.scoring import Target, split_target
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError

NOTES = ["=1+1", 'a "b", c\nd; e', "größe", "@x", "plain", "more"]
FRAME = pd.DataFrame(
    {"id": [f"k{n}" for n in range(6)], "confidence": [-1.5, 2, 3, 4, 5, 5], "note": NOTES}
)


def target_of(frame):
    examples, labels = split_target(opening.from_memory("target", frame))
    return Target(examples, np.arange(len(frame)), frame[["confidence"]].to_numpy(), labels)


def filled(frame, rows):
    """A sheet of these rows, in which each label is the row's number."""
    purposes = dict.fromkeys(rows, sheets.TRAIN)
    return sheets.questions(target_of(frame), purposes, {row: f"c{row}" for row in rows})


@pytest.fixture
def read(tmp_path):
    def answers(content, frame=None, encoding=None):
        path = tmp_path / "a.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        index = Index(range(3)) if frame is None else labelling.index_of(target_of(frame))
        return read_answers(path, index, ["cat"], Reading(encoding=encoding))

    return answers


def test_a_sheet_carries_ids_and_values_and_no_formula():
    text = sheets.questions(target_of(FRAME), dict.fromkeys([2, 0, 1, 3], sheets.TRAIN))
    sheet = pd.read_csv(io.StringIO(text))
    assert list(sheet) == [
        "input",
        "label",
        "id",
        "confidence (in the target)",
        "note",
        "fingerprint",
    ]
    assert sheet.id.tolist() == ["k2", "k0", "k1", "k3"] and sheet.iloc[1, 3] == -1.5
    assert sheet.note.tolist() == ["größe", "'=1+1", NOTES[1], "'@x"]
    assert text.startswith("\ufeff") and sheets.is_blank(text.encode(), text)
    assert sheets.is_blank(b"input,label\r\n3,\r\n", text)
    for edited in (sheet.assign(label="cat"), sheet.assign(remark="look again")):
        assert not sheets.is_blank(edited.to_csv(index=False).encode(), text)


@pytest.mark.parametrize("columns", [["id", "confidence", "note"], ["confidence"]])
@pytest.mark.parametrize("seed", range(4))
def test_labels_follow_their_examples_through_any_sorting(read, columns, seed):
    frame = FRAME[columns]
    moved = frame.sample(frac=1, random_state=seed)
    answers = read(filled(frame, range(6)), moved)
    assert len(answers.labels) == 6 and not answers.by_number
    for row, label in answers.labels.items():
        assert moved.iloc[row].equals(frame.iloc[int(label[1])])


def test_a_label_is_never_put_on_the_example_that_took_its_place(read):
    frame = FRAME[["confidence"]]
    with pytest.raises(ArtnError, match="no longer holds: '1'"):
        read(filled(frame, [0, 1]), frame.drop(1))


def test_without_a_matching_fingerprint_ids_decide_and_then_row_numbers(read, caplog):
    changed = FRAME.assign(confidence=FRAME.confidence + 9)[::-1]
    assert read(filled(FRAME, [0]), changed).labels == {5: "c0"}
    assert "No fingerprint" in caplog.text
    assert read("ID,label\nk1,cat\n", changed).labels == {4: "cat"}
    assert read("input,label\n1,cat\n", changed).by_number == {1}
    with pytest.raises(ArtnError, match="ids that the target lacks or repeats: 'k9'"):
        read("id,label\nk9,cat\n", FRAME)


def test_only_labels_on_the_wrong_rows_look_like_chance():
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        labels = rng.integers(3, size=30)
        answers = np.where(rng.random(30) < 0.6, labels, rng.integers(3, size=30))
        found.append([is_like_chance(x, [answers]) for x in (labels, rng.permutation(labels))])
    in_place, shuffled = np.mean(found, axis=0)
    assert in_place < 0.03 and shuffled > 0.93


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("input,label\n0,?\n2,cat\n", {1: "slip", 2: "cat"}),
        ("input,label\n0,cat\n1,\n", {0: "cat"}),
        ("input,label\n1,\n2,cat\n", {0: "cat", 1: "slip", 2: "cat"}),
        ("input,label,fingerprint\n0,cat,train-a\n1,,train-b\n", {0: "cat", 1: "slip"}),
    ],
)
def test_a_label_is_withdrawn_but_not_by_another_copy_of_the_questions(read, text, wanted):
    assert read(text).added_to({0: "cat", 1: "slip"}) == wanted


@pytest.mark.parametrize("gap", ["null", "#N/A", "???", "NA", "-", "nan"])
def test_a_gap_is_no_class(read, gap):
    assert read(f"input,label\n0,cat\n1,{gap}\n").labels == {0: "cat"}


def test_a_sheet_is_utf8_whatever_the_data_is_unless_it_was_saved_otherwise(read):
    text = "input,label\n0,größe\n"
    for content in (text, text.encode("cp1252")):
        assert read(content, encoding="cp1252").labels == {0: "größe"}
    with pytest.raises(ArtnError, match="--encoding utf-8,utf-8,cp1252"):
        read(text.encode("cp1252"))


def test_unknown_is_remembered_until_it_is_undone():
    first = rounds.following(None, [], None, True)
    assert rounds.following(first, [], None, None) == first
    assert rounds.following(first, [], None, False) == rounds.Round(1)


@pytest.mark.parametrize(
    "text",
    [
        "input,label\n2,cat\n0,'=dog\n1,\n",
        "\ufeffInput;Label;note\r\n2.0; cat ;sure\r\n;;\r\n0;=dog;\r\n1;?;\r\n",
        "label\tinput\ncat\t2\n=dog\t0\nCat\t2\n",
    ],
)
def test_answers_are_read_as_spreadsheets_save_them(read, text):
    assert read(text).labels == {2: "cat", 0: "=dog"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input,label\n9,cat\n", "inputs that the target lacks: '9'"),
        ("input,label\n1,cat\n1,dog\n", "both 'cat' and 'dog'"),
        ("row,class\n1,cat\n", "needs the columns input and label"),
        ("input,label,confidence\n1,cat,0.9\n", "holds a model's predictions"),
    ],
)
def test_bad_answers_are_refused(read, text, message):
    with pytest.raises(ArtnError, match=message):
        read(text)


def test_of_a_workbook_the_first_table_is_read_and_named(tmp_path, caplog):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, rows in (("final", [0]), ("draft", [0, 1, 2])):
            pd.DataFrame({"input": rows, "label": name}).to_excel(
                book, sheet_name=name, index=False
            )
    with caplog.at_level("INFO", "artn_jax"):
        found = read_answers(tmp_path / "a.xlsx", Index(range(3)), ["cat"], Reading())
    assert found.labels == {0: "final"} and "the sheet 'final'" in caplog.text
    assert "--sheet" not in caplog.text
