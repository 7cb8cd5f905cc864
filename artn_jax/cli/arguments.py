"""What the commands' parsers share."""

import argparse
from collections.abc import Callable
from typing import Any, TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[Any]"
AddArgument = Callable[..., argparse.Action]

MODEL_FOLDER = {"metavar": "DIR", "help": "a run folder, or its model/ folder"}


def subcommand(
    commands: Commands,
    run: Callable[[argparse.Namespace], int | None],
    summary: str,
    overrides: bool = False,
) -> AddArgument:
    """Adds the command that is named after `run`. `overrides` lets it take config keys."""
    epilog = "Change any config key with --config.KEY=VALUE." if overrides else None
    parser: argparse.ArgumentParser = commands.add_parser(
        run.__name__, help=summary, description=summary, epilog=epilog
    )
    parser.set_defaults(run=run, takes_overrides=overrides)
    return parser.add_argument


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of at least 1")
    return int(text)


def fraction(text: str) -> float:
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not between 0 and 1, such as 0.8 or 80%")
    return value


def names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.replace(",", " ").split()))


def seeds(text: str) -> tuple[int, ...]:
    if not all(name.isdecimal() for name in names(text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of seeds such as 0,1,2")
    return tuple(map(int, names(text)))
