"""Tables that are not CSV, and matrices."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from artn_jax.data.readers.formats import json_lines, tables
from artn_jax.data.readers.meaning import opening
from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, fitted, matrix, said, write

X = np.array([[1.5, 0, 2], [0, 4, 1], [3, 1, 0.5], [2, 2, 7]])
Y = np.array([3, 5, 5, 3])
FRAME = pd.DataFrame(X, columns=list("abc")).assign(label=Y)


def test_parquet_with_an_index_and_lists(tmp_path):
    frame = pd.DataFrame({"id": [9, 4, 7, 5], "label": Y, "embedding": list(X)})
    frame.set_index(["id", "label"]).to_parquet(tmp_path / "a.parquet")
    found = domains(tmp_path / "a.parquet")
    np.testing.assert_array_equal(matrix(found), X)
    assert found.labels.tolist() == [0, 1, 1, 0] and found.target.ids.values == list("9475")


def test_a_folder_of_parquet_parts(tmp_path):
    write(tmp_path / "parts" / "_SUCCESS", "")
    FRAME[:2].to_parquet(tmp_path / "parts" / "part.2.parquet")
    FRAME[2:].to_parquet(tmp_path / "parts" / "part.10.parquet")
    np.testing.assert_array_equal(matrix(domains(tmp_path / "parts")), X)
    FRAME.to_parquet(tmp_path / "by_label", partition_cols=["label"])
    found = domains(tmp_path / "by_label")
    assert found.source.labels == list("3355")
    np.testing.assert_array_equal(matrix(found), X[[0, 3, 1, 2]])


def test_a_workbook_with_a_title_and_a_second_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame([["About"]]).to_excel(book, sheet_name="Notes", header=False, index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Measurements"
    found = domains(tmp_path / "a.xlsx")
    np.testing.assert_array_equal(matrix(found), X)
    assert found.classes == ("3", "5") and "'Data' is read, and not Notes" in said(found)


def test_a_workbooks_text_cells_may_be_ambiguous(tmp_path):
    FRAME.assign(a=["1.234", "5.678"] * 2, b=1.234).to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(ArtnError, match="column 'a'.*--decimal"):
        matrix(domains(tmp_path / "a.xlsx"))
    found = domains(tmp_path / "a.xlsx", decimal=",")
    np.testing.assert_allclose(matrix(found)[0], [1234, 1.234, 2])


def test_json_lines_with_nested_and_absent_values(tmp_path):
    lines = '{"a": {"b": 1.5}, "v": [1, 2], "label": 0}\n\n{"v": [3, 4.5], "label": "x"}\n'
    found = domains(write(tmp_path / "a.jsonl", lines))
    np.testing.assert_array_equal(matrix(found), [[1.5, 1, 2], [np.nan, 3, 4.5]])
    assert found.classes == ("0", "x")
    with pytest.raises(ArtnError, match="line 4 is not a JSON object"):
        domains(write(tmp_path / "a.jsonl", lines + "{"))


def test_arff_with_quotes_gaps_and_numbered_categories(tmp_path):
    text = (
        "% About\n@RELATION r\n@attribute 'a b' real\n@ATTRIBUTE site {1,2}\n"
        "@attribute drink {thé, 'milk, hot'}\n@data\n1.5,1,thé\n% Note\n\n?, 2, 'milk, hot'\n"
    )
    found = domains(write(tmp_path / "a.arff", text))
    np.testing.assert_array_equal(matrix(found), [[1.5, 1, 0], [np.nan, 0, 1]])
    assert found.classes == ("milk, hot", "thé")


@pytest.mark.parametrize(
    "name, arrays",
    [
        ("a.npz", {"X": X, "y": Y}),
        ("a.npz", {"X": X, "y": Y, "names": np.array(list("abc"), object)}),
        ("a.npz", {"arr_0": X, "arr_1": Y}),
        ("a.npz", {"X": X, "y": np.char.encode(["café", "thé", "thé", "café"])}),
        ("a.npz", {"X": X, "y": np.eye(2)[[0, 1, 1, 0]]}),
        ("a.mat", {"fts": X, "labels": Y[:, None] * 1.0}),
        ("a.mat", {"xx": X.T, "yy": Y, "note": "a remark"}),
        ("a.mat", {"domain": {"X": X, "y": Y}}),
        ("a.mat", {"fea": sparse.csc_array(X.T), "gnd": Y}),
        ("a.mat", {"net_features": X[:, None, None], "labels": np.array(list("abba"), object)}),
    ],
)
def test_matrices(tmp_path, name, arrays):
    if name == "a.mat":
        scipy.io.savemat(tmp_path / name, arrays)
    else:
        np.savez(tmp_path / name, **arrays)
    found = domains(tmp_path / name)
    np.testing.assert_array_equal(fitted(found).source, X)
    assert found.labels.tolist() == [0, 1, 1, 0]


def test_a_sparse_npz_takes_labels_as_the_message_says(tmp_path):
    path = tmp_path / "a.npz"
    sparse.save_npz(path, sparse.csr_array(X))
    with pytest.raises(ArtnError, match=r"no labels.*\*\*numpy.load\(path\), y=y"):
        domains(path)
    np.savez(path, **np.load(path), y=Y)
    np.testing.assert_array_equal(fitted(domains(path)).target, X)


def test_arrays_of_more_axes_pass_through(tmp_path):
    pixels = np.arange(96, dtype=np.uint8).reshape(4, 4, 2, 3)
    np.savez(tmp_path / "a.npz", X=pixels, y=Y)
    source = domains(tmp_path / "a.npz").source
    assert source.kind == "arrays" and source.content.dtype == np.uint8
    np.testing.assert_array_equal(source.content, pixels)


@pytest.mark.parametrize("firsts", [(0, 0), (1, 1), (0, 1), (1, 0), (None, 1), (1, None)], ids=str)
def test_svmlight_counts_from_zero_or_one(tmp_path, firsts):
    x, paths = np.tile(X, (3, 1)), []
    for name, first in zip("ab", firsts, strict=True):
        paths.append(tmp_path / f"{name}.{'npz' if first is None else 'txt'}")
        if first is None:
            np.savez(paths[-1], X=x, y=np.tile(Y, 3))
            continue
        rows = [" ".join(f"{i + first}:{v}" for i, v in enumerate(row) if v) for row in x]
        write(paths[-1], "".join(f"+{i % 2} qid:1 {row} # note\n" for i, row in enumerate(rows)))
    found = domains(*paths)
    result = fitted(found)
    for inputs in (result.source, result.target, result.preprocessor.inputs(found.target)):
        np.testing.assert_array_equal(inputs, x)


@pytest.mark.parametrize(
    "name, content, wanted",
    [
        ("a.json", "[]", r"\.json files are not read"),
        ("a.h5", "", r"\.h5 files are not read"),
        ("a.bin", b"\xff\xfe\x81", r"\.bin files are not read"),
        ("a.svmlight", "1 0:1\n2 x:1\n", "line 2: 'x:1' is not index:value"),
        ("a.svmlight", "1 99999999999:1\n", "limits are 100,000 columns"),
        *[(f"a.{suffix}", "text", "damaged") for suffix in ("xlsx", "parquet", "mat", "npz")],
    ],
)
def test_other_files_get_one_line(tmp_path, name, content, wanted):
    with pytest.raises(ArtnError, match=f"{name}.*{wanted}"):
        opening.read([write(tmp_path / name, content)])


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.array([[{}]], object))
    with pytest.raises(ArtnError, match="pickled"):
        opening.read([tmp_path / "a.npz"])


def test_arff_with_tabs(tmp_path):
    text = "@relation r\n@attribute a real\n@attribute k {x,'y z'}\n@data\n1.5\tx\n2\t'y z'\n"
    found = domains(write(tmp_path / "a.arff", text))
    assert matrix(found).tolist() == [[1.5], [2]] and found.classes == ("x", "y z")


def test_durations_are_seconds(tmp_path):
    waits = pd.to_timedelta([1.5, None, 3, 1], "min")
    pd.DataFrame({"wait": waits, "label": Y}).to_parquet(tmp_path / "a.parquet")
    found = domains(tmp_path / "a.parquet")
    np.testing.assert_array_equal(matrix(found)[:, 0], [90, np.nan, 180, 60])


@pytest.mark.parametrize(
    "name, given, wanted",
    [
        ("a.ts", "a.ts", "load_from_ts_file"),
        ("a.h5ad", "a.h5ad", "read_h5ad"),
        ("a.mtx.gz", "a.mtx.gz", "mmread"),
        ("cells/matrix.mtx", "cells", "mmread"),
        ("a.FLAC", "a.FLAC", "windows.*signals"),
        ("sounds/dog/0.wav", "sounds", "sound files.*windows.*signals"),
        ("list.csv", "list.csv", "sound files"),
    ],
)
def test_a_format_that_is_not_read_comes_with_a_way_to_convert_it(tmp_path, name, given, wanted):
    write(tmp_path / name, "file,label\n0.wav,a\n1.wav,b\n")
    with pytest.raises(ArtnError, match=wanted):
        opening.read([tmp_path / given])


def test_half_of_an_emoji_becomes_the_replacement_character(tmp_path):
    line = r'{"m\ud83d": {"a": "x \ud83d"}, "whole": "\ud83d\ude00"}'
    table = opening.read_table(write(tmp_path / "a.jsonl", line))
    assert table.text("m\ufffd.a") == ["x \ufffd"] and table.text("whole") == ["😀"]
    assert opening.from_memory("X", ["x \ud83d"]).content.text("text") == ["x \ufffd"]


@pytest.mark.parametrize("nested", [False, True])
def test_json_lines_past_the_limit_are_refused_before_a_table_is_made(
    tmp_path, monkeypatch, nested
):
    monkeypatch.setattr(tables, "MAX_COLUMNS", 50)
    monkeypatch.setattr(json_lines, "from_frame", None)
    records = [{f"k{row}_{i}": 1 for i in range(20)} for row in range(9)]
    lines = [json.dumps({"a": record} if nested else record) for record in records]
    with pytest.raises(ArtnError, match="3 rows of 60 columns"):
        opening.read([write(tmp_path / "a.jsonl", "\n".join(lines))])


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_an_array_past_the_limit_is_refused_from_its_header(tmp_path, suffix):
    header, path = io.BytesIO(), tmp_path / f"a.{suffix}"
    fields = {"descr": "<f4", "fortran_order": False, "shape": (5_000_001, 100)}
    np.lib.format.write_array_header_1_0(header, fields)
    write(path, header.getvalue())
    if suffix == "npz":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("X.npy", header.getvalue())
    with pytest.raises(ArtnError, match="5,000,001 rows of 100 columns. The limits"):
        opening.read([path])


def test_an_array_of_records_is_a_table(tmp_path):
    np.save(tmp_path / "a.npy", FRAME.to_records(index=False))
    np.testing.assert_array_equal(matrix(domains(tmp_path / "a.npy")), X)


def test_a_spreadsheets_error_in_the_first_cell_is_a_gap_and_no_comment(tmp_path):
    rows = "a,b,label\n#DIV/0!,1,x\n# note\n2,2,y\n#REF!,3,#REF!\n4,4,x\n5,5,y\n"
    found = domains(write(tmp_path / "a.csv", rows))
    np.testing.assert_array_equal(matrix(found)[:, 0], [np.nan, 2, np.nan, 4, 5])
    assert found.labels.tolist() == [0, 1, -1, 0, 1]
