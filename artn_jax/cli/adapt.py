"""`artn adapt`."""

import shlex
from argparse import Namespace
from typing import TYPE_CHECKING

from artn_jax.adapt.request import KEEP, USUAL_CHECKS, USUAL_QUESTIONS, Options
from artn_jax.cli.arguments import Commands, count, subcommand
from artn_jax.cli.reading import add_reading_options, reading_from
from artn_jax.cli.terminal import print_paragraph, print_table, was_printed

if TYPE_CHECKING:
    from artn_jax.analysis.records import Summary

_MOST_CLASSES = 20  # Whose recall is printed. The report has more.


def add_commands(commands: Commands) -> None:
    add = subcommand(
        commands, adapt, "Adapt from your labelled data to your unlabelled data.", overrides=True
    )
    add("sources", nargs="+", metavar="SOURCE", help="labelled data, or one finished run or model")
    add("target", metavar="TARGET", help="the same kind of data; it needs no labels")
    add("--workdir", required=True, metavar="DIR", help="the run folder")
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
        reading=reading_from(arguments),
    )
    folder = files.resolve(arguments.workdir)
    _print_summary(
        adapt_files(arguments.sources, arguments.target, folder, options), arguments.workdir
    )


def _print_summary(summary: "Summary", workdir: str) -> None:
    """The accuracy, the verdict and what to do come first, and then the evidence."""
    from artn_jax.analysis import wording

    adaptation = summary.adaptation
    assert adaptation is not None
    print()
    for text in (
        *wording.accuracy_lines(summary),
        wording.headline(summary),
        adaptation.choice.reason,
    ):
        print_paragraph(text)
    for text in dict.fromkeys(summary.warnings):
        if not was_printed(text):
            print_paragraph(f"Warning: {text}")
    if earlier := sum(map(was_printed, summary.warnings)):
        print(f"See also the {earlier:,} warning(s) from before training, which report.html lists.")
    print("\nWhat to do next:")
    for text in wording.next_steps(summary, shlex.quote(workdir.rstrip("/") or "/")):
        print_paragraph(f"- {text}")
    print()
    for text in wording.evidence_lines(adaptation):
        print_paragraph(text)
    if len(summary.models) > 1:
        print(f"The two models agree on {summary.agreement:.1%} of the target.")
    recalls = wording.recalls(summary)
    for table in (wording.comparison(summary), recalls[: _MOST_CLASSES + 1]):
        if table:
            print()
            print_table(table)
    if len(recalls) > _MOST_CLASSES + 1:
        print(f"results.json has the other {len(recalls) - _MOST_CLASSES - 1:,} classes.")
    written = "to_label.csv, " if adaptation.choice.verdict else ""
    written += "to_check.csv, " if adaptation.to_check else ""
    print(f"\npredictions.csv, {written}report.html and model/ are in {workdir}")
