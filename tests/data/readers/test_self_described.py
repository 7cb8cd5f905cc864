"""Files that describe themselves: ARFF, Parquet, workbooks, and a folder's metadata.csv."""

import datetime
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, fitted, for_model, matrix, said, write

ROWS = [["a", "b", "label"], [1.5, 2, "cat"], [2.5, 3, "cat"], [0.5, 7, "dog"], [4.5, 1, "dog"]]
X = [row[:2] for row in ROWS[1:]]


def arff(tmp_path, attributes, rows, name="a.arff"):
    header = "".join(f"@attribute {attribute}\n" for attribute in attributes)
    return write(tmp_path / name, f"@relation r\n{header}@data\n" + "\n".join(rows))


def test_arff_comments_weights_and_escapes(tmp_path):
    rows = [r"1,'a\tb\n\'c\' 5% \\',x % note, and more", '2,"#b, c",y,{2.5}% note', "3 ? x {0}"]
    path = arff(tmp_path, ["n real % metres", "s string", "k {x, y} % {not, these}"], rows)
    found = domains(path)
    assert found.source.content.text("s") == ["a\tb\n'c' 5% \\", "#b, c", ""]
    assert found.source.labels == ["x", "y", "x"] and found.weights.tolist() == [1, 2.5, 0]
    plain = arff(tmp_path, ["n real", "s string", "k {x,y}"], ["1,b,x", "2,b,y"], "b.arff")
    assert domains(plain).weights is None
    assert domains(plain, path, path).weights.tolist() == [1, 1, 1, 2.5, 0]


def test_arff_declarations_win(tmp_path):
    attributes = ["code REAL", "pain {none,NA,50%}", "zip string", "at date", "k {none,ab,AB,-1}"]
    rows = ["007,none,12,2020,none", "012,NA,12,2021,ab", "007,?,34,2022,AB", "3,50%,34,2020,-1"]
    found = domains(arff(tmp_path, attributes, rows))
    assert found.classes == ("-1", "AB", "ab", "none")
    assert found.labels.tolist() == found.target_labels.tolist() == [3, 2, 1, 0]
    wanted = [[7, 0, 0, 1, 1, 0], [12, 0, 1, 0, 1, 0], [7, 0, 0, 0, 0, 1], [3, 1, 0, 0, 0, 1]]
    assert matrix(found).tolist() == wanted and "at (dates)" in said(found)
    other = write(tmp_path / "b.csv", "code,pain,zip\n1,None,12\n")
    assert for_model(found, other)[1].tolist() == [[1, 0, 0, 1, 1, 0]]


@pytest.mark.parametrize(
    "row, wanted",
    [
        ("1,z", "line 6: 'k' is declared to be one of x, y"),
        ("one,x", "line 6: 'n' is declared to be a number"),
        ("1,x,{-1}", "line 6 has the weight"),
    ],
)
def test_arff_rows_that_contradict_the_header(tmp_path, row, wanted):
    with pytest.raises(ArtnError, match=wanted):
        domains(arff(tmp_path, ["n real", "k {x,y}"], ["2,y", row]))


def png(shade):
    file = io.BytesIO()
    Image.new("L", (8, 8), shade).save(file, "PNG")
    return file.getvalue()


