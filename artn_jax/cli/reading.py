"""The options that say how users' files are read."""

from artn_jax.cli.arguments import AddArgument, count


def add_reading_options(add: AddArgument, labels: bool = True, batch: bool = True) -> None:
    add(
        "--skip-unreadable",
        action="store_true",
        help="go on without images that cannot be read",
    )
    if labels:
        add("--label-column", metavar="NAME", help="a table's labels (default: found by name)")
    if batch:
        add("--batch-size", type=count, default=0, metavar="N", help="changes speed only")
