"""Tables as users save them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from artn_jax.adapt.plan import make_plan
from artn_jax.data.modalities.table import Matrix
from artn_jax.data.readers import columns, own
from artn_jax.data.readers.labels import class_numbers, find_classes
from artn_jax.data.recalibrate import recalibrate
from artn_jax.data.scalers import Standardizer
from artn_jax.errors import ArtnError
from artn_jax.inference.predict import as_text

CLEAN = "id,size,colour,label\n1,1.5,red,007\n2,,blue,b\n3,1200.25,red,007\n4,-2,,b\n"
MATRIX = [[0, 1, 1.5], [1, 0, np.nan], [0, 1, 1200.25], [0, 0, -2]]


def read(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return own.read([path])[0]


def parse(collection):
    chosen = columns.choose_columns(collection.content, "label")[0]
    return columns.to_matrix(collection.content, chosen), collection.with_labels("label").labels


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        "Monthly export,,,\n,,,\n" + CLEAN.replace("\n2", "\n,,,\n\n2") + ",,,\n",
        "Export\n\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("size,colour,label", " Size ,COLOUR,Label").replace(
            "3,1200.25,red", '3,"1,200.25",Red'
        ),
        CLEAN.replace(",,", ",N/A,"),
        CLEAN + "Total,1199.75,,\n",
    ],
)
def test_spreadsheet_exports_equal_the_clean_file(tmp_path, content):
    matrix, labels = parse(read(tmp_path, content))
    np.testing.assert_array_equal(matrix, MATRIX)
    assert labels == ["007", "b", "007", "b"]


def test_parquet_equals_csv(tmp_path):
    read(tmp_path, CLEAN)
    pd.read_csv(tmp_path / "table.csv").to_parquet(tmp_path / "table.parquet")
    np.testing.assert_array_equal(parse(own.read([tmp_path / "table.parquet"])[0])[0], MATRIX)


def test_svmlight_and_npz(tmp_path):
    found = read(tmp_path, "+1 0:2 3:0.5 # note\n\n-1 1:4\n", "rows.svmlight")
    assert found.labels == ["+1", "-1"] and found.content.tolist() == [[2, 0, 0, 0.5], [0, 4, 0, 0]]
    assert Matrix(width=6).inputs(found).shape == (2, 6)
    np.savez(tmp_path / "a.npz", X=np.eye(2), y=[70, -3])
    assert own.read([tmp_path / "a.npz"])[0].labels == ["70", "-3"]
    np.savez(tmp_path / "b.npz", X=np.array([[{}]], object))
    with pytest.raises(ArtnError, match="pickled"):
        own.read([tmp_path / "b.npz"])


@pytest.mark.parametrize(
    "content, wanted",
    [
        ("", "is empty"),
        ("a,label\n", "no rows"),
        ("a,a,label\n1,2,x\n", "two columns named a"),
        ("a,b,label\n1,2,x\n1,2,x,4\n1,3,y\n", "line 3 has 4 cells"),
        ('a,label\n"1,234",x\n"2,500",y\n', "decimals or thousands"),
        ("a,label\n" + "".join(f"{i}.5,x\n" for i in range(9)) + "oops,y\n", "line 11.*'oops'"),
        ("a,label\n1,x\ninf,y\n", "column a is inf"),
        ("größe,label\n1,x\n".encode("cp1252"), "not UTF-8"),
        ("1," * 100_001 + "\n" + "2," * 100_001, "limits are 100,000 columns"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_tables_name_the_cause(tmp_path, content, wanted):
    with pytest.raises(ArtnError, match=wanted):
        parse(read(tmp_path, content))


def test_columns_and_classes_are_matched_by_name(tmp_path):
    def plan(target, source=CLEAN):
        return make_plan(read(tmp_path, source), read(tmp_path, target, "t.csv"), None, {})

    shuffled = plan("Label,extra,Colour,SIZE\nB,9,blue,\n7,9,red,1.5\nnew,9,red,3\n")
    assert shuffled.target_labels.tolist() == [1, 0, -1] and "lacks: new" in shuffled.warnings[0]
    np.testing.assert_array_equal(
        shuffled.task.target, plan("size,colour\n,blue\n1.5,red\n3,red\n").task.target
    )
    with pytest.raises(ArtnError, match="missing the column size"):
        plan("colour,weight\nred,1\n")
    with pytest.raises(ArtnError, match="only one class"):
        plan(CLEAN, CLEAN.replace("007", "b"))
    with pytest.raises(ArtnError, match="limit is 5,000"):
        find_classes(list(map(str, range(5001))), "file")


@given(st.lists(st.integers(-(10**18), 10**18), min_size=2, unique=True))
def test_integer_labels_come_back_as_typed(numbers):
    typed = list(map(str, numbers))
    classes = find_classes(typed, "file")
    assert [as_text(classes[i]) for i in class_numbers(typed, classes)[0]] == typed


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1"])
def test_names_never_become_formulas(name):
    assert as_text(name) == f"'{name}"


def test_recalibration_undoes_units_and_leaves_class_shift_alone():
    x, y = make_blobs(3000, 6, centers=3, cluster_std=2, random_state=0)
    source, labels, numeric = x[:1500], y[:1500], np.ones(6, bool)
    arrays = Standardizer.fit(source, numeric)
    assert not recalibrate(source, labels, x[1500:][y[1500:] == 1], arrays, numeric)[1].any()
    drifted = x[1500:] * [1, 1.8, 1, 1, 1000, 1] + [0, 32, 0, 0, 0, 0]
    fixed, changed = recalibrate(source, labels, drifted, arrays, numeric)
    assert np.flatnonzero(changed).tolist() == [1, 4]
    gaps = fixed.apply(drifted) - arrays.apply(x[1500:])
    assert np.abs(gaps).mean() < 0.05
