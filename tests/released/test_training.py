"""Runs of `artn train` that the release of format 1 wrote."""

import shutil

import numpy as np
import pandas as pd
import pytest

from artn_jax import tuned
from artn_jax.runs import loop
from tests.helpers import assert_close, results, weights
from tests.released.write_format1 import FLAGS, METHODS

QUICK = ("artn", "joint_plus")
EVERY_METHOD = [pytest.param(m, marks=() if m in QUICK else pytest.mark.slow) for m in METHODS]


def command(method, folder):
    return "train", f"--config=quickstart:{method}", "--workdir", folder, *FLAGS


def logs(folder):
    return pd.read_json(folder / "metrics.jsonl", lines=True)


def interrupt(folder):
    """Leaves what a run that was killed after its third step would have."""
    for name in ("checkpoints/6", "model"):
        shutil.rmtree(folder / name)
    (folder / "results.json").unlink()


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_method_gives_its_released_losses_and_resumes(method, released, artn):
    old, new = released / "methods" / method, released / "new"
    wanted_logs, wanted_weights = logs(old), weights(old)
    artn(*command(method, new))
    interrupt(old)
    assert "from step 3" in artn(*command(method, old)).err
    assert results(old)["step"] == 6
    losses = [name for name in wanted_logs if name.startswith("loss/")]
    if method == "jan":  # The release let a harmful gradient through the predictions.
        assert_close(logs(new)[losses][:1].values, wanted_logs[losses][:1].values, 1e-4)
        return

    assert_close(weights(old), weights(new), 2e-3 if method == "adda" else 1e-4)
    if method == "adda":  # Its second phase now follows the paper, and the release's did not.
        assert_close(logs(new)["loss/class"][:3].values, wanted_logs["loss/class"][:3].values)
        return
    assert np.isfinite(wanted_logs[losses].values).all()
    assert_close(logs(new)[losses].values, wanted_logs[losses].values, 1e-4)
    assert_close(weights(old), wanted_weights, 1e-4)


def test_a_retuned_default_does_not_lock_a_command_out_of_its_folder(released, artn, monkeypatch):
    folder = released / "methods" / "artn"
    wanted = weights(folder)
    interrupt(folder)
    for keys in (tuned.DIGITS, tuned.DIGITS_PLUS, tuned.TINY_IMAGES):
        monkeypatch.setitem(keys, "optimizer.weight_decay", 0.9)
    assert "optimizer.weight_decay=0.05" in artn(*command("artn", folder)).err
    assert_close(weights(folder), wanted, 1e-4)


@pytest.mark.parametrize("has_checkpoints", [True, False])
def test_a_finished_run_is_opened_and_never_trained(has_checkpoints, released, artn, monkeypatch):
    folder = released / "methods" / "artn"
    before = weights(folder), results(folder)
    if not has_checkpoints:
        shutil.rmtree(folder / "checkpoints")
    monkeypatch.setattr(loop, "fit", None)
    assert f"{before[1]['target_accuracy']:.2%}" in artn(*command("artn", folder)).out
    artn("report", folder)
    assert f"{before[1]['target_accuracy']:.1%}" in (folder / "report.html").read_text()
    assert_close(weights(folder), before[0], 0)
    assert results(folder) == before[1]
    assert (folder / "checkpoints").exists() == has_checkpoints
