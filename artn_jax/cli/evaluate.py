"""`artn evaluate`."""

import sys
from argparse import Namespace

from artn_jax.cli.arguments import MODEL_FOLDER, Commands, subcommand
from artn_jax.cli.reading import add_reading_options, reading_from
from artn_jax.errors import ArtnError, some_of


def add_commands(commands: Commands) -> None:
    add = subcommand(commands, evaluate, "Score a trained model on labelled data.")
    add("folder", **MODEL_FOLDER)
    add("input", metavar="LABELLED_INPUT", help="class folders, a list or a table")
    add_reading_options(add)


def evaluate(arguments: Namespace) -> None:
    from artn_jax.data.readers.labels import class_numbers, unknown_message
    from artn_jax.inference.model import Model
    from artn_jax.inference.predict import confusion_matrix, describe_accuracy, predict_files

    model, path = Model.load(arguments.folder), arguments.input
    found = predict_files(model, [path], reading_from(arguments), arguments.batch_size)
    true, unknown = class_numbers(found.given, model.classes)
    if true.max() < 0:
        has = f"the labels {some_of(unknown)}" if unknown else "no labels"
        raise ArtnError(
            f"{path} has {has}, and the model's classes are {some_of(model.classes)}. Give class "
            "folders or a labelled list, or name a table's labels with --label-column."
        )
    if unknown:
        print(f"Warning: {unknown_message(path, unknown)}", file=sys.stderr)
    matrix = confusion_matrix(true, found.probabilities.argmax(1), len(model.classes))
    print(describe_accuracy(matrix, model.classes))
    if left_out := len(true) - matrix.sum():
        print(f"\n{left_out:,} example(s) without a known class were left out.")
