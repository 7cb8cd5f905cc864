"""The `artn` command. It parses and delegates, and imports late so that `--help` is instant."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from artn_jax.errors import ArtnError, Interrupted, first_line


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise ArtnError(f"{message}. See `{self.prog} --help`.")


def command(arguments: Sequence[str]) -> None:
    """Does what `artn ARGUMENTS...` does, and raises ArtnError where that would exit."""
    parsed, rest = _parser().parse_known_args([str(argument) for argument in arguments])
    if rest and not parsed.takes_overrides:
        raise ArtnError(f"Unexpected argument '{rest[0]}'. See `artn {parsed.name} --help`.")
    from artn_jax import commands
    from artn_jax.config import parse_overrides

    parsed.overrides = parse_overrides(rest)
    getattr(commands, parsed.name)(parsed)


def main(argv: Sequence[str] | None = None) -> None:
    logging.getLogger("absl").setLevel(logging.ERROR)
    try:
        command(sys.argv[1:] if argv is None else argv)
    except ArtnError as error:
        _exit(f"artn: error: {error}", 2)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _exit(f"artn: error: {where}{error.strerror or first_line(error)}", 2)
    except Interrupted as stop:
        _exit(f"artn: {stop}", 128 + stop.signal_number)
    except KeyboardInterrupt:
        _exit("artn: Interrupted. Repeat the command to go on.", 130)


def _exit(message: str, status: int) -> NoReturn:
    print(os.fsencode(message).decode(errors="replace"), file=sys.stderr)
    sys.exit(status)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="artn", description="Unsupervised domain adaptation in JAX and Flax.")
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")

    def subcommand(name: str, summary: str, overrides: bool = False) -> Any:
        epilog = "Change any config key with --config.KEY=VALUE." if overrides else None
        sub = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        sub.set_defaults(takes_overrides=overrides)
        return sub.add_argument

    add = subcommand("train", "Train a preset or a config file, or resume it.", overrides=True)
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

    def input_options(add: Any, labels: bool = True, batch: bool = True) -> None:
        add(
            "--skip-unreadable",
            action="store_true",
            help="go on without images that cannot be read",
        )
        if labels:
            add("--label-column", metavar="NAME", help="a table's labels (default: found by name)")
        if batch:
            add("--batch-size", type=_count, default=0, metavar="N", help="changes speed only")

    add = subcommand(
        "adapt", "Adapt from your labelled data to your unlabelled data.", overrides=True
    )
    add("source", metavar="SOURCE", help="class folders of images, a list of images, or a table")
    add("target", metavar="TARGET", help="the same kind of data; it needs no labels")
    add("--workdir", required=True, metavar="DIR", help="the run folder")
    add("--method", metavar="M", help="such as artn, dart or dann (default: joint_plus)")
    add("--backbone", metavar="B", help="such as lenet or resnet50 (default: from the data)")
    add("--steps", type=_count, metavar="N", help="the training budget (default: from the data)")
    add("--seed", type=int, metavar="N", help="default: 0")
    input_options(add, batch=False)

    model = {"metavar": "DIR", "help": "a run folder, or its model/ folder"}
    add = subcommand("predict", "Label images or tables with a trained model.")
    add("folder", **model)
    add("inputs", nargs="+", metavar="INPUT", help="images, folders, lists or tables")
    add("--output", metavar="FILE.csv", help="default: standard output")
    input_options(add, labels=False)

    add = subcommand("evaluate", "Score a trained model on labelled data.")
    add("folder", **model)
    add("input", metavar="LABELLED_INPUT", help="class folders, a list or a table")
    input_options(add)

    add = subcommand("export", "Write a trained model for other runtimes, and check it.")
    add("folder", **model)
    add("--format", required=True, choices=("onnx", "stablehlo"), type=str.lower)
    add("--output", required=True, metavar="FILE")

    add = subcommand("report", "Write a run's report.html.")
    add("folder", metavar="DIR", help="a run folder")

    add = subcommand(
        "reproduce", "Run a table or figure of the papers, or resume it.", overrides=True
    )
    add(
        "study",
        metavar="STUDY",
        help="digits, reviews, office31, office31_frozen, imageclef, noise, regularizer, lambda, "
        "dart_weights, dart_ablation, discrepancy or suite",
    )
    add("--workdir", required=True, metavar="DIR", help="for the runs, tables and figures")
    add("--tasks", type=_names, metavar="A,B", help="only these rows of the table")
    add("--methods", type=_names, metavar="A,B", help="only these columns, or other methods")
    add("--seeds", type=_seeds, metavar="0,1,2", help="default: 0,1,2 for most columns")
    add("--steps", type=_count, metavar="N", help="shorten every run to this")
    add("--reduced", action="store_true", help="the smaller setting that two cores can finish")
    add("--collect", action="store_true", help="train nothing; tabulate the runs that are there")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of at least 1")
    return int(text)


def _names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.replace(",", " ").split()))


def _seeds(text: str) -> tuple[int, ...]:
    if not all(name.isdecimal() for name in _names(text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of seeds such as 0,1,2")
    return tuple(map(int, _names(text)))
