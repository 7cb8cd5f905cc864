"""`artn train` and `artn report`."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from artn_jax.cli.arguments import Commands, subcommand
from artn_jax.errors import ArtnError


def add_commands(commands: Commands) -> None:
    add = subcommand(
        commands, train, "Train a preset or a config file, or resume it.", overrides=True
    )
    add("--config", required=True, metavar="PRESET[:METHOD]", help="a preset's name, or a .py file")
    add("--workdir", metavar="DIR", help="the run folder (default: runs/PRESET[-METHOD])")
    add(
        "--distributed",
        action="store_true",
        help="join the other hosts of a TPU slice or Slurm job",
    )
    add("--coordinator", metavar="HOST:PORT", help="or join hosts by hand: process 0's address,")
    add("--processes", type=int, metavar="N", help="how many processes there are,")
    add("--process", type=int, metavar="I", help="and which one this is, from 0")

    add = subcommand(commands, report, "Write a run's report.html.")
    add("folder", metavar="DIR", help="a run folder")


def train(arguments: Namespace) -> None:
    from artn_jax import experiment, files
    from artn_jax.config import load_settings
    from artn_jax.runs.run_folder import BASELINE
    from artn_jax.runs.settings import baseline_of
    from artn_jax.training import hosts

    settings = load_settings(arguments.config, arguments.overrides)
    if arguments.distributed or arguments.coordinator or arguments.processes:
        hosts.join_cluster(arguments.coordinator, arguments.processes, arguments.process)
    name, _, method = arguments.config.partition(":")
    workdir = arguments.workdir or Path("runs", Path(name).stem + (method and f"-{method}"))
    results = [experiment.train(settings, workdir).results]
    if settings.compare and settings.method != "source_only":
        folder = files.resolve(workdir) / BASELINE
        results.insert(0, experiment.train(baseline_of(settings), folder).results)
    if hosts.is_leader():
        print(*map(_accuracies, results), f"Run folder: {workdir}", sep="\n")


def report(arguments: Namespace) -> None:
    from artn_jax import files
    from artn_jax.analysis.report import write_report
    from artn_jax.analysis.summary import load_or_summarize

    folder = files.resolve(arguments.folder)
    if not (folder / "config.json").exists():
        raise ArtnError(f"{arguments.folder} holds no config.json. Give a run's --workdir.")
    print(f"Wrote {write_report(folder, load_or_summarize(folder))}")


def _accuracies(results: Mapping[str, Any]) -> str:
    scores = [
        f"{domain} accuracy {results[f'{domain}_accuracy']:.2%} "
        f"of {results[f'{domain}_test_examples']:,}"
        for domain in ("target", "source")
        if results[f"{domain}_accuracy"] is not None
    ]
    return f"{results['method']:<12} step {results['step']:,}: {', '.join(scores)}"
