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


def main(argv: Sequence[str] | None = None) -> None:
    try:
        arguments, rest = _parser().parse_known_args(argv)
        logging.getLogger("absl").setLevel(logging.ERROR)
        if rest and not arguments.takes_overrides:
            raise ArtnError(f"Unexpected argument '{rest[0]}'. See `artn {arguments.name} --help`.")
        from artn_jax import commands
        from artn_jax.config import parse_overrides

        arguments.overrides = parse_overrides(rest)
        getattr(commands, arguments.name)(arguments)
    except ArtnError as error:
        _exit(f"artn: error: {error}", 2)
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

    def command(name: str, summary: str, overrides: bool = False) -> Any:
        epilog = "Change any config key with --config.KEY=VALUE." if overrides else None
        sub = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        sub.set_defaults(takes_overrides=overrides)
        return sub.add_argument

    add = command("train", "Train a preset or a config file, or resume it.", overrides=True)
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
    return parser
