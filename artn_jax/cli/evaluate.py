"""`artn evaluate`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from artn_jax.cli.arguments import MODEL_FOLDER, Commands, subcommand
from artn_jax.cli.reading import add_reading_options, reading_from
from artn_jax.cli.terminal import print_table, printable

if TYPE_CHECKING:
    from artn_jax.adapt.folder.evaluation import Evaluation

_LARGEST_MATRIX = 40
_MOST_MISTAKES = 200


def add_commands(commands: Commands) -> None:
    add = subcommand(commands, evaluate, "Score a trained model on labelled data.")
    add("folder", **MODEL_FOLDER)
    add("input", metavar="LABELLED_INPUT", help="class folders, a list or a table")
    add_reading_options(add)


def evaluate(arguments: Namespace) -> None:
    from artn_jax.adapt.folder.evaluation import evaluate_files
    from artn_jax.analysis.wording import left_out_causes, percent

    reading = reading_from(arguments)
    found = evaluate_files(arguments.folder, arguments.input, reading, arguments.batch_size)
    kept, scores = found.kept, list(found.scores.values())
    print(f"Accuracy: {kept.accuracy:.2%} ({sum(kept.class_hits):,} of {kept.examples:,})")
    print(f"Mean recall of the classes: {kept.mean_recall:.2%}")
    if causes := left_out_causes(found.left_out):
        print(f"{found.left_out.total:,} example(s) were left out: {', '.join(causes)}.")
    if len(scores) > 1:
        table = [
            ["", *found.scores],
            ["Accuracy", *(percent(score.accuracy) for score in scores)],
            ["Mean recall", *(percent(score.mean_recall) for score in scores)],
        ]
        print()
        print_table(table)

    others = [f"recall, {name}" for name in list(found.scores)[1:]]
    table = [["class", "examples", "precision", "recall", *others]]
    columns = [kept.precisions, *(score.recalls for score in scores)]
    for name, examples, *shares in zip(found.classes, kept.class_examples, *columns, strict=True):
        table.append([name, f"{examples:,}", *map(percent, shares)])
    print()
    print_table(table)
    _print_confusion(found)


def _print_confusion(found: "Evaluation") -> None:
    from artn_jax.inference.scoring import as_matrix

    names = found.classes
    if len(names) <= _LARGEST_MATRIX:
        print("\nConfusion matrix (rows: true class; columns: predicted, in the same order)")
        rows = zip(names, as_matrix(found.confusion, len(names)), strict=True)
        print_table([[name, *map(str, row)] for name, row in rows])
        return
    print("\nConfusion matrix, the commonest mistakes (true -> predicted: count)")
    mistakes = [cell for cell in found.confusion if cell.true != cell.predicted]
    for cell in mistakes[:_MOST_MISTAKES]:
        print(printable(f"{names[cell.true]} -> {names[cell.predicted]}: {cell.examples}"))
