"""The sentences and tables that the terminal and the report share."""

import math
from collections.abc import Callable
from functools import partial

from artn_jax.analysis.records import (
    ADAPTED,
    LIKELY_HELPED,
    NOT_ADAPTED,
    UNSURE,
    Adaptation,
    Choice,
    Estimate,
    LeftOut,
    Measurement,
    ModelSummary,
    Operating,
    Summary,
)
from artn_jax.errors import some_of
from artn_jax.inference.scoring import Score

Table = list[list[str]]  # A header, and then the rows.

_MOST_CLASSES = 20  # Whose recall is printed. The report has more.
_VERDICTS = {
    LIKELY_HELPED: "Adapting likely helped.",
    UNSURE: "It is not clear whether adapting helps.",
    NOT_ADAPTED: "The model was not adapted.",
}


def verdict(choice: Choice) -> str:
    kept = f"Kept the {'adapted' if choice.kept == ADAPTED else 'source-only'} model."
    return f"{_VERDICTS[choice.verdict]} {kept}" if choice.verdict else kept


def headline(summary: Summary) -> str:
    if summary.adaptation:
        return verdict(summary.adaptation.choice)
    before, after = summary.before.target, summary.after.target
    if before is None or after is None:
        return f"{summary.after.facts.method} has finished. The target has no labels to score it."
    text = f"{summary.after.facts.method} reaches {after.accuracy:.1%} on the target"
    if summary.compared:
        return f"{text}, and source only {before.accuracy:.1%}."
    return f"{text}. To see source only beside it, repeat the run with --config.compare=true."


def accuracy_lines(summary: Summary) -> list[str]:
    """What is known of the kept model's accuracy, and how firmly."""
    kept, adaptation = summary.kept, summary.adaptation
    if adaptation is None:
        return []
    lines = []
    if kept.measured:
        lines += _measured_lines(kept.measured)
    elif kept.estimate:
        lines.append(_estimate_line(kept.estimate, adaptation))
    if adaptation.operating:
        lines += _operating_lines(adaptation.operating, summary)
    if novel := adaptation.strangers:
        label = ", and are labelled unknown" if adaptation.labels_unknown else ""
        lines.append(f"{novel:,} example(s) seem to be of no source class{label}.")
    if kept.target:
        lines.append(
            f"Against the target's own labels, it gets {kept.target.accuracy:.1%} of "
            f"{kept.target.examples:,} right{left_out_clause(summary.left_out)}."
        )
    return lines


def _operating_lines(found: Operating, summary: Summary) -> list[str]:
    threshold = found.thresholds[0 if summary.kept is summary.before else -1]
    if threshold is None:
        return []
    text = (
        f"It answers '{summary.classes[found.positive]}' from a probability of {threshold:.3g} on."
    )
    if found.recall is not None:
        text += f" That aims at a recall of {found.recall:.0%}, which the target may fall short of."
    return [text]


def _measured_lines(found: Measurement) -> list[str]:
    lines = [
        f"The kept model's measured accuracy is {found.value:.0%}, on {found.examples:,} random "
        f"example(s) of the target. Its 95% interval is {_interval(found)}."
    ]
    if found.skipped:
        lines.append(
            f"{found.skipped:,} example(s) of the sample were skipped. If they were the hard ones, "
            f"the accuracy may be as low as {_down(found.low_with_skipped)}."
        )
    return lines


def _estimate_line(estimate: Estimate, adaptation: Adaptation) -> str:
    """Inputs alone give a ceiling and no floor, so no best guess is ever shown."""
    where = "the target's known classes" if adaptation.strangers else "the target"
    start = f"The kept model's accuracy on {where} is"
    if not adaptation.given_labels:
        return (
            f"{start} at most about {estimate.high:.0%}, and may be far lower. Without labels, "
            "only that ceiling can be estimated."
        )
    return (
        f"{start} estimated at {estimate.low:.0%} to {estimate.high:.0%}. That is not a "
        f"measurement, since the {adaptation.given_labels:,} label(s) you gave also trained the "
        "adapted model. The truth may be far lower."
    )


