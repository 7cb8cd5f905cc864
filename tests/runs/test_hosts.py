"""Two real processes, joined over loopback."""

import os
import re
import signal
import socket

import pytest

from tests import helpers
from tests.helpers import SMALL_RUN, assert_close, finish, results, saved_steps, weights

# Plain SGD at a low rate, so that rounding differences stay small over the run.
GENTLE = "--config.optimizer.name=sgd", "--config.optimizer.learning_rate=0.0005"
RUN = (*SMALL_RUN, *GENTLE, "--config.steps=100")
# Saving every step also keeps a run slow enough for a signal to reach it in time.
SAVING = (*RUN, "--config.checkpoint_every=1")

pytestmark = pytest.mark.slow


@pytest.fixture
def start_two():
    started = []

    def start(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        cluster = f"--coordinator={address}", "--processes=2"
        environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
        for index in (0, 1):
            flags = *arguments, *cluster, f"--process={index}"
            started.append(helpers.start_training(*flags, env=environment))
        return started[-2:]

    yield start
    for process in started:
        process.kill()


def test_a_run_passes_between_one_process_and_two(artn, start_two, tmp_path):
    whole, folder = tmp_path / "whole", tmp_path / "passed"
    artn("train", *RUN, "--workdir", whole)

    alone = helpers.start_training(*SAVING, "--workdir", folder)
    helpers.wait_for_checkpoint(folder, alone)
    alone.terminate()
    assert finish(alone)[0] == 128 + signal.SIGTERM

    before, pair = saved_steps(folder)[-1], start_two(*SAVING, "--workdir", folder)
    helpers.wait_for_checkpoint(folder, pair[0], before)
    pair[1].terminate()
    for status, output in list(map(finish, pair)):
        assert status == 128 + signal.SIGTERM, output
        assert f"Saved step {saved_steps(folder)[-1]}." in output

    before, pair = saved_steps(folder)[-1], start_two(*SAVING, "--workdir", folder)
    helpers.wait_for_checkpoint(folder, pair[0], before)
    pair[1].kill()
    status, output = finish(pair[0])
    assert status != 0 and "Traceback" not in output, output

    assert "Resuming" in artn("train", *RUN, "--workdir", folder).err
    assert_close(weights(folder), weights(whole), 2e-3)
    assert results(folder)["step"] == 100


def test_two_processes_stream_their_shares_and_equal_one(artn, start_two, tmp_path):
    run = (
        *("--config=imageclef:jan", f"--config.data.dir={helpers.write_imageclef(tmp_path, 13)}"),
        *("--config.model.backbone=mlp", "--config.model.frozen_stages=0", "--config.data.size=8"),
        *("--config.steps=6", "--config.batch_size=8", "--config.model.hidden=8"),
        # At the preset's weight of 3, small differences between the two runs grow fast.
        "--config.objective.discrepancy_weight=0.3",
    )
    pair = start_two(*run, "--config.parallel=pmap", "--workdir", tmp_path / "two")
    (first, leader), (second, follower) = map(finish, pair)
    assert (first, second) == (0, 0), leader + follower
    assert "Preparing" in leader and "Preparing" not in follower and "accuracy" not in follower
    artn("train", *run, "--workdir", tmp_path / "one")
    assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), 1e-4)
    for key in ("target_accuracy", "target_test_examples"):
        assert results(tmp_path / "two")[key] == results(tmp_path / "one")[key]


def test_two_processes_share_the_embedding_and_get_the_features_of_one(artn, start_two, tmp_path):
    keys = "model.backbone=lenet", "model.frozen_stages=-1", "steps=4"
    run = *RUN, *(f"--config.{key}" for key in keys)
    outputs = [finish(one) for one in start_two(*run, "--workdir", tmp_path / "two")]
    assert [status for status, _ in outputs] == [0, 0], outputs
    artn("train", *run, "--workdir", tmp_path / "one")
    assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), 1e-4)
    first = int(re.search(r"Embedding with lenet.*?/(\d+)", outputs[0][1])[1])
    assert 0 < first <= results(tmp_path / "one")["source_train_examples"] / 2 + 1
