"""`artn predict`: its CSV, and where that may be written."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import artn_jax
from artn_jax.data.readers.meaning.ids import Ids
from artn_jax.errors import ArtnError
from artn_jax.inference.outputs import Classes
from artn_jax.inference.predict import as_text, to_csv


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1"])
def test_names_never_become_formulas(name):
    assert as_text(name) == f"'{name}"


def test_the_columns_of_the_csv():
    probabilities, novelty = np.array([[0.25, 0.75], [0.6, 0.4]]), np.array([0.1, 0.99])
    ids = Ids("Input", ["007", "=x"])
    assert to_csv([0, 1], probabilities, Classes("ab"), novelty, ids).splitlines() == [
        "input,label,confidence,novelty,id",
        "0,b,0.7500,0.1000,007",
        "1,a,0.6000,0.9900,'=x",
    ]


def test_every_record_gets_its_old_prediction_beside_its_id(released):
    frame = pd.read_csv("target.csv").assign(sample_id=lambda rows: rows.index.map("s{}".format))
    frame.reindex([*range(4), -1, *range(4, len(frame))]).to_excel("gap.xlsx", index=False)
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    artn_jax.command(["predict", "table", "gap.xlsx", "--output", "pipe"])
    found = pd.read_csv(io.BytesIO(os.read(reader, 65536)))
    os.close(reader)
    assert Path("pipe").is_fifo() and list(found.input) == list(range(len(frame) + 1))
    found, before = found.drop(4), pd.read_csv("table/predictions.csv")
    assert list(found.sample_id) == list(frame.sample_id)
    assert list(found.label) == list(before.label)
    np.testing.assert_allclose(found.confidence, before.confidence, atol=1e-4)


def test_an_output_never_replaces_an_input_or_a_part_of_a_run(released):
    Path("link").symlink_to("table/config.json")
    parts = ("table/config.json", "table/source_only/results.json", "images/model/model.json")
    for output in (*parts, "link", "target.csv"):
        before = Path(output).read_bytes()
        with pytest.raises(ArtnError, match="is an input or a part of a run"):
            artn_jax.command(["predict", "table/model", "target.csv", "--output", output])
        assert Path(output).read_bytes() == before
