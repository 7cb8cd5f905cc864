"""`artn reproduce`."""

from argparse import Namespace
from pathlib import Path

from artn_jax.cli.arguments import Commands, count, names, seeds, subcommand


def add_commands(commands: Commands) -> None:
    add = subcommand(
        commands, reproduce, "Run a table or figure of the papers, or resume it.", overrides=True
    )
    add(
        "study",
        metavar="STUDY",
        help="digits, departures, translators, reviews, office31, office31_full, office31_frozen, "
        "imageclef, noise, regularizer, lambda, dart_weights, dart_ablation, discrepancy or suite; "
        "or papers, which only prints both papers' tables from the studies in --workdir",
    )
    add("--workdir", required=True, metavar="DIR", help="for the runs, tables and figures")
    add("--tasks", type=names, metavar="A,B", help="only these rows of the table")
    add("--methods", type=names, metavar="A,B", help="only these columns, or other methods")
    add("--seeds", type=seeds, metavar="0,1,2", help="default: 0,1,2 for most columns")
    add("--steps", type=count, metavar="N", help="shorten every run to this")
    add("--reduced", action="store_true", help="the smaller setting that two cores can finish")
    add("--collect", action="store_true", help="train nothing; tabulate the runs that are there")


def reproduce(arguments: Namespace) -> None:
    from artn_jax.studies.grid import Selection
    from artn_jax.studies.reproduce import reproduce

    keys = arguments.overrides | ({} if arguments.steps is None else {"steps": arguments.steps})
    selection = Selection(arguments.tasks, arguments.methods, arguments.seeds, keys)
    folder = Path(arguments.workdir).expanduser()
    reproduce(arguments.study, folder, selection, arguments.reduced, arguments.collect)
