"""Which column holds the labels, and which classes they name."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from artn_jax.data.readers.meaning.domains import split_labels
from artn_jax.data.readers.meaning.labels import class_numbers, find_classes
from artn_jax.errors import ArtnError
from artn_jax.inference.predict import as_text
from tests.data.readers.helpers import domains, fitted, said, table

MEASURED = np.random.default_rng(0).normal(size=60).round(3)


@pytest.mark.parametrize(
    "labels, classes, remark",
    [
        ("Y N y Y n N", ("N", "Y"), "'y' as 'Y'"),
        ("1 2 1.0 01 1 2e0 2", ("1", "2"), "'01' as '1'"),
        ("0.5 1.5 0.50 0.5 1.5", ("0.5", "1.5"), "'0.50' as '0.5'"),
        ("TRUE FALSE 1 0 TRUE FALSE", ("FALSE", "TRUE"), "'1' as 'TRUE'"),
        ("cat dog NA cat", ("cat", "dog"), "'NA' is taken for a gap"),
        ("EU AS NA EU", ("AS", "EU", "NA"), "'NA' is taken for a class"),
        ("None Mild Severe", ("Mild", "None", "Severe"), "3 classes"),
        ("sea_lion sea-lion seal", ("sea-lion", "sea_lion", "seal"), "differ only in punctuation"),
        ("a|b b|c a|b", ("a|b", "b|c"), "Multi-label"),
        ("1 2 1,2 " * 3, ("1", "1,2", "2"), "Multi-label"),
        ("A a b c d e f g h i j", tuple("Aabcdefghij"), "differ only in case"),
    ],
)
def test_spellings_of_classes(tmp_path, labels, classes, remark):
    found = domains(table(tmp_path, label=labels.split()))
    assert found.classes == classes and remark in said(found) and not found.unknown


@pytest.mark.parametrize(
    "labels, wanted",
    [
        (MEASURED, "add --regression"),
        ((MEASURED * 1e5).astype(int), "add --regression"),
        ([f"{value} kg" for value in MEASURED], "add --regression"),
        ([f"row{number}" for number in range(30)], "Nearly every label"),
        (["cat", "dog", "cat|dog"], "Multi-label"),
        (["0 1 1", "1 0 0"], "Multi-label"),
        (["a", "a"], "only one class"),
        ([number // 2 for number in range(10_002)], "limit is 5,000"),
    ],
)
def test_what_is_not_a_class_is_refused(tmp_path, labels, wanted):
    with pytest.raises(ArtnError, match=wanted):
        domains(table(tmp_path, label=labels))


def test_numbers_can_be_declared_classes(tmp_path):
    path = table(tmp_path, label=[0.5, 1.5, 2.5, 0.5])
    assert domains(path, categorical=("label",)).classes == ("0.5", "1.5", "2.5")


def test_a_coordinate_is_not_the_label(tmp_path):
    xyz = dict.fromkeys("xyz", MEASURED) | {"label": None}
    source = table(tmp_path, activity=["sit", "walk"] * 30, **xyz)
    assert domains(source, table(tmp_path, "b.csv", **xyz)).label_name == "activity"
    with pytest.raises(ArtnError, match="--label-column"):
        domains(source)


def test_a_usual_name_and_a_column_that_the_target_lacks_are_ambiguous(tmp_path):
    both = {"class": [1, 2, 3, 1, 2, 3], "label": None}
    source = table(tmp_path, survived=[0, 1] * 3, **both)
    with pytest.raises(ArtnError, match="could be class, or survived"):
        domains(source, table(tmp_path, "b.csv", **both))


def test_one_hot_columns(tmp_path):
    flags = {"label_cat": [1, 0, 0], "label_cow": [0, 1, 1], "label": None}
    found = domains(table(tmp_path, **flags))
    assert found.classes == ("cat", "cow") and found.target_labels.tolist() == [0, 1, 1]
    assert [column["name"] for column in found.source.survey.columns] == ["n"]
    with pytest.raises(ArtnError, match="Multi-label"):
        domains(table(tmp_path, **flags | {"label_cat": [1, 1, 0]}))


def test_target_labels_are_matched_by_name(tmp_path):
    source = table(tmp_path, label=["007", "b"])
    found = domains(source, table(tmp_path, "b.csv", label=["B", "7", "new", "NA", ""]))
    assert found.target_labels.tolist() == [1, 0, -1, -1, -1] and found.unknown == ["new"]
    assert class_numbers(["TRUE", "false"], ["0", "1"])[0].tolist() == [1, 0]
    assert class_numbers(["y", "Y"], ["N", "Y", "y"])[0].tolist() == [2, 1]


@given(st.lists(st.integers(-(10**18), 10**18), min_size=2, unique=True))
def test_integer_labels_come_back_as_typed(numbers):
    typed = list(map(str, numbers))
    classes = find_classes(typed, "file")
    assert [as_text(classes[i]) for i in class_numbers(typed, classes)[0]] == typed


@pytest.mark.parametrize("form", ["table", "one-hot", "multi-label", "list", "folders"])
def test_splitting_leaves_no_trace_of_the_labels(tmp_path, form):
    names, flags = ["cat", "cow"], {"label_cat": [1, 0], "label_cow": [0, 1], "label": None}
    for place, name in enumerate(names):
        (tmp_path / "folders" / name).mkdir(parents=True)
        for path in (f"folders/{name}/0.png", f"{place}.png"):
            Image.new("L", (8, 8), 99 * place).save(tmp_path / path)
    source = target = tmp_path / "folders"
    if form == "list":
        source = target = table(tmp_path, path=["0.png", "1.png"], n=None, label=names)
    elif form != "folders":
        source = target = table(tmp_path, **({"label": names} if form == "table" else flags))
    if form == "multi-label":
        target = table(tmp_path, "b.csv", **flags | {"label_cat": [1, 1]})
    found = domains(source, target)
    bare, labels = split_labels(found.target)
    assert labels == ([None, None] if form == "multi-label" else names)
    assert (bare.labels, bare.folders, bare.label_name) == ([None, None], None, None)
    assert bare.table is None or bare.table.names in (("n",), ("path",))
    assert bare.names == found.target.names
    result = fitted(replace(found, source=split_labels(found.source)[0], target=bare))
    np.testing.assert_array_equal(result.target, fitted(found).target)
    if bare.kind == "table":
        assert bare.preview(np.array([1])) == (["n"], [["1.5"]])
        assert result.preprocessor.header[1].startswith("label")  # For files without a header.


@pytest.mark.parametrize(
    "source, target, classes, remark",
    [
        ("-1 0 1 2", "0 -1", "0 1 2", "-1 is taken to mean no label"),
        ("-1.0 cat dog", "cat dog", "cat dog", "-1 is taken to mean no label"),
        ("-1 1", "-1 -1", "-1 1", "2 classes"),
        ("-1 0 1", "0 -1", "-1 0 1", "-1 is taken for a class"),
        ("-1 0 1", "-1 -1", "0 1", "every label of the target"),
        ("-2 -1 0 1 2", "0 -1", "-2 -1 0 1 2", "5 classes"),
        ("a b Unknown", "unknown Unknown", "a b", "every label of the target"),
        ("a b Unknown", "a Unknown", "a b Unknown", "'Unknown' is taken for a class"),
        ("a b", "Unknown Unknown", "a b", "so it has no labels"),
        ("a b c", "c c", "a b c", "3 classes"),
    ],
)
def test_no_label_is_not_a_class(tmp_path, source, target, classes, remark):
    found = domains(
        table(tmp_path, label=source.split()), table(tmp_path, "b.csv", label=target.split())
    )
    assert found.classes == tuple(classes.split()) and remark in said(found) and not found.unknown
    for typed, numbers in ((source, found.labels), (target, found.target_labels)):
        assert numbers.tolist() == [
            found.classes.index(x) if x in found.classes else -1 for x in typed.split()
        ]


def test_minus_one_can_be_declared_a_class(tmp_path):
    assert len(domains(table(tmp_path, label=[-1, 0, 1, 2]), categorical=("label",)).classes) == 4


def test_a_source_without_labels_or_without_a_shared_class_is_named(tmp_path):
    first = table(tmp_path, label=["cat", "dog"])
    with pytest.raises(ArtnError, match="b.csv has no labels"):
        domains(first, table(tmp_path, "b.csv", label=["", ""]), first)
    found = domains(first, table(tmp_path, "c.csv", label=[0, 1]), first)
    assert "share no class" in found.warnings[0] and "c.csv has 0, 1" in found.warnings[0]
    assert not domains(first, table(tmp_path, "d.csv", label=["dog", "fox"]), first).warnings
