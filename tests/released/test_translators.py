"""Runs of format 2's translators, which had other generators and losses than today's."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from artn_jax.runs.run_folder import read_settings
from tests.released.write_translators import METHODS, task, train


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_stopped_run_ends_where_it_would_have_and_then_opens(method, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("translators.zip"), tmp_path)
    folder, wanted = tmp_path / method, np.load(tmp_path / f"{method}.npy")
    assert read_settings(folder).objective.generator_width == 0
    for _ in ("resumes", "opens"):
        found = train(method, folder).model.run(task().target)[1]
        np.testing.assert_allclose(found, wanted, atol=1e-4)