def save_pictures(path, contents, labels, names=None):
    table = pa.table({"image": contents, "camera": [1, 2, 1], "label": labels})
    features = {"label": {"names": names, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if names else None
    path.parent.mkdir(exist_ok=True)
    pq.write_table(table.replace_schema_metadata(metadata), path)
    return path


def test_pictures_and_class_names_in_parquet(tmp_path):
    contents = [png(10), png(100), png(200)]
    structs = [{"bytes": content, "path": "0.png"} for content in contents]
    save_pictures(tmp_path / "hub" / "train-0.parquet", structs, [0, 1, -1], ["dog", "cat"])
    found = domains(tmp_path / "hub", save_pictures(tmp_path / "b.parquet", contents, [1, 1, 0]))
    assert found.classes == ("cat", "dog") and found.labels.tolist() == [1, 0, -1]
    assert found.target_labels.tolist() == [0, 0, 1] and found.target.names == [0, 1, 2]
    assert fitted(found).target[:, 0, 0, 0].tolist() == [10, 100, 200]

    damaged = save_pictures(tmp_path / "c.parquet", [png(1), None, png(2)], [0, 1, 1])
    with pytest.raises(ArtnError, match="c.parquet, row 1: not an image"):
        opening.read([damaged])
    assert opening.read([damaged], Reading(skip_unreadable=True))[0].names == [0, 2]


@pytest.mark.parametrize("form", ["tensor", "matrices", "lists"])
def test_tensor_columns(tmp_path, form):
    x = np.arange(16, dtype=np.float32).reshape((4, 4) if form == "tensor" else (4, 2, 2))
    column = x.tolist() if form == "lists" else pa.FixedShapeTensorArray.from_numpy_ndarray(x)
    pq.write_table(pa.table({"e": column, "label": list("abab")}), tmp_path / "a.parquet")
    np.testing.assert_array_equal(matrix(domains(tmp_path / "a.parquet")), x.reshape(4, 4))


def test_parts_whose_schemas_differ(tmp_path):
    first = {"k": [1, 2], "s": [None, None], "t": [1, 1], "label": ["a", "b"]}
    second = {"label": ["a", "b"], "k": [0.5, 3], "s": ["x", "y"], "t": ["u", "u"], "z": [4, 5]}
    for place, part in enumerate([first, second]):
        pq.write_table(pa.table(part), tmp_path / f"{place}.parquet")
    table = domains(tmp_path).source.content
    assert table["k"].to_pylist() == [1, 2, 0.5, 3] and table["z"].to_pylist() == [None, None, 4, 5]
    assert table.text("s") == ["", "", "x", "y"] and table.text("t") == ["1", "1", "u", "u"]


def test_what_spark_and_delta_hide_or_replace_is_not_data(tmp_path):
    folder = tmp_path / "_table"
    for name in ("new", "old 1", "_temporary/0/part", "_delta_log/0.checkpoint", ".crc/x"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_parquet(folder / f"{name}.parquet")
    write(folder / "_delta_log/1.json", '{"remove": {"path": "old%201.parquet"}}\n')
    assert matrix(domains(folder)).tolist() == X


def workbook(path, merged=(), hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
    for cells in merged:
        sheet.merge_cells(cells)
    book.active = len(sheets) - 1
    book.save(path)
    return path


def test_the_first_visible_table_is_read_and_named(tmp_path):
    cover = [["Study", "Pets"], ["Year", 2024], ["Site", "North"], [None] * 25 + ["note"]]
    longer = ROWS + ROWS[1:]
    sheets = {"old": longer + ROWS[1:], "cover": cover, "data": ROWS, "more": longer}
    path = workbook(tmp_path / "a.xlsx", hidden=["old"], **sheets)
    found = domains(path)
    assert matrix(found).tolist() == X and "the sheet 'data' is read" in said(found)
    assert len(domains(path, sheet="Old").source) == 12
    both = domains(path, sheet="more,data")
    assert (len(both.source), len(both.target)) == (8, 4)
    lone = workbook(tmp_path / "b.xlsx", only=ROWS)
    assert len(domains(path, lone, sheet="more").target) == 4
    for other in (path, lone):
        with pytest.raises(ArtnError, match="no sheet 'new'"):
            domains(other, sheet="new")
    with pytest.raises(ArtnError, match="Remove --sheet"):
        domains(write(tmp_path / "a.csv", "a,label\n1,x\n2,y\n"), sheet="data")


@pytest.mark.parametrize("title", [False, True])
@pytest.mark.parametrize("names", [["a", "b", "c", "d"], ["x", "z", "x", "z"]])
def test_merged_headers_and_labels(tmp_path, title, names):
    body = [[row + 0.5, 2, 3, 4, {0: "cat", 2: "dog"}.get(row)] for row in range(4)]
    rows = [["Results"]] * title + [["Left", None, "Right", None, "label"], names, *body]
    boxes = [
        ("A", 1, "B", 1),
        ("C", 1, "D", 1),
        ("E", 1, "E", 2),
        ("E", 3, "E", 4),
        ("E", 5, "E", 6),
    ]
    merged = [f"{a}{i + title}:{b}{j + title}" for a, i, b, j in boxes] + ["A1:E1"] * title
    found = domains(workbook(tmp_path / "a.xlsx", merged, data=rows))
    wanted = names if "a" in names else ["Left x", "Left z", "Right x", "Right z"]
    assert list(found.source.content.names) == wanted and found.labels.tolist() == [0, 0, 1, 1]
    assert matrix(found).tolist() == [row[:4] for row in body]


def test_durations_in_a_workbook_are_seconds(tmp_path):
    rows = [
        [datetime.timedelta(hours=30 * row, seconds=1.5), datetime.time(row, 5), "ab"[row % 2]]
        for row in range(3)
    ]
    path = workbook(tmp_path / "a.xlsx", data=[["stay", "wait", "label"], *rows])
    assert matrix(domains(path)).tolist() == [[1.5], [108_001.5], [216_001.5]]
    assert matrix(domains(path, numeric=("wait",)))[:, 1].tolist() == [300, 3900, 7500]


def folder_with_metadata(top, column, values, per_day=False):
    """Its folders are named after days, and its images get brighter."""
    lines = {}
    for place, value in enumerate(values):
        day = ("monday", "tuesday")[place // 2]
        write(top / day / f"{place}.png", png(50 * place))
        where, name = (top / day, f"{place}.png") if per_day else (top, f"./{day}/{place}.png")
        lines.setdefault(where, []).extend([f"{name},{value}\n"] if value else [])
    for where, own in lines.items():
        write(where / "metadata.csv", f"file_name,{column}\n" + "".join(reversed(own)))
    return top


@pytest.mark.parametrize("per_day", [False, True])
def test_metadata_beside_images_gives_the_labels(tmp_path, per_day):
    top = folder_with_metadata(tmp_path, "label", ["red", "green", None, "red"], per_day)
    found = domains(top)
    assert found.classes == ("green", "red") and "not read" not in said(found)
    assert found.labels.tolist() == found.target_labels.tolist() == [1, 0, -1, 1]
    assert fitted(found).target[:, 0, 0, 0].tolist() == [0, 50, 100, 150]
    by_folder = domains(top, class_level=1)
    assert by_folder.classes == ("monday", "tuesday")
    assert by_folder.target_labels.tolist() == [0, 0, 1, 1]


def test_metadata_without_labels_leaves_the_folders_and_a_rival_is_asked_about(tmp_path):
    captions = [f"a photo of thing number {place}" for place in range(4)]
    found = domains(folder_with_metadata(tmp_path / "a", "text", captions))
    assert found.classes == ("monday", "tuesday") and found.target_labels.tolist() == [0, 0, 1, 1]
    top = folder_with_metadata(tmp_path / "b", "colour", ["red", "green"] * 2)
    with pytest.raises(ArtnError, match="--label-column colour.*--class-level 1"):
        domains(top)
    assert domains(top, label_column="colour").target_labels.tolist() == [1, 0, 1, 0]


def test_cells_that_are_merged_only_to_widen_them(tmp_path):
    rows = [[row[0], None, *row[1:]] for row in ROWS]
    found = domains(workbook(tmp_path / "a.xlsx", [f"A{i}:B{i}" for i in range(1, 6)], data=rows))
    assert matrix(found).tolist() == X and found.labels.tolist() == [0, 0, 1, 1]


def test_a_header_of_three_rows_with_numbers_in_the_last(tmp_path):
    header = [["Light", None, None, None, "label"], ["in", None, "out", None], [450, 520, 450, 520]]
    body = [[row + 0.5, 2.5, 3.5, 4.5, "ab"[row % 2]] for row in range(4)]
    found = domains(
        workbook(tmp_path / "a.xlsx", ["A1:D1", "A2:B2", "C2:D2", "E1:E3"], data=header + body)
    )
    assert found.source.content.names == ("in 450", "in 520", "out 450", "out 520")
    assert matrix(found).tolist() == [row[:4] for row in body]
