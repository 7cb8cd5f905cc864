"""`artn adapt`."""

from argparse import Namespace

from artn_jax.cli.arguments import Commands, count, subcommand
from artn_jax.cli.reading import add_reading_options, reading_from


def add_commands(commands: Commands) -> None:
    add = subcommand(
        commands, adapt, "Adapt from your labelled data to your unlabelled data.", overrides=True
    )
    add("source", metavar="SOURCE", help="class folders of images, a list of images, or a table")
    add("target", metavar="TARGET", help="the same kind of data; it needs no labels")
    add("--workdir", required=True, metavar="DIR", help="the run folder")
    add("--method", metavar="M", help="such as artn, dart or dann (default: joint_plus)")
    add("--backbone", metavar="B", help="such as lenet or resnet50 (default: from the data)")
    add("--steps", type=count, metavar="N", help="the training budget (default: from the data)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_reading_options(add, batch=False)


def adapt(arguments: Namespace) -> None:
    from artn_jax import files
    from artn_jax.adapt.pipeline import adapt_files
    from artn_jax.analysis.report import comparison, headline

    flags = {key: getattr(arguments, key) for key in ("method", "steps", "seed")}
    flags["model.backbone"] = arguments.backbone
    summary = adapt_files(
        arguments.source,
        arguments.target,
        files.resolve(arguments.workdir),
        {key: value for key, value in flags.items() if value is not None} | arguments.overrides,
        reading_from(arguments),
    )
    for name, *values in comparison(summary):
        print(f"{name:<31}" + "".join(f"{value:>13}" for value in values))
    print(f"The two models agree on {summary['agreement']:.1%} of the target.")
    print(*(f"Warning: {text}" for text in summary["warnings"]), headline(summary), sep="\n")
    print(f"Wrote predictions.csv, report.html and model/ in {arguments.workdir}")
