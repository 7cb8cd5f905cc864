"""`artn check`."""

from argparse import Namespace

from artn_jax.cli.arguments import MODEL_FOLDER, Commands, subcommand
from artn_jax.cli.reading import add_reading_options, reading_from
from artn_jax.cli.terminal import print_paragraph, print_table

NOT_OK = 3  # The exit status if any batch is shifted or broken.


def add_commands(commands: Commands) -> None:
    add = subcommand(commands, check, "See whether new batches are like the model's own data.")
    add("folder", **MODEL_FOLDER)
    add("batches", nargs="+", metavar="BATCH", help="in the order of time; labels are optional")
    add("--output", metavar="DIR", help="the folder for check.json and check.html")
    add_reading_options(add)


def check(arguments: Namespace) -> int:
    from artn_jax.adapt.folder.batches import check_files, overview
    from artn_jax.drift.findings import OK

    reading, output = reading_from(arguments), arguments.output
    batches, notes = check_files(
        arguments.folder, arguments.batches, output, reading, arguments.batch_size
    )
    for note in notes:
        print_paragraph(note)
    print_table(overview(batches))
    for batch in batches:
        if lines := batch.lines():
            print()
            print_paragraph(f"{batch.name} is {batch.verdict.status}.")
        for line in lines:
            print_paragraph(f"- {line}")
    if output:
        print(f"\ncheck.json and check.html are in {output}")
    return 0 if all(batch.verdict.status == OK for batch in batches) else NOT_OK
