"""Labels that are numbers to predict."""

import numpy as np
import pytest
import scipy.io

from artn_jax.data.readers.meaning.quantities import read_values
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, for_model, said, table, write
from tests.helpers import write_image

NAN = np.nan


def numbers(*paths, **options):
    return domains(*paths, regression=True, **options)


@pytest.mark.parametrize(
    "cells, wanted, options",
    [
        ("-1|0|1|NA||?|n/a", [-1, 0, 1, NAN, NAN, NAN, NAN], {}),
        ("1.234|2.345|1.200|950", [1.234, 2.345, 1.2, 950], {}),
        ("12.5 mg|3mg|7|-", [12.5, 3, 7, NAN], {}),
        ("$1,200|$3,450|($1,000)", [1200, 3450, -1000], {}),
        ("1,0|0,1|2,25", [1, 0.1, 2.25], {}),
        ("12%|7.5 %", [12, 7.5], {}),
        ("1,234|2,345", [1.234, 2.345], {"decimal": ","}),
        ("1,234|2,345", [1234, 2345], {"decimal": "."}),
        ("3 kg|-999 kg|-999.0|tbd|4 kg", [3, NAN, NAN, NAN, 4], {"missing": ("-999", "TBD")}),
    ],
)
def test_spellings_of_values(tmp_path, cells, wanted, options):
    path = table(tmp_path, label=cells.split("|"))
    found = numbers(path, **options)
    read, _ = for_model(found, path, regression=True, **options)
    by_hand = read_values(cells.split("|"), "to_label.csv", Reading(**options))
    respelled = [[float(x or "nan") for x in one.labels] for one in (found.source, read)]
    for values in (found.values, found.target_values, by_hand, *respelled):
        np.testing.assert_array_equal(values, wanted)
    np.testing.assert_array_equal(found.labels < 0, np.isnan(wanted))


@pytest.mark.parametrize(
    "cells, message",
    [
        ("cat|dog", "not numbers: 'cat'.*drop --regression"),
        ("1|2|<0.5", "'<0.5'. Correct"),
        ("1 mg|2 g", "mix the units"),
        ("$1|€2", "mix the units"),
        ("900|1.2k|3k", "end in k"),
        ("1.5|2,25", "decimal commas and points"),
        ("2.5|2.50|", "Every label .* is 2.5"),
        ("NA|NA", "has no labels"),
        ("1|inf", "below 1e30"),
    ],
)
def test_what_is_no_quantity_is_refused(tmp_path, cells, message):
    with pytest.raises(ArtnError, match=message):
        numbers(table(tmp_path, label=cells.split("|")))


def test_other_columns_settle_the_decimal_mark(tmp_path):
    labels = ["1,234", "2,345"]
    assert numbers(table(tmp_path, n=["1,5", "2,5"], label=labels)).values[0] == 1.234
    assert numbers(table(tmp_path, n=["1.5", "2.5"], label=labels)).values[0] == 1234
    with pytest.raises(ArtnError, match="'1,234' .* --decimal"):
        numbers(table(tmp_path, n=[1, 2], label=labels))


def test_bins_stand_in_for_classes_and_the_notes_describe_the_number(tmp_path):
    found = numbers(table(tmp_path, label=[f"{x} mg" for x in range(100)]))
    assert found.labels.tolist() == np.repeat(range(5), 20).tolist() and len(found.classes) == 5
    assert "a number in mg, from 0 to 99, with a median of 49.5" in said(found)
    assert "class" not in said(found).replace(str(tmp_path), "") and found.unit == "mg"
    rare = numbers(table(tmp_path, label=[0] * 99 + [3]))
    assert np.bincount(rare.labels).tolist() == [99, 1]


def test_a_code_for_a_gap_is_doubted(tmp_path):
    assert "--missing=-999" in said(numbers(table(tmp_path, label=[*range(50), -999, -999, -999])))


def test_the_label_is_the_column_of_numbers_that_the_target_lacks(tmp_path):
    cells = {"class": list("abababab"), "label": None}
    source = table(tmp_path, price=np.arange(8) * 1.5, shop=list("xxxxyyyy"), **cells)
    found = numbers(source, table(tmp_path, "target.csv", **cells))
    assert found.label_name == "price" and np.isnan(found.target_values).all()


def test_a_target_may_have_useless_labels_but_not_another_unit(tmp_path):
    source = table(tmp_path, label=["1 mg", "2 mg"])
    found = numbers(source, table(tmp_path, "target.csv", label=["todo", "todo"]))
    assert found.target.labels == [None, None] and "are not used" in said(found)
    with pytest.raises(ArtnError, match="different units"):
        numbers(source, table(tmp_path, "target.csv", label=["1 g", "2 g"]))


def test_arrays_hold_values(tmp_path):
    arrays = {"X": np.eye(4, 3), "y": np.array([1.234, -1, NAN, 950])}
    np.savez(tmp_path / "a.npz", **arrays)
    scipy.io.savemat(tmp_path / "a.mat", arrays)
    for name in ("a.npz", "a.mat"):
        np.testing.assert_array_equal(numbers(tmp_path / name).values, arrays["y"])
    np.savez(tmp_path / "b.npz", X=np.eye(2), y=[1.125, 2.375])
    assert numbers(tmp_path / "b.npz").values.tolist() == [1.125, 2.375]


def test_images_need_a_list_or_metadata(tmp_path):
    for name in ("1/a.png", "2/b.png"):
        write_image(tmp_path / "images" / name, np.zeros((4, 4)))
    listed = write(tmp_path / "list.txt", "images/1/a.png 0.5\nimages/2/b.png -1\n")
    found = numbers(listed, tmp_path / "images")
    assert found.values.tolist() == [0.5, -1] and np.isnan(found.target_values).all()
    three = write(tmp_path / "three.txt", listed.read_text() + "images/2/b.png 7\n")
    np.testing.assert_array_equal(numbers(three, missing=("-1",)).values, [0.5, NAN, 7])
    with pytest.raises(ArtnError, match="is a folder"):
        numbers(tmp_path / "images")
    write(tmp_path / "images/metadata.csv", "file_name,age\n1/a.png,31.5\n2/b.png,40\n")
    assert numbers(tmp_path / "images").target_values.tolist() == [31.5, 40]


def test_a_window_has_the_mean_of_its_labels(tmp_path):
    labels = [*range(40), *[""] * 24]
    path = table(tmp_path, time=range(64), n=np.sin(np.arange(64)), label=labels)
    found = numbers(path, window=16)
    np.testing.assert_array_equal(found.values, [7.5, 23.5, 35.5, NAN])
    assert for_model(found, path, regression=True)[0].labels == ["7.5", "23.5", "35.5", None]
