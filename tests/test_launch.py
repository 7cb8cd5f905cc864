"""The launch scripts, against stand-ins that record their arguments."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SLICE = "--name", "run1", "--zone=zone-a", "--type", "v5litepod-16", "--runtime", "v2"
REPOSITORY = "--repository", "https://git.example/a b.git"
AWKWARD = "--workdir=gs://bucket/it's $(here); `now` & then"
KEY = "ssh-rsa AAAAgcloud user@host"
STAND_IN = f"""#!{sys.executable}
import json, os, pathlib, sys
here = pathlib.Path(__file__).parent
with open(here / "calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
if "describe" in sys.argv:
    first, *rest = (here / "states").read_text().split()
    (here / "states").write_text(" ".join(rest))
    print(first)
if "ssh" in sys.argv:
    (here / ".ssh/google_compute_engine.pub").write_text("{KEY}")
    agent = pathlib.Path(os.environ["SSH_AUTH_SOCK"])
    if "--worker=all" in sys.argv and "{KEY}" not in agent.read_text():
        sys.exit("The SSH key is not present in the SSH agent.")
"""
# Here an agent is a plain file of public keys.
AGENT = {
    "ssh_add": """case $1 in
  -L) cat "$SSH_AUTH_SOCK" ;;
  *) cat "$1.pub" >>"$SSH_AUTH_SOCK" ;;
esac""",
    "ssh_agent": """case $1 in
  -s) touch "$HOME/own"; echo "export SSH_AUTH_SOCK='$HOME/own'; echo Agent pid 1" ;;
  -k) mv "$SSH_AUTH_SOCK" "$HOME/stopped" ;;
esac""",
}


@pytest.fixture
def launch(tmp_path):
    for name in ("gcloud", "srun"):
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)
    (tmp_path / ".ssh").mkdir()
    for name in (".ssh/google_compute_engine.pub", "agent"):
        (tmp_path / name).write_text(KEY)
    environment = with_programs(tmp_path, **AGENT) | {"ARTN_POLL_SECONDS": "0"}
    environment |= {"HOME": str(tmp_path), "SSH_AUTH_SOCK": str(tmp_path / "agent")}

    def run(script, *arguments, states="ACTIVE"):
        (tmp_path / "states").write_text(states)
        (tmp_path / "calls").write_text("")
        command = [ROOT / "launch" / script, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done, list(map(json.loads, (tmp_path / "calls").read_text().splitlines()))

    return run


def test_shellcheck_passes():
    scripts = [*(ROOT / "launch").glob("*.sh"), ROOT / ".ci/run", ROOT / "tests/from_wheel.sh"]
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


def test_logs_follows_every_worker(launch):
    assert "--worker=all" in launch("tpu.sh", "logs", *SLICE)[1][0]


@pytest.mark.parametrize("agent", [KEY, "ssh-rsa AAAAother", None], ids=["has", "lacks", "none"])
def test_workers_are_reached_whatever_the_users_agent_holds(launch, tmp_path, agent):
    users = tmp_path / "agent"
    users.write_text(agent) if agent else users.unlink()
    done, calls = launch("tpu.sh", "resume", *SLICE, *REPOSITORY, "--", AWKWARD)
    assert done.returncode == 0 and [call[3] for call in calls] == ["describe", "ssh", "ssh"]
    assert (users.read_text() if users.exists() else None) == agent
    assert not (tmp_path / "own").exists()
    if agent == KEY:
        assert not (tmp_path / "stopped").exists()
    else:
        assert (tmp_path / "stopped").read_text() == KEY  # Its passphrase was asked for once.


def test_a_first_connection_goes_to_one_worker_to_make_the_key(launch, tmp_path):
    (tmp_path / ".ssh/google_compute_engine.pub").unlink()
    (tmp_path / "agent").write_text("")
    done, calls = launch("tpu.sh", "logs", *SLICE)
    assert done.returncode == 0 and [call[-2] for call in calls] == ["--worker=0", "--worker=all"]


def with_programs(folder, **scripts):
    """An environment whose PATH starts with these shell scripts."""
    for name, script in scripts.items():
        (folder / name.replace("_", "-")).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name.replace("_", "-")).chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}


def test_slurm_lets_the_tasks_save_when_the_job_is_cancelled(tmp_path):
    # Like the real srun, this one would end at once on SIGTERM.
    srun = "touch started; until [ -e told ]; do sleep 0.02; done; sleep 0.2; touch saved; exit 9"
    environment = with_programs(tmp_path, srun=srun, scancel='echo "$@" > told')
    command = [ROOT / "launch" / "slurm.sh", "--config=office31"]
    with subprocess.Popen(command, env=environment, cwd=tmp_path) as job:
        while not (tmp_path / "started").exists():
            assert job.poll() is None
            time.sleep(0.02)
        job.send_signal(signal.SIGTERM)
        assert job.wait(60) == 9
    assert (tmp_path / "saved").exists()
    assert (tmp_path / "told").read_text().split() == ["--quiet", "--signal=TERM", "7"]


@pytest.mark.parametrize(
    "script, extra",
    [
        ("echo 580.65.06, 9.0", "cuda13"),
        ("echo 550.54.15, 7.5", "cuda12"),
        ("echo 590.1, 12.0; echo 590.1, 7.0", "cuda12"),
        ("echo 470.82, 3.7", ""),
        ("echo No devices were found; exit 6", ""),
    ],
)
def test_the_oldest_card_and_the_driver_choose_the_extra(tmp_path, script, extra):
    environment = with_programs(tmp_path, nvidia_smi=script)
    printed = subprocess.check_output([ROOT / "launch" / "gpu_extra.sh"], env=environment)
    assert printed.decode().strip() == extra


def test_an_unused_accelerator_gets_a_warning(artn, tmp_path, monkeypatch):
    monkeypatch.delenv("TPU_ACCELERATOR_TYPE", raising=False)
    monkeypatch.setenv("PATH", with_programs(tmp_path, nvidia_smi="exit 9")["PATH"])
    printed = artn("devices")
    assert "computes on 1 x cpu" in printed.out and not printed.err
    monkeypatch.setenv("TPU_ACCELERATOR_TYPE", "v5e-1")
    assert "has a TPU, and JAX is not using it. Unset JAX_PLATFORMS" in artn("devices").err
    monkeypatch.delenv("JAX_PLATFORMS")
    with_programs(tmp_path, nvidia_smi="echo GPU 0: Tesla T4")
    assert "an NVIDIA GPU, and JAX is not using it. Install the extra cuda13" in artn("devices").err
