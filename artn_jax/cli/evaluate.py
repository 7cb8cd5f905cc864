"""`artn evaluate`."""

import contextlib
import sys
from argparse import Namespace
from typing import TYPE_CHECKING, cast

from artn_jax.cli.arguments import Commands, subcommand
from artn_jax.cli.predict import check_output, where_to_report
from artn_jax.cli.reading import add_reading_options, reading_from
from artn_jax.cli.terminal import print_paragraph, print_table, printable

if TYPE_CHECKING:
    from artn_jax.adapt.folder.evaluation import Evaluation, NumberEvaluation
    from artn_jax.analysis.records import LeftOut

_LARGEST_MATRIX = 40
_MOST_MISTAKES = 200


def add_commands(commands: Commands) -> None:
    add = subcommand(commands, evaluate, "Score a trained model on labelled data.")
    add(
        "folders", nargs="+", metavar="DIR", help="a run or a model; several are shown side by side"
    )
    add(
        "input",
        metavar="LABELLED_INPUT",
        help="class folders, a list, a table, or only the target's ids and labels",
    )
    add("--json", metavar="FILE", help="also write the figures to this file")
    add_reading_options(add)


def evaluate(arguments: Namespace) -> None:
    from artn_jax import files
    from artn_jax.adapt.folder.evaluation import NumberEvaluation, as_json, evaluate_files

    folders = list(dict.fromkeys(arguments.folders))
    for folder in folders if arguments.json else ():
        check_output(arguments.json, folder, arguments.input, option="--json")
    reading = reading_from(arguments)
    runs = evaluate_files(folders, arguments.input, reading, arguments.batch_size)
    found = runs[0]
    if arguments.json:
        by_run = dict(zip(folders, map(as_json, runs), strict=True))
        files.write_json(arguments.json, {"runs": by_run} if len(runs) > 1 else by_run[folders[0]])
    with contextlib.redirect_stdout(
        where_to_report(arguments.json) if arguments.json else sys.stdout
    ):
        if isinstance(found, NumberEvaluation):
            _print_numbers(folders, cast("list[NumberEvaluation]", runs))
        elif len(runs) > 1:
            _print_runs(folders, cast("list[Evaluation]", runs))
        else:
            _print_overall(found)
            _print_tables(found)
            _print_confusion(found)


def _print_numbers(names: list[str], runs: "list[NumberEvaluation]") -> None:
    """One run's two models side by side, or several runs' kept ones."""
    from artn_jax.analysis.number_wording import table

    scores = runs[0].scores
    if len(runs) > 1:
        scores = {x: next(iter(run.scores.values())) for x, run in zip(names, runs, strict=True)}
    title = f"On {next(iter(scores.values())).examples:,} examples"
    print_table(table(title, list(scores), list(scores.values())))
    _print_left_out(runs[0].left_out)


def _print_runs(names: list[str], runs: "list[Evaluation]") -> None:
    from artn_jax.analysis.wording import percent

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}"

    rows = [["run", "examples", "accuracy", "95% interval", "mean recall", "AUC", "avg. precision"]]
    for name, run in zip(names, runs, strict=True):
        kept, ranks = run.kept, run.ranking
        interval = _interval(sum(kept.class_hits), kept.examples)
        rows.append([name, f"{kept.examples:,}", percent(kept.accuracy), interval])
        rows[-1] += [percent(kept.mean_recall), figure(ranks.auc if ranks else None)]
        rows[-1] += [figure(ranks.average_precision if ranks else None)]
    print_table(rows)
    _print_left_out(runs[0].left_out)


def _print_left_out(left_out: "LeftOut") -> None:
    from artn_jax.analysis.wording import left_out_causes

    if causes := left_out_causes(left_out):
        print(f"{left_out.total:,} example(s) were left out: {', '.join(causes)}.")


def _print_overall(found: "Evaluation") -> None:
    kept, ranks, calibration = found.kept, found.ranking, found.calibration
    hits = sum(kept.class_hits)
    print(f"Accuracy: {kept.accuracy:.2%} ({hits:,} of {kept.examples:,})")
    print(f"95% interval, if these examples are a random sample: {_interval(hits, kept.examples)}")
    print(f"Mean recall of the classes: {kept.mean_recall:.2%}")
    if ranks is None:
        print("AUC and average precision need the examples' values, which this file lacks.")
    elif ranks.auc is not None:
        of = (
            "mean of the classes"
            if ranks.positive is None
            else f"of '{found.classes[ranks.positive]}'"
        )
        print_paragraph(
            f"AUC: {ranks.auc:.3f}. Average precision: {ranks.average_precision:.3f} ({of})"
        )
    print(
        f"Calibration error: {calibration.error:.1%} "
        f"(the mean confidence is {calibration.mean_confidence:.1%})"
    )
    _print_left_out(found.left_out)


def _print_tables(found: "Evaluation") -> None:
    from artn_jax.analysis.wording import percent

    kept, scores = found.kept, list(found.scores.values())
    if len(scores) > 1:
        table = [
            ["", *found.scores],
            ["Accuracy", *(percent(score.accuracy) for score in scores)],
            ["Mean recall", *(percent(score.mean_recall) for score in scores)],
        ]
        print()
        print_table(table)

    columns = {
        "class": found.classes,
        "examples": map("{:,}".format, kept.class_examples),
        "precision": map(percent, kept.precisions),
        "recall": map(percent, kept.recalls),
        "its 95% interval": map(_interval, kept.class_hits, kept.class_examples),
    }
    for name in list(found.scores)[1:]:
        columns[f"recall, {name}"] = map(percent, found.scores[name].recalls)
    print()
    print_table([list(columns), *zip(*columns.values(), strict=True)])


def _interval(hits: int, examples: int) -> str:
    from artn_jax.inference.scoring import exact_interval

    return "{:.1%} to {:.1%}".format(*exact_interval(hits, examples)) if examples else "-"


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