def left_out_causes(left_out: LeftOut) -> list[str]:
    causes = [
        (left_out.other_class, "of a class that the model lacks"),
        (left_out.unlabelled, "with no label"),
        (left_out.given, "given for training"),
        (left_out.checked, "given as checks"),
    ]
    return [f"{count:,} {cause}" for count, cause in causes if count]


def left_out_clause(left_out: LeftOut) -> str:
    causes = ", ".join(left_out_causes(left_out))
    return f"; {left_out.total:,} left out ({causes})" if causes else ""


def next_steps(summary: Summary, folder: str) -> list[str]:
    """What to do now, most useful first. `folder` is the run folder, as a shell takes it."""
    adaptation = summary.adaptation
    assert adaptation is not None
    unsure = adaptation.choice.verdict == UNSURE
    steps = steps_to_measure(adaptation, summary.kept.measured, folder)
    steps += steps_to_label(adaptation, folder)
    if unsure and not adaptation.shares_given:
        steps.append(
            "If you know how common each class is in the target, repeat the command with "
            "`--target-shares same` (as in the source) or `--target-shares NAME=SHARE,...`."
        )
    if unsure and adaptation.could_use_names:
        steps.append(
            "If the classes are named in English words, try `--backbone siglip` in a new folder. "
            "It knows what they mean, but is an 813 MB download and about four times slower."
        )
    return [*steps, last_step(folder)]


def steps_to_label(adaptation: Adaptation, folder: str) -> list[str]:
    step = (
        f"To improve it, fill in some or all of the {len(adaptation.to_label):,} labels in "
        f"to_label.csv, and repeat the command with `--labels {folder}/to_label.csv`."
    )
    return [step] if adaptation.to_label else []


def last_step(folder: str) -> str:
    return (
        f"The model's answers are in predictions.csv. For new data, run "
        f"`artn predict {folder} INPUT`, and `artn check {folder} INPUT` to see if it has shifted."
    )


def steps_to_measure(adaptation: Adaptation, found: Measurement | None, folder: str) -> list[str]:
    waiting = len(adaptation.to_check)
    repeat = f"repeat the command with `--checks {folder}/to_check.csv`"
    if found is None:
        fill = f"fill in the {waiting:,} labels in to_check.csv from the top"
        return [f"To measure the accuracy, {fill}, and {repeat}."] if waiting else []
    halve = f"About {found.more_to_halve:,} more checks would halve the interval"
    if found.more_to_halve <= waiting:
        return [f"{halve}. Go on in to_check.csv, and {repeat}."]
    if found.more_to_halve > waiting + adaptation.unsampled:
        return [f"{halve}, but the target has only {waiting + adaptation.unsampled:,} left."]
    size = found.examples + found.skipped + found.more_to_halve
    return [f"{halve}. To have them listed, repeat the command with `--ask-checks {size}`."]


def evidence_lines(adaptation: Adaptation) -> list[str]:
    """What moved, how far the candidates agreed, and which source helped, in a line each."""
    lines = []
    if adaptation.moved:
        names = [column.name for column in adaptation.moved]
        lines.append(f"The columns that moved most: {some_of(names[:5])}.")
    if adaptation.opinions:
        count = len(adaptation.opinions)
        lines.append(f"{count} simple models voted. The report has each one.")
    if adaptation.sources:
        best = max(adaptation.sources, key=lambda source: source.usefulness)
        lines.append(f"The most useful source was {best.name}.")
    return lines


def details(summary: Summary) -> list[str | Table]:
    """What the terminal shows last."""
    found: list[str | Table] = []
    if len(summary.models) > 1:
        found.append(f"The two models agree on {summary.agreement:.1%} of the target.")
    by_class = recalls(summary)
    found += [comparison(summary), by_class[: _MOST_CLASSES + 1]]
    if len(by_class) > _MOST_CLASSES + 1:
        found.append(f"results.json has the other {len(by_class) - _MOST_CLASSES - 1:,} classes.")
    return found


