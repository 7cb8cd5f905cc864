"""CSV as users save it."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from artn_jax.data.readers.formats import delimited
from artn_jax.data.readers.meaning import opening
from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, matrix, said, write

CLEAN = "id,size,colour,label\n1,1.5,red,007\n2,,blue,b\n3,1200.25,red,007\n4,-2,,b\n"
MATRIX = [[0, 1, 1.5], [1, 0, np.nan], [0, 1, 1200.25], [0, 0, -2]]
BARE = "1.5,0.25,x\n2.5,0.5,y\n3.5,-1,x\n0.5,2,y\n"
SPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "titles": "Monthly export,,,\n,,,\n" + CLEAN.replace("\n2", "\n\n2") + ",,,\n,,,\n",
    "bare title": "Export\n\n" + CLEAN.replace(",", ";"),
    "title with commas": "Report, March, 2024\n" + CLEAN,
    "details": "Exported:,2024-01-01\nRows:,4\n" + CLEAN,
    "comments": "# today, by me, v2, final\n" + CLEAN.replace("\n2", "\n# checked, by, me, too\n2"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "groups": "Item,Item,Look,Look\n" + CLEAN,
    "units": CLEAN.replace("label\n", "label\nno.,(kg),,\n"),
    "one unit": CLEAN.replace("label\n", "label\n-,$,,\n"),
    "spaces": CLEAN.replace("size,", " Size ,").replace("3,1200.25,red", '3, "1,200.25", Red'),
    "gaps": CLEAN.replace(",,", ",N/A,"),
    "total": CLEAN + "Total,1199.75,,\n",
    "two files in one": CLEAN.replace("\n3", "\nid,size,colour,label\n3"),
    "separator at the end": CLEAN.replace("\n", ",\n"),
    "r row names": CLEAN.removeprefix("id,"),
    "r with spaces": '"size" "colour" "label"\n"1" 1.5 "red" "007"\n"2" NA "blue" "b"\n'
    '"3" 1200.25 "red" "007"\n"4" -2 NA "b"\n',
    "two indices": ",," + CLEAN.removeprefix("id,").replace("\n", "\np,").removesuffix("p,"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_equals_the_clean_file(tmp_path, name):
    found = domains(write(tmp_path / "a.csv", SPELLINGS[name]))
    np.testing.assert_array_equal(matrix(found), MATRIX)
    assert found.source.labels == ["007", "b", "007", "b"]


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip"])
def test_compressed_files(tmp_path, suffix):
    path = tmp_path / f"a.csv{suffix}"
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.csv", CLEAN)
    else:
        write(path, {".gz": gzip, ".bz2": bz2, ".xz": lzma}[suffix].compress(CLEAN.encode()))
    np.testing.assert_array_equal(matrix(domains(path)), MATRIX)
    write(path, path.read_bytes()[:40])
    with pytest.raises(ArtnError, match="a.csv.* is damaged"):
        opening.read([path])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(tmp_path, encoding):
    text = CLEAN.replace("007", "thé")
    path = write(tmp_path / "a.txt", text.encode(encoding))
    with pytest.raises(ArtnError, match=f"not UTF-8.*--encoding {encoding}"):
        domains(path)
    assert domains(path, encoding=encoding).classes == ("b", "thé")
    mixed = domains(path, write(tmp_path / "b.csv", text), encoding=f"{encoding},utf-8")
    assert mixed.target_labels.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    "content, wanted",
    [
        ("", "is empty"),
        ("a,label\n", "no rows"),
        ("a,a,label\n1,2,x\n", "two columns named a"),
        ("a,b,label\n1,2,x\n1,2,x,4\n1,3,y\n", "line 3 has 4 cells"),
        ("label,a,b\nx,1,2\ny,2\ny,1,3\n", "line 3 has 2 cells"),
        ('a,label\n1,x\n2,"y\n3,x\n', "from line 3.*quotation"),
        ('a,label\n"1,234",x\n"2,500",y\n', "line 2.*decimals or thousands.*--decimal"),
        ("a;label\n1.234;x\n2.567;y\n", "line 2.*decimals or thousands.*--decimal"),
        ("a;label\n1.5;x\n2,5;y\n3,5;y\n", "line 2.*mixes decimal commas and points"),
        ("a,label\n" + "".join(f"{i}.5,x\n" for i in range(9)) + "oops,y\n", "line 11.*'oops'"),
        ("a,label\n1,x\ninf,y\n", "line 3: column a is inf"),
        ("1," * 100_001 + "\n" + "2," * 100_001, "limits are 100,000 columns"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_tables_name_the_cause(tmp_path, content, wanted):
    with pytest.raises(ArtnError, match=wanted):
        matrix(domains(write(tmp_path / "a.csv", content)))


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_without_a_header_columns_go_by_position(tmp_path, separator):
    source = write(tmp_path / "a.csv", BARE.replace(",", separator))
    found = domains(source, write(tmp_path / "b.csv", "7.5,8\n9.5,10\n"))
    assert found.source.labels == list("xyxy") and "has no header" in said(found)
    assert matrix(found, "target").tolist() == [[7.5, 8], [9.5, 10]]


def test_a_label_column_by_number(tmp_path):
    source = write(tmp_path / "a.csv", "0,1.5,3\n1,2.5,4\n0,3.5,3\n1,0.5,4\n")
    assert domains(source, label_column="-1").classes == ("3", "4")
    found = domains(source, write(tmp_path / "b.csv", "7.5,8\n9.5,10\n"), label_column="1")
    assert found.classes == ("0", "1") and matrix(found, "target").tolist() == [[7.5, 8], [9.5, 10]]


@pytest.mark.parametrize("names", ["0,1", "450,520", "a,b"])
def test_names_may_be_numbers_or_a_comment(tmp_path, names):
    source = write(tmp_path / "a.csv", f"{names},label\n{BARE}")
    for start in ("", "# "):
        found = domains(source, write(tmp_path / "b.csv", f"{start}{names}\n7.5,8\n9.5,10\n"))
        assert matrix(found, "target").tolist() == [[7.5, 8], [9.5, 10]]


@pytest.mark.parametrize(
    "content, cells",
    [
        ("a\n0,13\n2\n1,5\n", ["0,13", "2", "1,5"]),
        ('a\n"One; two, three"\nfour; five\n""\n', ["One; two, three", "four; five", ""]),
        ("a\n1\n\n2\n\n", ["1", "", "2"]),
        ("a\n72 kg\n80 kg\n", ["72 kg", "80 kg"]),
        ("a,b\n1,2\n,\n\n3,4\n,\n", ["1", "", "3", ""]),
    ],
)
def test_every_record_stays_one_row(tmp_path, content, cells):
    assert opening.read_table(write(tmp_path / "a.csv", content)).text("a") == cells


def test_large_files_give_what_small_ones_do(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=400), "zip": "02134", "label": ["1.0", "b"] * 200})
    frame.iloc[350] = None
    regular = "Title\n\n" + frame.to_csv(index=False, sep=";", decimal=",")
    small = domains(write(tmp_path / "a.csv", regular))
    monkeypatch.setattr(delimited, "LARGE", 2000)
    for ending, by_arrow in (("", True), ("# end\n", False)):
        large = domains(write(tmp_path / "a.csv", regular + ending))
        assert (large.source.content.lines is None) == by_arrow
        np.testing.assert_array_equal(matrix(large), matrix(small))
        assert large.source.labels == small.source.labels and len(large.target) == 400
    with pytest.raises(ArtnError, match="from line 404.*quotation"):
        domains(write(tmp_path / "a.csv", regular + '1;2;"b\n3;4;b\n'))


def test_a_header_of_two_rows_that_was_merged_in_a_workbook(tmp_path):
    rows = "".join(f"{row}.5,1,2,3,{'ab'[row % 2]}\n" for row in range(6))
    found = domains(write(tmp_path / "a.csv", "Left,,Right,,label\nf0,f1,f2,f3,\n" + rows))
    assert found.source.header == ("f0", "f1", "f2", "f3", "label")
    assert found.labels.tolist() == [0, 1] * 3
