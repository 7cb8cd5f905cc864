"""The command that checks an accelerator, with the CPU in the place of one."""

import jax
import numpy as np
import pytest

from benchmarks import accelerator, device_checks


def test_a_stage_passes_fails_or_runs_out_of_time():
    assert accelerator.run_stage(["-c", "pass"], 60) == "passed"
    assert accelerator.run_stage(["-c", "raise SystemExit(1)"], 60) == "FAILED"
    assert accelerator.run_stage(["-c", "import signal; signal.pause()"], 0.1) == "out of time"


@pytest.mark.parametrize("value", [0.1, np.nan])
def test_a_difference_is_named(value):
    gap = device_checks.largest_gap([np.zeros(2)] * 2, [np.zeros(2), np.array([0, value])])
    with pytest.raises(SystemExit, match="more than 0.001: artn"):
        device_checks.judge({"dann": 0.0, "artn": gap})


@pytest.mark.slow
def test_the_comparison_and_the_resumed_run_agree(tmp_path, capsys):
    one, other, another = (
        device_checks.first_steps(method, "lenet", jax.devices()[0], cpu_ops).params["extractor"]
        for method, cpu_ops in (("dann", False), ("dann", True), ("source_only", True))
    )
    assert device_checks.largest_gap(one, other) < 1e-5
    assert device_checks.largest_gap(one, another) > 1e-5
    device_checks.resume(tmp_path)
    assert "differs by 0.0e+00" in capsys.readouterr().out
