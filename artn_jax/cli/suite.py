"""`artn suite`."""

from argparse import Namespace
from pathlib import Path

from artn_jax.cli.arguments import Commands, count, names, subcommand
from artn_jax.errors import ArtnError, some_of


def add_commands(commands: Commands) -> None:
    summary = "Measure `adapt` on pairs of domains that both have labels, or resume that."
    add = subcommand(commands, suite, summary, overrides=True)
    add("tasks", metavar="TASKS.csv", help="a table with the columns kind, source and target")
    add("--workdir", required=True, metavar="DIR", help="for the results and the tables")
    add("--kinds", type=names, metavar="A,B", help="only the rows of these kinds")
    add("--families", type=names, metavar="A,B", help="only the targets in these folders")
    add("--variants", type=names, metavar="A,B", help="such as as_is,long_tail; default: all")
    add("--no-peers", action="store_true", help="leave out scikit-learn's and SKADA's models")
    add("--ask", type=count, default=30, metavar="N", help="labels to give; default: 30")
    add("--ask-percent", type=count, metavar="N", help="label this share of each target instead")
    add("--label-column", metavar="NAME", help="as for `artn adapt`")
    add("--method", metavar="NAME", help="as for `artn adapt`")
    add("--backbone", metavar="NAME", help="as for `artn adapt`")


def suite(arguments: Namespace) -> None:
    from artn_jax.adapt.request import Options
    from artn_jax.data.readers.options import Reading
    from artn_jax.runs.settings import checked_keys
    from artn_jax.studies.pairs.runner import Choices, run_suite

    named = {"method": arguments.method, "model.backbone": arguments.backbone}
    keys = checked_keys(arguments.overrides | {key: name for key, name in named.items() if name})
    reading = Reading(label_column=arguments.label_column)
    options = Options(keys=keys, ask=arguments.ask, reading=reading)
    share = arguments.ask_percent / 100 if arguments.ask_percent else None
    choices = Choices(
        arguments.kinds, arguments.families, arguments.variants, not arguments.no_peers, share
    )
    tasks, folder = Path(arguments.tasks).expanduser(), Path(arguments.workdir).expanduser()
    text, failed = run_suite(tasks, folder, options, choices)
    print(f"{text}\nWrote {folder / 'summary.md'} and {folder / 'runs.csv'}")
    if failed:
        raise ArtnError(f"{len(failed)} run(s) failed: {some_of(failed, 3)}. See the lines above.")
