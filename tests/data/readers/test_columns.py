"""What a column is taken for, and the numbers that come of it."""

import re
from dataclasses import replace

import numpy as np
import pytest

from artn_jax.data.modalities import content_order
from artn_jax.data.readers.meaning import columns, survey
from artn_jax.data.readers.meaning.domains import split_labels
from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, fitted, matrix, said, table, write

RNG = np.random.default_rng(0)
CODES = RNG.choice(900_000, 30, replace=False) + 100_000
SENTENCES = [f"Sentence {number} has enough words, surely" for number in range(30)]


@pytest.mark.parametrize(
    "name, cells, kind",
    [
        ("customer_no", CODES, "an id"),
        ("patientid", CODES, "an id"),
        ("SampleID", [f"s{code}" for code in CODES], "an id"),
        ("contact", CODES + 7_000_000_000, "an id"),
        ("Kundennr", CODES, "an id"),
        ("SEQN", 73_000 + RNG.choice(40, 30, replace=False), "an id"),
        ("subject", [1, 2, 3] * 10, "Categories"),
        ("user", [0, 1, 2] * 10, "Numbers"),
        ("stay", ["1 day", *(f"{days} days" for days in range(2, 31))], "in days"),
        ("glucose", [f"{value} mg/dL" for value in range(30)], "in mg/dL"),
        ("heat", [f"{value}°C" for value in range(30)], "in °C"),
        ("place", RNG.permutation(30), "a row counter"),
        ("when", [f"{day + 1} Jan 2024" for day in range(30)], "dates"),
        ("income", CODES, "Numbers"),
        ("AMOUNT_PAID", CODES, "Numbers"),
        ("URIC_ACID", CODES / 1e5, "Numbers"),
        ("education_num", [9, 10, 13] * 10, "Numbers"),
        ("day", [20240101 + day for day in range(30)], "dates"),
        ("SUBJECTID", [101, 102, 103] * 10, "Categories"),
        ("shirt", ["2XL", "3XL"] * 15, "Categories"),
        ("site_id", [1, 2, 3] * 10, "Categories"),
        ("area", ["02134", "90210", "94105-1234"] * 10, "Categories"),
        ("zip", [90210, 10001, 60614] * 10, "Categories"),
        ("rating", [0, 1, 2, 3, 4, "5+"] * 5, "Categories"),
        ("notes", SENTENCES, "Text"),
    ],
)
def test_kinds_of_column(tmp_path, name, cells, kind):
    notes = domains(table(tmp_path, **{name: cells})).notes
    assert any(f"{name} ({kind})" in x or x.startswith(kind) and name in x for x in notes), notes


