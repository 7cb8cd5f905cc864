"""`artn predict` and `artn export`."""

import logging
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import TextIO

from artn_jax.cli.arguments import MODEL_FOLDER, Commands, subcommand
from artn_jax.cli.reading import add_reading_options, reading_from
from artn_jax.cli.terminal import printable
from artn_jax.errors import ArtnError

logger = logging.getLogger(__name__)

# What a run needs or the user filled in. Its predictions.csv can be made again.
_RUN_PART = re.compile(
    r"(checks|reading|positive|config|results|analysis|estimator|model|profile|tokenizer)\.json"
    r"|.*\.safetensors|metrics\.jsonl"
    r"|report\.html|probabilities\.npy|to_(label|check)\.csv|(checkpoints|tensorboard|rounds)/.*"
)


def add_commands(commands: Commands) -> None:
    add = subcommand(commands, predict, "Label images or tables with a trained model.")
    add("folder", **MODEL_FOLDER)
    add("inputs", nargs="+", metavar="INPUT", help="images, folders, lists or tables")
    add("--output", metavar="FILE.csv", help="default: standard output")
    add("--probabilities", action="store_true", help="add a column for each class's probability")
    add_reading_options(add, labels=False)

    add = subcommand(commands, export, "Write a trained model for other runtimes, and check it.")
    add("folder", **MODEL_FOLDER)
    add("--format", required=True, choices=("onnx", "stablehlo"), type=str.lower)
    add("--output", required=True, metavar="FILE")
    add("--records", action="store_true", help="take each of your columns as an input of its own")


def predict(arguments: Namespace) -> None:
    from artn_jax import files
    from artn_jax.drift.findings import OK, judge
    from artn_jax.drift.profiling import Sampler
    from artn_jax.inference.model import Model
    from artn_jax.inference.predict import Part, csv_parts, predict_parts, read_in_parts

    model = Model.load(arguments.folder)
    if arguments.probabilities and model.output.is_number:
        raise ArtnError(f"{arguments.folder} predicts a number. Remove --probabilities.")
    if arguments.output:
        check_output(arguments.output, arguments.folder, *arguments.inputs)
    sampler = Sampler(model)

    def sampled(part: Part) -> Part:
        sampler.add(part.inputs, part.prediction)
        return part

    examples = read_in_parts(model, arguments.inputs, reading_from(arguments))
    parts = map(sampled, predict_parts(model, examples, arguments.batch_size))
    text = csv_parts(parts, model.output, arguments.probabilities)
    if arguments.output:
        files.write(arguments.output, text)
        print(
            f"Wrote {sampler.examples:,} predictions to {arguments.output}",
            file=where_to_report(arguments.output),
        )
    else:
        sys.stdout.writelines(text)
    if caveat := model.output.caveat():
        logger.info(caveat)
    if (verdict := judge(model, sampler.seen)).status != OK:
        found = printable(verdict.findings[0].text)
        logger.warning(f"The input is {verdict.status}. {found} `artn check` says what to do.")


def export(arguments: Namespace) -> None:
    from artn_jax.inference import export
    from artn_jax.inference.model import Model

    if arguments.records and arguments.format != "onnx":
        raise ArtnError("Only ONNX has strings. Use --format onnx, or remove --records.")
    model = Model.load(arguments.folder)
    check_output(arguments.output, arguments.folder)
    if arguments.records:
        from artn_jax.inference import records

        gap, outputs = records.export_records(model, arguments.output)
        inputs = f"Inputs: {records.describe_inputs(model)}"
    else:
        gap = model.export(arguments.output, arguments.format)
        inputs, outputs = f"Input: {export.describe_input(model)}", export.output_names(model)
    if model.architecture.rounded:
        logger.warning(
            "The model was trained with model.rounded, and the file multiplies in float32. "
            "A few close calls may differ from those of `artn predict`."
        )
    print(
        f"Wrote {arguments.output}. Its outputs match ours to {gap:.1e}.",
        printable(inputs),
        printable(f"Outputs: {', '.join(outputs)}. {model.output.describe()}"),
        export.describe_readers(arguments.format),
        sep="\n",
        file=where_to_report(arguments.output),
    )


def where_to_report(output: str) -> TextIO:
    """Standard output may be where the result went."""
    from artn_jax import files

    return sys.stderr if files.is_stream(output) else sys.stdout


def check_output(output: str, folder: str, *inputs: str, option: str = "--output") -> None:
    """Refuses to write over an input, or over a part of a run, whichever folder of it was named."""
    path, model = Path(output).resolve(), Path(folder).resolve()
    given = [Path(name).expanduser().resolve() for name in inputs]
    is_in_input = path.suffix.lower() != ".csv" and any(x in path.parents for x in given)
    runs = [above for above in path.parents if above == model or _is_run(above)]
    is_part = any(_RUN_PART.fullmatch(path.relative_to(run).as_posix()) for run in runs)
    if path in given or path.is_file() and (is_part or is_in_input):
        raise ArtnError(f"{option} {output} is an input or a part of a run. Choose another name.")


def _is_run(folder: Path) -> bool:
    """Whether a folder is a run's, or a saved model's."""
    marks = ("model.safetensors", "model/model.safetensors", "metrics.jsonl")
    return any((folder / mark).is_file() for mark in marks)
