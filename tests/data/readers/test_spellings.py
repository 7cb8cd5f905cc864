"""One random table, written in many ways, always reads back as the same matrix."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

from artn_jax.data.readers.formats import delimited
from tests.data.readers.helpers import domains, matrix, write


def random_table(rng):
    """A frame, and the matrix that it should give."""
    rows, width = rng.integers(25, 60), rng.integers(1, 5)
    numbers = (rng.normal(size=(rows, width)) * 10.0 ** rng.integers(5, size=width)).round(2)
    numbers[rng.random(numbers.shape) < 0.1] = np.nan
    towns = rng.permutation(np.arange(rows) % 3)
    frame = pd.DataFrame(numbers, columns=[f"m{i}" for i in range(width)]).assign(
        town=np.array(["Köln", "Le Mans; sud", "Rome, GA"])[towns],
        label=rng.permutation(np.array(["café", "thé"])[np.arange(rows) % 2]),
    )
    expected = np.hstack([numbers, np.eye(3)[towns]]).astype(np.float32)
    return frame[rng.permutation(frame.columns)], expected


def spell(frame, rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    separator, gap = pick(",", ";", "\t", "|"), pick("", "NA", "?", "#N/A", "null")
    marks = pick({}, {44: ".", 46: ","}, {44: "'"}, {44: "\xa0", 46: ","})
    form, case = pick("{:.2f}", "{:,.2f}", "{:.9e}", "{:,.2f} €"), pick(str, str.upper, str.title)

    def cell(value):
        if isinstance(value, str):
            return pick(value, f" {value} ")
        return gap if np.isnan(value) else form.format(value).translate(marks)

    rows = [list(map(case, frame.columns)), *(list(map(cell, row)) for row in frame.to_numpy())]
    if index := pick(None, "", "Sample ID"):
        rows = [[f"s{i}" if i else index, *row] for i, row in enumerate(rows)]
    rows.insert(rng.integers(1, len(rows)), [])
    padding = [""] * (len(rows[0]) - 1)
    top = pick([], [["Results"], []], [["Results", *padding]], [["# made today"]])
    text = io.StringIO()
    quoting, ending = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick("\n", "\r\n")
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows(top + rows)
    return text.getvalue().encode(pick("utf-8", "utf-8-sig"))


def check(path, frame, expected):
    found = domains(path)
    np.testing.assert_array_equal(matrix(found), expected)
    assert found.source.labels == frame.label.tolist() and not found.warnings


@pytest.mark.parametrize("seed", range(60))
def test_text_spellings(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    frame, expected = random_table(rng)
    if seed % 2:
        monkeypatch.setattr(delimited, "LARGE", 400)
    content = spell(frame, rng)
    if seed % 3:
        check(write(tmp_path / "a.csv", content), frame, expected)
    else:
        check(write(tmp_path / "a.csv.gz", gzip.compress(content)), frame, expected)


@pytest.mark.parametrize("seed", range(5))
def test_other_formats(tmp_path, seed):
    frame, expected = random_table(np.random.default_rng(seed))
    frame.to_excel(tmp_path / "a.xlsx", index=bool(seed % 2))
    frame.astype({"town": "category"}).set_index("label").to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    header = "".join(f"@attribute {name} string\n" for name in frame.columns)
    rows = frame.to_csv(header=False, index=False, na_rep="?", quotechar="'")
    write(tmp_path / "a.arff", f"@relation r\n{header}@data\n{rows}")
    for path in tmp_path.iterdir():
        check(path, frame, expected)
