"""The options that say how users' files are read."""

import argparse
import dataclasses

from artn_jax.cli.arguments import AddArgument, count
from artn_jax.data.readers.options import KINDS, Reading


def add_reading_options(add: AddArgument, labels: bool = True, batch: bool = True) -> None:
    """`batch` is for the commands that run a finished model, whose columns are already chosen."""
    if labels:
        add("--label-column", metavar="NAME", help="a table's labels (default: found by name)")
        add("--class-level", type=count, metavar="N", help="the depth of the class folders, from 1")
    if batch:
        add("--batch-size", type=count, default=0, metavar="N", help="changes speed only")
    else:
        add("--kind", choices=KINDS, help="default: from the data")
        lists = {"type": _column_names, "action": "extend", "metavar": "A,B"}
        add("--categorical", **lists, help="columns to read as categories")
        add("--numeric", **lists, help="columns to read as numbers, though they look like ids")
        add("--ignore", **lists, help="columns to leave out")
        add(
            "--shared-columns",
            action="store_true",
            help="use only the columns that the target has too",
        )
        add(
            "--group-column",
            metavar="NAME",
            help="rows that belong together, such as one patient's",
        )
        add("--time-column", metavar="NAME", help="the rows' order in time")
        add("--window", type=count, metavar="N", help="cut a log into windows of N rows")
    add(
        "--missing",
        type=_column_names,
        action="extend",
        metavar="CODE,CODE",
        help="such as -999, for a gap",
    )
    add("--hop", type=count, metavar="N", help="rows from one window's start to the next one's")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first visible table)")
    add("--encoding", type=_encoding, metavar="NAME", help="of text files (default: UTF-8)")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , where 1,234 could be either")
    add("--image-root", metavar="DIR", help="the folder that a list's paths start from")
    add("--skip-unreadable", action="store_true", help="go on without images that cannot be read")


def reading_from(arguments: argparse.Namespace) -> Reading:
    """The options that `add_reading_options` added, as one record."""
    given = {}
    for field in dataclasses.fields(Reading):
        value = getattr(arguments, field.name, None)
        if value is not None:
            given[field.name] = tuple(value) if isinstance(value, list) else value
    return Reading(**given)  # type: ignore[arg-type]


def _column_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _encoding(name: str) -> str:
    try:
        for one in name.split(","):
            "a".encode(one)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(
            f"'{name}' is not an encoding such as cp1252, latin-1 or utf-16"
        ) from None
    return name
