"""The launch scripts, against stand-ins that record their arguments."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SLICE = "--name", "run1", "--zone=zone-a", "--type", "v5litepod-16", "--runtime", "v2"
REPOSITORY = "--repository", "https://git.example/a b.git"
AWKWARD = "--workdir=gs://bucket/it's $(here); `now` & then"
STAND_IN = f"""#!{sys.executable}
import json, pathlib, sys
here = pathlib.Path(__file__).parent
with open(here / "calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
if "describe" in sys.argv:
    first, *rest = (here / "states").read_text().split()
    (here / "states").write_text(" ".join(rest))
    print(first)
"""


@pytest.fixture
def launch(tmp_path):
    for name in ("gcloud", "srun"):
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)

    def run(script, *arguments, states="ACTIVE"):
        (tmp_path / "states").write_text(states)
        (tmp_path / "calls").write_text("")
        extra = {"ARTN_POLL_SECONDS": "0", "SLURM_JOB_ID": "1"}
        environment = os.environ | extra | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        command = [ROOT / "launch" / script, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done, list(map(json.loads, (tmp_path / "calls").read_text().splitlines()))

    return run


def test_shellcheck_passes():
    scripts = [*(ROOT / "launch").glob("*.sh"), ROOT / ".ci" / "run"]
    checker = Path(sys.executable).with_name("shellcheck")
    assert subprocess.run([checker, *scripts]).returncode == 0


def test_create_waits_for_a_spot_slice(launch):
    done, calls = launch("tpu.sh", "create", *SLICE, "--spot", states="PROVISIONING ACTIVE")
    assert done.returncode == 0 and [call[3] for call in calls] == ["create", *["describe"] * 2]
    assert {"--spot", "--zone=zone-a", "--accelerator-type=v5litepod-16"} <= set(calls[0])
    assert launch("tpu.sh", "create", *SLICE, states="FAILED")[0].returncode == 2


@pytest.mark.parametrize(
    "states, verbs",
    [
        ("SUSPENDED ACTIVE", "describe delete create describe ssh ssh"),
        ("ACTIVE", "describe ssh ssh"),
    ],
)
def test_resume_replaces_only_a_preempted_slice_and_quotes_flags(launch, states, verbs):
    arguments = "resume", *SLICE, *REPOSITORY, "--", "--config=office31", AWKWARD
    done, calls = launch("tpu.sh", *arguments, states=states)
    assert done.returncode == 0 and [call[3] for call in calls] == verbs.split()
    assert "--worker=all" in calls[-1] and AWKWARD in shlex.split(calls[-1][-1])
    assert shlex.split(calls[-2][-1])[-1] == f"artn_jax[tpu] @ git+{REPOSITORY[1]}"


@pytest.mark.parametrize("command", ["create", "install", "start", "logs", "resume", "delete"])
def test_a_dry_run_calls_nothing(launch, command):
    done, calls = launch("tpu.sh", "--dry-run", command, *SLICE, *REPOSITORY, "--", AWKWARD)
    assert done.returncode == 0 and not calls and done.stdout.startswith("gcloud compute tpus")


def test_mistakes_are_named(launch):
    assert "needs --zone" in launch("tpu.sh", "logs", "--name", "a")[0].stderr
    assert "gs://" in launch("tpu.sh", "start", *SLICE, "--", "--workdir=local")[0].stderr
    assert "'--zome'" in launch("tpu.sh", "logs", "--zome", "a")[0].stderr


def test_slurm_passes_flags_whole(launch):
    calls = launch("slurm.sh", "--config=office31", AWKWARD)[1]
    assert calls[0][1:] == ["artn", "train", "--distributed", "--config=office31", AWKWARD]
    done, calls = launch("slurm.sh", "--dry-run", AWKWARD)
    assert not calls and shlex.split(done.stdout)[-1] == AWKWARD
