"""The digest by which a run folder knows its data."""

import numpy as np
import pandas as pd
import pytest

from artn_jax.adapt import adapters
from artn_jax.adapt.networks import Workdir
from artn_jax.adapt.plan import make_plan
from artn_jax.adapt.request import Options
from artn_jax.data.readers.meaning import opening
from artn_jax.data.scalers import Scaler


def digests(source, target, method):
    options = Options(keys={"method": method})
    *sources, target = opening.read([source, target], options.reading)
    plan, _ = make_plan(sources, target, options)
    job = adapters.prepare(plan, plan.hints(), Workdir(), quiet=True)
    return {job.data.prepared.digest, job.corrected.digest}


@pytest.mark.parametrize("method", ["auto", "dart"])
def test_it_follows_the_data_and_not_a_processors_rounding(tables, tmp_path, monkeypatch, method):
    source, target = tables / "source.csv", tables / "labelled.csv"
    here = digests(source, target, method)

    apply_to = Scaler.apply_to
    monkeypatch.setattr(Scaler, "apply_to", lambda *given: np.nextafter(apply_to(*given), 9))
    assert digests(source, target, method) == here

    rows = pd.read_csv(target, sep=";", decimal=",")
    rows.loc[0, "p20"] += 1
    rows.to_csv(tmp_path / "changed.csv", index=False)
    assert not digests(source, tmp_path / "changed.csv", method) & here
