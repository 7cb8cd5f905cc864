"""`artn predict` and `artn export`."""

import sys
from argparse import Namespace
from pathlib import Path

from artn_jax.cli.arguments import MODEL_FOLDER, Commands, subcommand
from artn_jax.cli.reading import add_reading_options
from artn_jax.errors import ArtnError, some_of


def add_commands(commands: Commands) -> None:
    add = subcommand(commands, predict, "Label images or tables with a trained model.")
    add("folder", **MODEL_FOLDER)
    add("inputs", nargs="+", metavar="INPUT", help="images, folders, lists or tables")
    add("--output", metavar="FILE.csv", help="default: standard output")
    add_reading_options(add, labels=False)

    add = subcommand(commands, export, "Write a trained model for other runtimes, and check it.")
    add("folder", **MODEL_FOLDER)
    add("--format", required=True, choices=("onnx", "stablehlo"), type=str.lower)
    add("--output", required=True, metavar="FILE")


def predict(arguments: Namespace) -> None:
    from artn_jax import files
    from artn_jax.inference.model import Model
    from artn_jax.inference.predict import predict_files, to_csv

    model = Model.load(arguments.folder)
    if arguments.output:
        _check_output(arguments.output, arguments.folder, *arguments.inputs)
    found = predict_files(
        model, arguments.inputs, None, arguments.skip_unreadable, arguments.batch_size
    )
    text = to_csv(found.inputs, found.probabilities, model.classes)
    if arguments.output:
        files.write(arguments.output, text)
        print(f"Wrote {len(found.inputs):,} predictions to {arguments.output}")
    else:
        sys.stdout.write(text)


def export(arguments: Namespace) -> None:
    from artn_jax.inference import export
    from artn_jax.inference.model import Model

    model = Model.load(arguments.folder)
    _check_output(arguments.output, arguments.folder)
    gap = export.export(model, arguments.format, arguments.output)
    print(f"Wrote {arguments.output}. Its outputs match ours to {gap:.1e}.")
    print(f"Input: {export.describe_input(model)}")
    print(f"Outputs: probabilities (of {some_of(model.classes)}), features")


def _check_output(output: str, folder: str, *inputs: str) -> None:
    """Refuses to write over an input, or over a part of the run."""
    parts = ("model.json", "model.safetensors", "config.json", "results.json", "metrics.jsonl")
    kept = [
        *map(Path, inputs),
        *(Path(folder, sub, name) for sub in ("", "model") for name in parts),
    ]
    if Path(output).resolve() in {path.resolve() for path in kept}:
        raise ArtnError(f"--output {output} is an input or a part of the run. Choose another name.")
