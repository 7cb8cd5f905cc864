"""Checks that artn_jax works on this machine's accelerator, and times it. It needs no network.

Each stage is a process of its own, since only one at a time can hold a TPU. A stage that is still
running at the time limit is stopped.
"""

import argparse
import subprocess
import sys
import tempfile
import time


def stages(folder: str) -> dict[str, list[str]]:
    checks = ["-m", "benchmarks.device_checks"]
    return {
        "each method against the CPU": [*checks, "methods", folder],
        "the quick start, and its export": [*checks, "quickstart", folder],
        "resuming": [*checks, "resume", folder],
        "the speed beside PyTorch": ["-m", "benchmarks.train_step", "--rounds=1", "--no-compile"],
    }


def run_stage(arguments: list[str], seconds: float) -> str:
    try:
        done = subprocess.run([sys.executable, "-u", *arguments], timeout=max(seconds, 0))
    except subprocess.TimeoutExpired:
        return "out of time"
    return "FAILED" if done.returncode else "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=470, help="the limit for all stages")
    deadline = time.monotonic() + parser.parse_args().seconds
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments in stages(folder).items():
            print(f"\nChecking {name}", flush=True)
            began = time.monotonic()
            outcome = run_stage(arguments, deadline - began)
            outcomes.append((outcome, name, time.monotonic() - began))
    print()
    for outcome, name, seconds in outcomes:
        print(f"{outcome:<12} {name} ({seconds:.0f} s)")
    if any(outcome != "passed" for outcome, _, _ in outcomes):
        sys.exit(1)


if __name__ == "__main__":
    main()
