"""What the loop overlaps must change no result."""

import json
import shutil

import jax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import artn_jax
from artn_jax.data.batches import one_ahead
from artn_jax.runs.calls import plan_calls
from artn_jax.runs.settings import Settings, with_batch_for
from artn_jax.training import hosts
from tests.helpers import assert_close, saved_steps
from tests.runs.test_runs import small_settings

few = st.integers(1, 12)


@given(st.integers(0, 30), few, few, few, st.integers(1, 29))
def test_calls_cover_each_step_once_and_end_where_the_host_must_act(
    start, per_call, log_every, checkpoint_every, second_phase
):
    settings = Settings(steps=30, log_every=log_every, checkpoint_every=checkpoint_every)
    calls = list(plan_calls(start, settings, [0, second_phase], per_call))
    assert [step for c in calls for step in range(c.first, c.last)] == list(range(start, 30))
    saves = [step for step in range(start + 1, 31) if step % checkpoint_every == 0 or step == 30]
    assert [call.last for call in calls if call.saves] == saves
    for call in calls:
        assert call.last - call.first <= per_call
        assert call.phase == (call.first >= second_phase) == (call.last > second_phase)
        assert call.begins_phase == (call.first in (0, second_phase))
        assert call.logs == (call.last % log_every == 0 or call.last in (second_phase, *saves))


def test_an_error_in_the_thread_that_works_ahead_reaches_the_caller():
    with one_ahead(1 / number for number in (1, 2, 0)) as items:
        assert [next(items), next(items)] == [1, 0.5]
        with pytest.raises(ZeroDivisionError):
            next(items)


def test_tracing_saving_and_evaluating_change_no_weight(tmp_path):
    plain = artn_jax.train(small_settings(steps=9, evaluations=0), tmp_path / "plain")
    keys = {"evaluations": 3, "log_every": 3, "checkpoint_every": 2, "profile_steps": 2}
    busy = artn_jax.train(small_settings(steps=9, **keys), tmp_path / "busy")
    assert_close(plain.state, busy.state, 0)
    rows = list(map(json.loads, (tmp_path / "busy" / "metrics.jsonl").read_text().splitlines()))
    assert [row["step"] for row in rows] == [2, 3, 4, 6, 8, 9]
    assert [row["step"] for row in rows if "target_accuracy" in row] == [3, 6, 9]
    assert rows[-1]["target_accuracy"] == busy.results["target_accuracy"]
    assert len(list(tmp_path.glob("*/tensorboard/plugins/profile/*/*.xplane.pb"))) == 1


def test_a_run_in_bfloat16_reports_the_saved_models_accuracy(tmp_path):
    done = artn_jax.train(small_settings(steps=9, **{"model.dtype": "bfloat16"}), tmp_path)
    test = done.task.target_test
    probabilities = artn_jax.Model.load(tmp_path).run(test.inputs)[1]
    assert_close(jax.nn.softmax(done.outputs(test.inputs, "target")[1]), probabilities, 1e-5)
    assert (probabilities.argmax(1) == test.labels).mean() == done.results["target_accuracy"]


def test_a_presets_batch_is_rounded_up_to_the_devices_and_a_users_is_not():
    preset = artn_jax.load_settings("office31:artn")
    assert [with_batch_for(preset, count).batch_size for count in (1, 8, 16)] == [40, 40, 48]
    assert with_batch_for(preset.with_keys({"batch_size": 40}), 16).batch_size == 40


def test_a_coordinator_listens_where_the_other_hosts_can_reach_it():
    for address in ("localhost:1", "127.0.0.1:1", "[::1]:1"):
        assert hosts.bind_address(address) == address
    assert hosts.bind_address("node1:1234") is None
    with pytest.raises(artn_jax.ArtnError, match="HOST:PORT"):
        hosts.bind_address("node1")


def test_a_full_disk_keeps_the_last_checkpoint_and_the_run_resumes(tmp_path, monkeypatch):
    settings, usage = small_settings(steps=9, checkpoint_every=3), shutil.disk_usage(tmp_path)
    with monkeypatch.context() as patch:
        readings = iter([usage, usage._replace(free=1000)])
        patch.setattr(shutil, "disk_usage", lambda _: next(readings))
        with pytest.raises(artn_jax.ArtnError, match="Could not write a checkpoint in .*room"):
            artn_jax.train(settings, tmp_path)
    assert saved_steps(tmp_path) == [3]
    assert artn_jax.train(settings, tmp_path).results["step"] == 9
