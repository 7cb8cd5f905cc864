import json
import os
import signal
from dataclasses import replace

import numpy as np
import pytest

import artn_jax
from artn_jax import files
from artn_jax.config import parse_overrides
from artn_jax.runs import run
from tests import helpers
from tests.helpers import SMALL_RUN, assert_close, finish, results, saved_steps, weights

LONG_RUN = (*SMALL_RUN, "--config.steps=100")


def small_settings(method="dann", **keys):
    return artn_jax.load_settings(f"quickstart:{method}", parse_overrides(SMALL_RUN[1:]) | keys)


@pytest.mark.slow
def test_quickstart_adaptation_helps_on_real_digits(artn, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    # Compiled as it is for users.
    command = "--config=configs/quickstart.py", "--workdir", tmp_path
    status, printed = finish(helpers.start_training(*command, env=os.environ | {"XLA_FLAGS": ""}))
    assert status == 0, printed
    adapted, baseline = results(tmp_path), results(tmp_path / "source_only")
    assert adapted["target_accuracy"] > baseline["target_accuracy"] + 0.05
    assert f"{adapted['target_accuracy']:.2%}" in printed and "source_only" in printed
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert events.Scalars("loss/class")[-1].step == adapted["step"]
    assert (
        json.loads((tmp_path / "config.json").read_text())["format_version"] == files.FORMAT_VERSION
    )

    test = run.load_task(artn_jax.load_settings("quickstart")).target_test
    predicted = artn_jax.Model.load(tmp_path).run(test.inputs, batch_size=97)[1].argmax(1)
    assert np.mean(predicted == test.labels) == adapted["target_accuracy"]

    artn("report", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert f"and source only {baseline['target_accuracy']:.1%}" in page
    assert "Confusion matrix" in page and "Proxy A-distance" in page


@pytest.mark.slow
def test_signals_and_kills_leave_the_weights_of_an_unbroken_run(artn, refused, tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    artn("train", *LONG_RUN, "--workdir", whole)
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        before = max(saved_steps(broken), default=0)
        process = helpers.start_training(
            *LONG_RUN, "--config.checkpoint_every=1", "--workdir", broken
        )
        helpers.wait_for_checkpoint(broken, process, before)
        process.send_signal(signal.SIGSTOP)
        assert "Another process" in refused("train", *LONG_RUN, "--workdir", broken)
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        status, output = finish(process)
        if number != signal.SIGKILL:
            assert status == 128 + number and "Traceback" not in output
            assert f"Saved step {saved_steps(broken)[-1]}." in output
    assert "not finished" in (artn("report", broken) and (broken / "report.html").read_text())
    assert "Resuming" in artn("train", *LONG_RUN, "--workdir", broken).err
    assert_close(weights(broken), weights(whole), 0)
    steps = [
        json.loads(line)["step"] for line in (broken / "metrics.jsonl").read_text().splitlines()
    ]
    assert steps == sorted(set(steps))
    message = refused("train", *LONG_RUN, "--config.seed=1", "--workdir", broken)
    assert "seed was 0, now 1" in message


@pytest.mark.parametrize("method", ["dann", pytest.param("joint_plus", marks=pytest.mark.slow)])
def test_target_labels_change_no_weight(method, tmp_path):
    settings = small_settings(method, steps=6, log_every=2, evaluations=3)
    task = run.load_task(settings)
    wrong = replace(task.target_test, labels=np.roll(task.target_test.labels, 7))
    a = artn_jax.train(settings, tmp_path / "a", task)
    b = artn_jax.train(settings, tmp_path / "b", replace(task, target_test=wrong))
    assert_close(a.state, b.state, 0)
    assert a.results["target_accuracy"] != b.results["target_accuracy"]


def test_a_non_finite_loss_is_named_and_the_checkpoint_kept(tmp_path):
    settings = small_settings(steps=40, checkpoint_every=1, batch_size=2)
    task = run.load_task(settings)
    target = task.target[:40].astype(np.float32)
    target[3] = np.nan
    with pytest.raises(artn_jax.ArtnError, match="loss/domain is non-finite at step") as error:
        artn_jax.train(settings, tmp_path, replace(task, target=target))
    assert f"checkpoint of step {saved_steps(tmp_path)[-1]} is kept" in str(error.value)
    assert not (tmp_path / "results.json").exists()


@pytest.mark.parametrize(
    "arguments, wanted",
    [
        (["--config.stepz=3"], "Did you mean 'steps'"),
        (["config.steps=3"], "Unexpected argument 'config.steps=3'"),
        (["--config.steps=many"], "steps needs a whole number"),
        (["--config.steps=0"], "at least 1"),
        (["--config.steps"], "has no value"),
        (["--config.parallel=shard"], "jit, pmap"),
        (["--config.optimizer.learning_rate=nan"], "finite"),
        (["--config=quickstart:artm"], "Did you mean 'dart' or 'artn'?"),
        (["--config=nowhere/x.py"], "no config file"),
        (["--config.data.size=4"], "at least 16"),
    ],
)
def test_bad_flags_get_one_line(refused, tmp_path, arguments, wanted):
    message = refused("train", "--config=quickstart", "--workdir", tmp_path, *arguments)
    assert wanted in message and "\n" not in message
    assert not (tmp_path / "config.json").exists()


def test_newer_and_damaged_files_are_refused(artn, refused, tmp_path):
    command = "train", *SMALL_RUN, "--config.steps=2", "--workdir", tmp_path
    artn(*command)
    for part in (tmp_path / "checkpoints" / "2").rglob("*"):
        if part.is_file():
            part.write_bytes(b"x")
    assert "Delete that folder" in refused(*command)
    (tmp_path / "model" / "model.safetensors").write_bytes(b"x")
    assert "damaged" in refused("predict", tmp_path, "x.png")
    (tmp_path / "config.json").write_text('{"format_version": 99}')
    assert "Upgrade artn_jax" in refused(*command)
