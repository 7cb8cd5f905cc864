"""`artn suite`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from artn_jax.cli.arguments import Commands, count, names, seeds, subcommand
from artn_jax.errors import ArtnError, some_of


def add_commands(commands: Commands) -> None:
    summary = "Measure `adapt`, or compare methods, on pairs of domains that both have labels."
    add = subcommand(commands, suite, summary, overrides=True)
    add("tasks", metavar="TASKS.csv", help="a table with the columns kind, source and target")
    add("--workdir", default="runs/suite", metavar="DIR", help="for the runs (default: runs/suite)")
    add("--methods", type=names, metavar="A,B", help="compare these, and source only, in a table")
    add("--seeds", type=seeds, metavar="0,1,2", help="for that table; default: 0,1,2")
    add("--kinds", type=names, metavar="A,B", help="only the rows of these kinds")
    add("--families", type=names, metavar="A,B", help="only the targets in these folders")
    add("--variants", type=names, metavar="A,B", help="such as as_is,long_tail; default: all")
    add("--no-peers", action="store_true", help="leave out scikit-learn's and SKADA's models")
    add("--ask", type=count, default=30, metavar="N", help="labels to give; default: 30")
    add("--ask-percent", type=count, metavar="N", help="label this share of each target instead")
    add("--regression", action="store_true", help="every label is a number, as in that kind")
    add("--label-column", metavar="NAME", help="as for `artn adapt`")
    add("--method", metavar="NAME", help="as for `artn adapt`")
    add("--backbone", metavar="NAME", help="as for `artn adapt`")


def suite(arguments: Namespace) -> None:
    from artn_jax.runs.settings import checked_keys
    from artn_jax.studies.jobs import check_none_failed

    backbone = {"model.backbone": arguments.backbone} if arguments.backbone else {}
    method = {"method": arguments.method} if arguments.method else {}
    keys = checked_keys(arguments.overrides | method | backbone)
    tasks, folder = Path(arguments.tasks).expanduser(), Path(arguments.workdir).expanduser()
    is_comparison = arguments.methods is not None or arguments.seeds is not None
    failed = (_compare if is_comparison else _measure)(arguments, tasks, folder, keys)
    written = (
        ["summary.md", "summary.tex", "runs.csv"] if is_comparison else ["summary.md", "runs.csv"]
    )
    print((folder / "summary.md").read_text("utf-8"))
    print(f"Wrote {some_of([folder / name for name in written])}")
    check_none_failed(failed)


def _measure(arguments: Namespace, tasks: Path, folder: Path, keys: dict[str, Any]) -> list[str]:
    from artn_jax.adapt.request import Options
    from artn_jax.data.readers.options import Reading
    from artn_jax.studies.pairs.runner import Choices, run_suite

    reading = Reading(label_column=arguments.label_column, regression=arguments.regression)
    options = Options(keys=keys, ask=arguments.ask, reading=reading)
    share = arguments.ask_percent / 100 if arguments.ask_percent else None
    choices = Choices(
        arguments.kinds, arguments.families, arguments.variants, not arguments.no_peers, share
    )
    return run_suite(tasks, folder, options, choices)


def _compare(arguments: Namespace, tasks: Path, folder: Path, keys: dict[str, Any]) -> list[str]:
    from artn_jax.data.readers.options import Reading
    from artn_jax.studies.pairs.comparison import SEEDS, columns_of, compare
    from artn_jax.studies.pairs.tasks import choose_pairs, read_pairs

    if set(arguments.variants or ()) - {"as_is"}:
        raise ArtnError("--methods and --seeds run the pairs as they are. Remove --variants.")
    methods = [keys.pop("method", "auto")] if arguments.methods is None else arguments.methods
    pairs = choose_pairs(read_pairs(tasks, needs_kinds=False), arguments.kinds, arguments.families)
    if arguments.regression or any(pair.kind == "regression" for pair in pairs):
        raise ArtnError("--methods compares accuracies. For numbers, run once for each --method.")
    columns, reading = columns_of(methods, keys, {}), Reading(label_column=arguments.label_column)
    chosen = SEEDS if arguments.seeds is None else arguments.seeds
    return compare(pairs, folder, columns, chosen, reading)[1]
