"""What each `artn` command does with its parsed arguments, and what it prints."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from artn_jax import files
from artn_jax.config import load_settings
from artn_jax.objectives.methods import METHODS


def train(arguments: Namespace) -> None:
    from dataclasses import replace

    from artn_jax.training import hosts, run

    settings = load_settings(arguments.config, arguments.overrides)
    if arguments.distributed or arguments.coordinator or arguments.processes:
        hosts.join_cluster(arguments.coordinator, arguments.processes, arguments.process)
    name, _, method = arguments.config.partition(":")
    workdir = arguments.workdir or Path("runs", Path(name).stem + (method and f"-{method}"))
    results = [run.train(settings, workdir).results]
    if settings.compare and settings.method != "source_only":
        baseline = replace(settings, method="source_only", objective=METHODS["source_only"])
        results.insert(0, run.train(baseline, files.resolve(workdir) / "source_only").results)
    if hosts.is_leader():
        for result in results:
            print(_summary(result))
        print(f"Run folder: {workdir}")


def _summary(results: dict[str, Any]) -> str:
    scores = [
        f"{domain} accuracy {results[f'{domain}_accuracy']:.2%} "
        f"of {results[f'{domain}_test_examples']:,}"
        for domain in ("target", "source")
        if results[f"{domain}_accuracy"] is not None
    ]
    return f"{results['method']:<12} step {results['step']:,}: {', '.join(scores)}"