@pytest.mark.parametrize(
    "cells, values",
    [
        ("950 1.200 12.500", [950, 1200, 12500]),
        ("$950 $1,200 $12,500", [950, 1200, 12500]),
        ("1,250 2,5 -3", [1.25, 2.5, -3]),
        ("0.125 1.200 950", [0.125, 1.2, 950]),
        ("72\xa0kg 80,5kg 64\xa0KG", [72, 80.5, 64]),
        ("1\xa0day 2\xa0Days 30\xa0days", [1, 2, 30]),
        ("1.5 . –", [1.5, np.nan, np.nan]),
        ("(1.5) 2.5- −3", [-1.5, -2.5, -3]),
        ("12% 1'234'567 1e3", [0.12, 1234567, 1000]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, cells, values):
    rows = "".join(f"{cell};{label}\n" for cell, label in zip(cells.split(" "), "aba", strict=True))
    found = domains(write(tmp_path / "a.csv", "x;label\n" + rows))
    np.testing.assert_allclose(matrix(found)[:, 0], values)


def test_the_decimal_option_settles_what_a_file_does_not(tmp_path):
    path = write(tmp_path / "a.csv", "a;label\n1.234;x\n2.567;y\n")
    assert matrix(domains(path, decimal=",")).ravel().tolist() == [1234, 2567]
    np.testing.assert_allclose(matrix(domains(path, decimal=".")).ravel(), [1.234, 2.567])


def test_units_must_agree(tmp_path):
    source = table(tmp_path, mass=[f"{50 + row} kg" for row in range(12)])
    with pytest.raises(ArtnError, match="holds numbers in kg, and has '160 lb'"):
        matrix(domains(source, table(tmp_path, "b.csv", mass=["70 kg", "160 lb"])), "target")
    mixed = table(tmp_path, mass=[f"{50 + row} {'kg' if row % 2 else 'lb'}" for row in range(12)])
    assert "different units (kg, lb)" in said(domains(mixed))


def test_options_correct_the_kinds(tmp_path):
    path = table(tmp_path, Site=[1, 2, 2, 1], leak=[0, 1, 0, 1])
    found = domains(path, categorical=("site",), ignore=("LEAK",))
    assert found.notes[1:] == [
        "Labels are in the column 'label'.",
        "2 classes: a (2), b (2).",
        "Numbers: n.",
        "Categories: Site (2).",
        "Left out: leak (--ignore).",
    ]
    with pytest.raises(ArtnError, match="--ignore names lake, which .* lacks"):
        domains(path, ignore=("lake",))


@pytest.mark.parametrize(
    "ours, theirs, wanted",
    [
        (["TRUE", "FALSE"], [1, 0], [[0, 1], [1, 0]]),
        ([1, 0], ["True", "False"], [[1], [0]]),
        (["Red", "Blue"], ["RED", "blue"], [[0, 1], [1, 0]]),
        (["02134", "90210"], [2134, "90210.0"], [[1, 0], [0, 1]]),
    ],
)
def test_the_target_may_spell_values_its_own_way(tmp_path, ours, theirs, wanted):
    found = domains(table(tmp_path, c=ours * 3), table(tmp_path, "b.csv", c=theirs))
    assert matrix(found, "target")[:, :-1].tolist() == wanted and not found.warnings


def test_categories_keep_their_spelling_and_old_ones_still_match(tmp_path):
    found = domains(table(tmp_path, c=["New York", "OSLO", "new york", "New York"]))
    assert fitted(found).preprocessor.input_names() == ["c=New York", "c=OSLO", "n"]
    old = [{"name": "c", "categories": ["new york", "oslo"]}]
    assert columns.to_matrix(found.target.content, old).argmax(1).tolist() == [0, 1, 0, 0]


def test_useless_target_columns_are_named(tmp_path):
    source = table(tmp_path, c=["red", "blue"] * 3)
    text = said(domains(source, table(tmp_path, "b.csv", c=["rot", "blau"], n=["", "NA"])))
    assert "100% of the column 'c' is no known category" in text and "are empty: n." in text
    with pytest.raises(ArtnError, match="missing the column c,"):
        fitted(domains(source, table(tmp_path, "b.csv", d=[1, 2])))


def test_text_is_handed_on(tmp_path):
    found = domains(table(tmp_path, review=[*SENTENCES, ""]))
    assert columns.to_texts(found.target.content, found.source.survey.texts) == [*SENTENCES, ""]
    short = table(tmp_path, x=["fine", "awful", "fine", "fine"])
    assert domains(short, kind="text").source.survey.texts == ["x"]


def test_the_own_id_column_is_kept_as_typed(tmp_path):
    ids = domains(table(tmp_path, site_id=[1, 1, 1], Id=["007", "008", "012"])).target.ids
    assert (ids.name, ids.values) == ("Id", ["007", "008", "012"])
    assert domains(table(tmp_path, site_id=[1, 1, 2, 2])).target.ids is None


def test_sources_are_joined_by_name(tmp_path):
    first = write(tmp_path / "a.csv", "id,x,c,own,label\n1,1.5,u,1,p\n2,2.5,u,1,q\n3,1,u,1,q\n")
    second = write(tmp_path / "b.csv", "LABEL;C;X;ID\nq;v;3,5;1\nr;v;4,5;2\nr;v;1;3\n")
    found = domains(first, second, first)
    assert matrix(found)[:, 1:].tolist() == [[0, 1.5], [0, 2.5], [0, 1], [1, 3.5], [1, 4.5], [1, 1]]
    assert found.labels.tolist() == [0, 1, 1, 1, 2, 2]
    assert found.origins.tolist() == [0, 0, 0, 1, 1, 1]
    assert "ID (an id), own (not in every source)" in said(found)


def test_numeric_takes_back_a_column_that_looks_like_an_id(tmp_path):
    values = list(range(2000, 9000, 200))
    path = table(tmp_path, reynolds_number=values)
    assert re.search(r"reynolds_number \(an id\).*--numeric", said(domains(path)))
    assert re.search(r"reynolds_number \(an id\).*--numeric", said(domains(path, path, path)))
    for paths in ([path], [path] * 3):
        found = domains(*paths, numeric=("Reynolds_Number",))
        assert matrix(found, "target")[:, 1].tolist() == values and found.target.ids is None
    with pytest.raises(ArtnError, match="--numeric names mach"):
        domains(path, numeric=("mach",))
    with pytest.raises(ArtnError, match="both name n"):
        domains(path, numeric=("n",), categorical=("n",))


def test_each_column_is_judged_once(tmp_path, monkeypatch):
    judged, kind_of = [], survey.kind_of
    monkeypatch.setattr(
        survey, "kind_of", lambda *column: judged.append(column[0]) or kind_of(*column)
    )
    found = domains(table(tmp_path, id=list("wxyz")))
    source, target = (split_labels(one)[0] for one in (found.source, found.target))
    fitted(replace(found, source=source, target=target))
    assert len(content_order(target)) == 4 and target.ids.values == list("wxyz")
    assert judged == ["n", "id"] * 2
