"""What `wording` says of classes, for a model that predicts a number."""

from artn_jax.analysis import wording
from artn_jax.analysis.records import NumberSummary
from artn_jax.analysis.wording import Table
from artn_jax.inference.number_scores import Figure, NumberScore

_FIGURES = {
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "bias": "Bias (predicted less true)",
    "r2": "R squared",
}


def headline(summary: NumberSummary) -> str:
    return wording.verdict(summary.adaptation.choice)


def accuracy_lines(summary: NumberSummary) -> list[str]:
    kept, source, lines = summary.kept, summary.models[0].source, []
    if kept.measured:
        lines.append(
            f"The kept model's measured error (RMSE) is {with_interval(kept.measured.rmse)}, on "
            f"{kept.measured.examples:,} random example(s) of the target."
        )
    elif source:
        lines.append(
            f"The error on the target has not been measured. On held-out source examples it is "
            f"{number(source.rmse.value)} (RMSE), and on the target it may be far larger."
        )
    if kept.measured and summary.skipped:
        lines.append(f"{summary.skipped:,} example(s) were skipped, so the error may be larger.")
    if kept.interval_is_from_target:
        lines.append("Each row's low and high are a 90% interval, from the errors on your labels.")
    else:
        lines.append(
            "Each row's low and high rest on the source's errors. On the target they may hold far "
            "less often than 9 times in 10, until you give some labels."
        )
    if kept.target:
        lines.append(
            f"Against the target's own labels, its RMSE is {number(kept.target.rmse.value)} on "
            f"{kept.target.examples:,}{wording.left_out_clause(summary.left_out)}."
        )
    return lines


def next_steps(summary: NumberSummary, folder: str) -> list[str]:
    adaptation = summary.adaptation
    steps = [] if summary.kept.measured else wording.steps_to_measure(adaptation, None, folder)
    steps = [step.replace("the accuracy", "the error") for step in steps]
    return [*wording.steps_to_label(adaptation, folder), *steps, wording.last_step(folder)]


def details(summary: NumberSummary) -> list[str | Table]:
    """The models side by side, on the checks and on the target's own labels."""
    names = wording.names_of([model.method for model in summary.models])
    return [
        table("On the checks", names, [model.measured for model in summary.models]),
        table("On the target's labels", names, [model.target for model in summary.models]),
    ]


def table(title: str, names: list[str], found: list[NumberScore | None]) -> Table:
    """Empty unless every model has a score."""
    scores = [score for score in found if score]
    if len(scores) < len(found):
        return []
    rows = [[f"{title} (95% interval)", *names]]
    for key, name in _FIGURES.items():
        rows.append([name, *(with_interval(getattr(score, key)) for score in scores)])
    inside = [wording.percent(score.coverage) for score in scores]
    return [*rows, ["Between low and high", *inside]]


def with_interval(figure: Figure | None) -> str:
    if figure is None:
        return "-"
    if figure.low is None or figure.high is None:
        return number(figure.value)
    return f"{number(figure.value)} ({number(figure.low)} to {number(figure.high)})"


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
