"""What each `artn` command does with its parsed arguments, and what it prints."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from artn_jax import files
from artn_jax.config import load_settings
from artn_jax.errors import ArtnError, some_of
from artn_jax.training.settings import baseline_of


def train(arguments: Namespace) -> None:
    from artn_jax.training import hosts, run
    from artn_jax.training.run_folder import BASELINE

    settings = load_settings(arguments.config, arguments.overrides)
    if arguments.distributed or arguments.coordinator or arguments.processes:
        hosts.join_cluster(arguments.coordinator, arguments.processes, arguments.process)
    name, _, method = arguments.config.partition(":")
    workdir = arguments.workdir or Path("runs", Path(name).stem + (method and f"-{method}"))
    results = [run.train(settings, workdir).results]
    if settings.compare and settings.method != "source_only":
        folder = files.resolve(workdir) / BASELINE
        results.insert(0, run.train(baseline_of(settings), folder).results)
    if hosts.is_leader():
        print(*map(_accuracies, results), f"Run folder: {workdir}", sep="\n")


def adapt(arguments: Namespace) -> None:
    from artn_jax.adaptation import adapt_files
    from artn_jax.analysis.report import comparison, headline

    flags = {key: getattr(arguments, key) for key in ("method", "steps", "seed")}
    flags["model.backbone"] = arguments.backbone
    summary = adapt_files(
        arguments.source,
        arguments.target,
        files.resolve(arguments.workdir),
        {key: value for key, value in flags.items() if value is not None} | arguments.overrides,
        arguments.label_column,
        arguments.skip_unreadable,
    )
    for name, *values in comparison(summary):
        print(f"{name:<31}" + "".join(f"{value:>13}" for value in values))
    print(f"The two models agree on {summary['agreement']:.1%} of the target.")
    print(*(f"Warning: {text}" for text in summary["warnings"]), headline(summary), sep="\n")
    print(f"Wrote predictions.csv, report.html and model/ in {arguments.workdir}")


def predict(arguments: Namespace) -> None:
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


def evaluate(arguments: Namespace) -> None:
    from artn_jax.data.labels import class_numbers, unknown_message
    from artn_jax.inference.model import Model
    from artn_jax.inference.predict import confusion_matrix, describe_accuracy, predict_files

    model, path = Model.load(arguments.folder), arguments.input
    found = predict_files(
        model, [path], arguments.label_column, arguments.skip_unreadable, arguments.batch_size
    )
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


def export(arguments: Namespace) -> None:
    from artn_jax.inference import export
    from artn_jax.inference.model import Model

    model = Model.load(arguments.folder)
    _check_output(arguments.output, arguments.folder)
    gap = export.export(model, arguments.format, arguments.output)
    print(f"Wrote {arguments.output}. Its outputs match ours to {gap:.1e}.")
    print(f"Input: {export.describe_input(model)}")
    print(f"Outputs: probabilities (of {some_of(model.classes)}), features")


def report(arguments: Namespace) -> None:
    from artn_jax.analysis.report import write_report
    from artn_jax.analysis.summary import load_or_summarize

    folder = files.resolve(arguments.folder)
    if not (folder / "config.json").exists():
        raise ArtnError(f"{arguments.folder} holds no config.json. Give a run's --workdir.")
    print(f"Wrote {write_report(folder, load_or_summarize(folder))}")


def reproduce(arguments: Namespace) -> None:
    from artn_jax.studies.grid import Selection
    from artn_jax.studies.reproduce import reproduce

    keys = arguments.overrides | ({} if arguments.steps is None else {"steps": arguments.steps})
    selection = Selection(arguments.tasks, arguments.methods, arguments.seeds, keys)
    folder = Path(arguments.workdir).expanduser()
    reproduce(arguments.study, folder, selection, arguments.reduced, arguments.collect)


def _check_output(output: str, folder: str, *inputs: str) -> None:
    """Refuses to write over an input, or over a part of the run."""
    parts = ("model.json", "model.safetensors", "config.json", "results.json", "metrics.jsonl")
    kept = [
        *map(Path, inputs),
        *(Path(folder, sub, name) for sub in ("", "model") for name in parts),
    ]
    if Path(output).resolve() in {path.resolve() for path in kept}:
        raise ArtnError(f"--output {output} is an input or a part of the run. Choose another name.")


def _accuracies(results: dict[str, Any]) -> str:
    scores = [
        f"{domain} accuracy {results[f'{domain}_accuracy']:.2%} "
        f"of {results[f'{domain}_test_examples']:,}"
        for domain in ("target", "source")
        if results[f"{domain}_accuracy"] is not None
    ]
    return f"{results['method']:<12} step {results['step']:,}: {', '.join(scores)}"