def comparison(summary: Summary) -> Table:
    """The models side by side. A row appears only if each of them has its figure."""
    has_labels = summary.adaptation and summary.adaptation.given_labels
    figures: list[tuple[str, Callable[[ModelSummary], str | None]]] = [
        ("Measured accuracy (95% interval)", _measured),
        ("Estimated target accuracy", _estimate) if has_labels else ("Estimated ceiling", _ceiling),
        ("Target accuracy (uses labels)", lambda model: _accuracy(model.target)),
        ("Target mean recall (uses labels)", lambda model: _mean_recall(model.target)),
        ("Held-out source accuracy", lambda model: _accuracy(model.facts.source)),
        ("Held-out source mean recall", lambda model: _mean_recall(model.facts.source)),
        ("Largest predicted class share", lambda model: percent(max(model.facts.shares))),
    ]
    if found := summary.adaptation and summary.adaptation.operating:
        figures += _of_the_positive_class(found, summary.classes[found.positive])
    table = [["", *model_names(summary)]]
    for name, figure in figures:
        cells = [cell for model in summary.models if (cell := figure(model))]
        if len(cells) == len(summary.models):
            table.append([name, *cells])
    return table


def _of_the_positive_class(
    found: Operating, name: str
) -> list[tuple[str, Callable[[ModelSummary], str | None]]]:
    def cell(figure: str, model: ModelSummary) -> str | None:
        score = model.target if found.is_on_target else model.facts.source
        values = getattr(score, figure, [])
        return percent(values[found.positive]) if found.positive < len(values) else None

    where = "target" if found.is_on_target else "held-out source"
    return [
        (f"Precision of '{name}' ({where})", partial(cell, "precisions")),
        (f"Recall of '{name}' ({where})", partial(cell, "recalls")),
    ]


def recalls(summary: Summary) -> Table:
    """Each class's recall on the target or, if it has no labels, on held-out source examples."""
    on_target = summary.kept.target is not None
    found = [model.target if on_target else model.facts.source for model in summary.models]
    scores = [score for score in found if score and score.class_examples]
    if len(scores) < len(found):
        return []
    title = "Recall on the target" if on_target else "Recall on held-out source"
    table = [[title, "examples", *model_names(summary)]]
    by_class = zip(scores[-1].class_examples, *(score.recalls for score in scores), strict=False)
    for name, (examples, *values) in zip(summary.classes, by_class, strict=False):
        if examples:
            table.append([name, f"{examples:,}", *map(percent, values)])
    return table


def published_scores(summary: Summary) -> Table:
    def cell(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}"

    facts = [model.facts for model in summary.models]
    # Training on the target raises confidence there, which is all that ATC looks at.
    atc = [one.atc if one.method == "source_only" else None for one in facts]
    return [
        ["", *model_names(summary)],
        ["Thresholded confidence (ATC)", *map(cell, atc)],
        ["Mutual information", *(cell(one.infomax) for one in facts)],
        ["Nuclear norm (BNM)", *(cell(one.bnm) for one in facts)],
        ["Proxy A-distance (0 to 2)", *(cell(one.a_distance) for one in facts)],
    ]


def model_names(summary: Summary) -> list[str]:
    return names_of([model.facts.method for model in summary.models])


def names_of(methods: list[str]) -> list[str]:
    readable = {"source_only": "source only", "auto": "adapted"}
    return [readable.get(method, method) for method in methods]


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _estimate(model: ModelSummary) -> str | None:
    found = None if model.measured else model.estimate
    return f"{found.low:.0%} to {found.high:.0%}" if found else None


def _measured(model: ModelSummary) -> str | None:
    return f"{model.measured.value:.0%} ({_interval(model.measured)})" if model.measured else None


def _interval(found: Measurement) -> str:
    """Rounded outwards, so that it still holds as it is shown."""
    return f"{_down(found.low)} to {math.ceil(100 * found.high)}%"


def _down(share: float) -> str:
    return f"{math.floor(100 * share)}%"


def _ceiling(model: ModelSummary) -> str | None:
    return f"{model.estimate.high:.0%}" if model.estimate and not model.measured else None


def _accuracy(score: Score | None) -> str | None:
    return percent(score.accuracy) if score else None


def _mean_recall(score: Score | None) -> str | None:
    return percent(score.mean_recall) if score and score.class_examples else None
