"""Real digits as tables, and one finished run on them that several tests read or copy."""

import contextlib
import io
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from artn_jax.cli import main

NAMES = ["=cmd()", "<script>alert(1)</script>", "007", "-3", "größe"]
STEPS = "--steps=200"


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """The target's instrument has another gain and zero point."""
    folder = tmp_path_factory.mktemp("tables")
    x, y = load_digits(n_class=5, return_X_y=True)
    frame = pd.DataFrame(x).add_prefix("p").assign(label=np.array(NAMES)[y])
    frame[::2].to_csv(folder / "source.csv", index=False)
    target = frame[1::2].copy()
    target[target.columns[:40]] = x[1::2, :40] * 3 + 25
    target.to_csv(folder / "labelled.csv", index=False, sep=";", decimal=",")
    target.drop(columns="label").iloc[:, ::-1].to_csv(folder / "target.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def finished(tables):
    """The run folder, and what the command printed."""
    folder, printed = tables / "run", io.StringIO()
    inputs = [str(tables / name) for name in ("source.csv", "labelled.csv")]
    with contextlib.redirect_stdout(printed):
        main(["adapt", *inputs, f"--workdir={folder}", STEPS])
    return folder, printed.getvalue()


@pytest.fixture
def run(finished, tmp_path):
    """A copy of the finished run, which a test may change."""
    return shutil.copytree(finished[0], tmp_path / "run")


@pytest.fixture
def again(artn, tables, run):
    """Repeats the command on that copy, with more options."""

    def repeat(*options):
        inputs = tables / "source.csv", tables / "labelled.csv"
        return artn("adapt", *inputs, "--workdir", run, *options)

    return repeat


@pytest.fixture(scope="session")
def truth(tables):
    return pd.read_csv(tables / "labelled.csv", sep=";", dtype=str).label


def read_csv(source):
    frame = pd.read_csv(source, dtype={"label": str})
    return frame.assign(label=frame.label.str.removeprefix("'"))
