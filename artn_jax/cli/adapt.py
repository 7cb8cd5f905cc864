"""`artn adapt`."""

import shlex
from argparse import Namespace
from typing import TYPE_CHECKING

from artn_jax.adapt.request import KEEP, USUAL_CHECKS, USUAL_QUESTIONS, Options, Positive
from artn_jax.cli.arguments import Commands, count, fraction, subcommand
from artn_jax.cli.reading import add_reading_options, reading_from
from artn_jax.cli.terminal import print_paragraph, print_table, was_printed
from artn_jax.errors import ArtnError

if TYPE_CHECKING:
    from artn_jax.analysis.records import AnySummary


def add_commands(commands: Commands) -> None:
    add = subcommand(
        commands, adapt, "Adapt from your labelled data to your unlabelled data.", overrides=True
    )
    add("sources", nargs="+", metavar="SOURCE", help="labelled data, a finished run, or both")
    add("target", metavar="TARGET", help="the same kind of data; it needs no labels")
    add("--workdir", required=True, metavar="DIR", help="the run folder")
    add("--regression", action="store_true", help="the label is a number to predict")
    add("--labels", metavar="FILE.csv", help="target labels to train on: a filled-in to_label.csv")
    add(
        "--ask",
        type=count,
        default=USUAL_QUESTIONS,
        metavar="N",
        help="how many rows to_label.csv has (default: %(default)s)",
    )
    add("--checks", metavar="FILE.csv", help="labels to measure on: a filled-in to_check.csv")
    add(
        "--ask-checks",
        type=count,
        metavar="N",
        help=f"how many rows to_check.csv has (default: {USUAL_CHECKS})",
    )
    add(
        "--target-shares", metavar="same|NAME=SHARE,...", help="how common the target's classes are"
    )
    add("--positive", metavar="CLASS", help="the class that matters most")
    add("--threshold", type=fraction, metavar="P", help="answer that class from this probability")
    add(
        "--recall", type=fraction, metavar="R", help="or set the threshold to find this share of it"
    )
    add("--unknown", action="store_true", help="label examples of no source class `unknown`")
    add("--no-unknown", action="store_true", help="undo an earlier command's --unknown")
    add("--class-weight", choices=("balanced",), type=str.lower, help="make classes count alike")
    add("--keep", choices=KEEP, default="auto", help="which model to keep (default: auto)")
    add("--method", metavar="M", help="such as joint_plus, artn or dart (default: auto)")
    add("--backbone", metavar="B", help="such as lenet or resnet50 (default: from the data)")
    add("--steps", type=count, metavar="N", help="the training budget (default: from the data)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_reading_options(add, batch=False)


def adapt(arguments: Namespace) -> None:
    from artn_jax import files
    from artn_jax.progress import stage

    positive = _positive(arguments)
    with stage("Loading the libraries"):
        from artn_jax.adapt.folder.run import adapt_files

    flags = {key: getattr(arguments, key) for key in ("method", "steps", "seed")}
    flags["model.backbone"] = arguments.backbone
    keys = {key: value for key, value in flags.items() if value is not None}
    options = Options(
        keys=keys | arguments.overrides,
        keep=arguments.keep,
        class_weight=arguments.class_weight,
        target_shares=arguments.target_shares,
        labels=arguments.labels,
        unknown=arguments.unknown,
        no_unknown=arguments.no_unknown,
        ask=arguments.ask,
        checks=arguments.checks,
        ask_checks=arguments.ask_checks,
        positive=positive,
        reading=reading_from(arguments),
    )
    folder = files.resolve(arguments.workdir)
    _print_summary(
        adapt_files(arguments.sources, arguments.target, folder, options), arguments.workdir
    )


def _positive(arguments: Namespace) -> Positive | None:
    for name in ("positive", "target_shares", "unknown", "class_weight", "class_level"):
        if arguments.regression and getattr(arguments, name):
            raise ArtnError(
                f"--{name.replace('_', '-')} is for classes. Remove it, or --regression."
            )
    if arguments.threshold and arguments.recall:
        raise ArtnError("--recall chooses the threshold. Remove it, or --threshold.")
    if arguments.positive is None and (arguments.threshold or arguments.recall):
        raise ArtnError("--threshold and --recall are about one class. Name it with --positive.")
    if arguments.positive is None:
        return None
    return Positive(arguments.positive, arguments.threshold, arguments.recall)


def _print_summary(summary: "AnySummary", workdir: str) -> None:
    """The accuracy, the verdict and what to do come first, and then the evidence."""
    from artn_jax.analysis import wording
    from artn_jax.analysis.report import wording_for

    adaptation, words = summary.adaptation, wording_for(summary)
    assert adaptation is not None
    print()
    for text in (
        *words.accuracy_lines(summary),
        words.headline(summary),
        adaptation.choice.reason,
    ):
        print_paragraph(text)
    for text in dict.fromkeys(summary.warnings):
        if not was_printed(text):
            print_paragraph(f"Warning: {text}")
    if earlier := sum(map(was_printed, summary.warnings)):
        print(f"See also the {earlier:,} warning(s) from before training, which report.html lists.")
    print("\nWhat to do next:")
    for text in words.next_steps(summary, shlex.quote(workdir.rstrip("/") or "/")):
        print_paragraph(f"- {text}")
    print()
    for text in wording.evidence_lines(adaptation):
        print_paragraph(text)
    for found in filter(None, words.details(summary)):
        if isinstance(found, str):
            print_paragraph(found)
        else:
            print()
            print_table(found)
    written = "to_label.csv, " if adaptation.choice.verdict else ""
    written += "to_check.csv, " if adaptation.to_check else ""
    print(f"\npredictions.csv, {written}report.html and model/ are in {workdir}")
