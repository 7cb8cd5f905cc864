"""The suite's tables, from its runs' figures."""

import pandas as pd
from sklearn.metrics import roc_auc_score

from artn_jax.studies.pairs.peers import PEERS
from artn_jax.studies.tables import markdown

_HARM = 3  # Points below source only.
_MUCH = 5  # Points below the held-out source accuracy.
_NUMBERS = ("family", "change", "coverage", "error_holds")


def summarize(runs: pd.DataFrame) -> str:
    return "\n\n".join(table for make in TABLES.values() if (table := make(runs))) + "\n"


def summarize_built_in(runs: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Each case of `artn reproduce suite`, and then the usual tables."""
    shown = ["task", "column", "seed", "examples", "source_only", "adapted", "kept"]
    table = runs[shown].assign(change=runs.accuracy - runs.source_only)
    header = ["Data", "Target", "Seed", "Examples", "Source only", "Adapted", "Kept", "Change"]
    cases = markdown(header, table.round(1).to_numpy().tolist())
    worst = f"The worst change is {table.change.min():+.1f} points."
    usual = summarize(runs.assign(kind=runs.task, variant=runs.column))
    return table, "\n\n".join(["# Do no harm", cases, worst, usual])


def accuracy_table(runs: pd.DataFrame) -> str:
    runs, rows = _having(runs, "verdict"), []
    if runs.empty:
        return ""
    for (variant, kind), part in runs.groupby(["variant", "kind"], sort=False):
        change = part.accuracy - part.source_only
        misled = (change < -_HARM) & (part.verdict == "likely_helped")
        means = [f"{part.source_only.mean():.1f}", f"{part.accuracy.mean():.1f}"]
        harm = [f"{change.min():+.1f}", (change < -_HARM).sum(), misled.sum()]
        rows.append([variant, kind, len(part), *means, *harm])
    header = ["Variant", "Kind", "Runs", "Source only", "Kept model", "Worst change"]
    return markdown([*header, f"Lost over {_HARM}", "Of those, `likely_helped`"], rows)


def estimate_table(runs: pd.DataFrame) -> str:
    # With `--unknown`, the estimate is not of the whole target.
    runs, rows = _having(runs[runs.variant != "nothing_unknown"], "estimate"), []
    if runs.empty:
        return ""
    for (variant, kind), part in [
        *runs.groupby(["variant", "kind"], sort=False),
        (("all", ""), runs),
    ]:
        error = (part.estimate - part.accuracy).abs().mean()
        holds = part.accuracy.between(part.low, part.high).mean()
        width, calibration = (part.high - part.low).mean(), part.calibration_error.mean()
        figures = [f"{error:.1f}", f"{holds:.0%}", f"{width:.1f}", f"{calibration:.3f}"]
        gains = (part.accuracy - part.source_only)[part.verdict == "likely_helped"]
        rows.append([variant, kind, *figures, f"{(gains >= 1).sum()} of {len(gains)}"])
    header = ["Variant", "Kind", "Error of the estimate", "Range holds", "Width of the range"]
    return markdown([*header, "Calibration error", "`likely_helped` gained a point"], rows)


def peer_table(runs: pd.DataFrame) -> str:
    """Means by family, over the runs that have peers."""
    compared = _having(runs, "plain_mean")
    if compared.empty:
        return ""
    names = [name for name in PEERS if name in compared and compared[name].notna().all()]
    groups = [*compared.groupby("family", sort=False)]
    groups += [
        (f"all of the kind {kind}", part) for kind, part in compared.groupby("kind", sort=False)
    ]
    rows = [
        [
            group,
            len(part),
            *(f"{part[name].mean():.1f}" for name in [*names, "source_only", "accuracy"]),
            (part.accuracy < part.plain_mean - _HARM).sum(),
        ]
        for group, part in groups
    ]
    header = ["Family", "Runs", *(PEERS[name] for name in names), "Source only", "Kept model"]
    return markdown([*header, f"Over {_HARM} below that mean"], rows)


def label_table(runs: pd.DataFrame) -> str:
    if _having(runs, "labels_alone").empty:
        return ""
    without = runs[runs.variant == "as_is"].set_index(["kind", "task"]).accuracy.rename("without")
    labelled = runs.dropna(subset="labels_alone").join(without, on=["kind", "task"])
    rows = []
    for (variant, kind), part in labelled.groupby(["variant", "kind"], sort=False):
        means = (f"{part[name].mean():.1f}" for name in ("without", "labels_alone", "accuracy"))
        rows.append(
            [variant, kind, len(part), *means, f"{(part.accuracy - part.without).min():+.1f}"]
        )
    header = ["Variant", "Kind", "Runs", "No labels", "The labels alone", "Kept model"]
    return markdown([*header, "Worst change from no labels"], rows)


def unknown_table(runs: pd.DataFrame) -> str:
    if "auroc" not in runs:
        return ""
    rows = [
        [*group, len(part), f"{part.auroc.mean():.1f}", f"{part.h_score.mean():.1f}"]
        for group, part in _having(runs, "auroc").groupby(["variant", "family"], sort=False)
    ]
    return markdown(["Variant", "Family", "Runs", "AUROC", "H-score"], rows)


def source_table(runs: pd.DataFrame) -> str:
    """Each way of using a family's other domains."""
    runs = _having(runs, "sources")
    if runs.empty:
        return ""
    means = runs.pivot_table("accuracy", "family", "variant", sort=False)
    rows = [[family, *(f"{x:.1f}" for x in row)] for family, row in means.iterrows()]
    return markdown(["Family", *means.columns], rows)


def checks_table(runs: pd.DataFrame) -> str:
    """How often the kept model's interval holds: the mean over the pairs, and the lowest."""
    rows, names = [], ["checks_hold", "half_of_the_checks_hold", "skipping_holds"]
    for kind, part in _by(_having(runs, "checks_hold"), "kind"):
        holds = (f"{part[name].mean():.0f}% ({part[name].min():.0f}%)" for name in names)
        means = (part[name].mean() for name in ("checks_width", "accuracy", "accuracy_by_checks"))
        rows.append([kind, len(part), *holds, *(f"{mean:.1f}" for mean in means)])
    header = ["Kind", "Pairs", "50 checks", "The first 25", "Hard ones skipped", "Width"]
    return markdown([*header, "Kept model", "Kept by the checks"], rows) if rows else ""


def alarm_table(runs: pd.DataFrame) -> str:
    rows = []
    for kind, part in _by(_having(runs, "fresh_samples"), "kind"):
        sums = part[["false_alarms", "fresh_samples", "caught_units", "changed_units"]].sum()
        rows.append(
            [kind, len(part), *"{:.0f} of {:.0f},{:.0f} of {:.0f}".format(*sums).split(",")]
        )
    header = ["Kind", "Pairs", "Alarms on fresh samples", "Tenfold units caught, and named first"]
    return markdown(header, rows) if rows else ""


def shift_table(runs: pd.DataFrame) -> str:
    """How well an alarm tells the pairs on which the source-only model loses much."""
    runs = _having(_having(runs, "significant_columns"), "held_out")
    loses = runs.held_out - runs.source_only > _MUCH if len(runs) else pd.Series()
    if loses.nunique() < 2:
        return ""
    rules = {
        "`artn check`": (runs["shift"] >= 1, runs["shift"]),
        "Any column's test is significant": (
            runs.significant_columns > 0,
            runs.significant_columns,
        ),
        "Half of them are": (runs.significant_columns >= 50, runs.significant_columns),
    }
    rows = [
        [name, alarms[loses].sum(), alarms[~loses].sum(), f"{roc_auc_score(loses, size):.2f}"]
        for name, (alarms, size) in rules.items()
    ]
    groups = f"Of {loses.sum()} pairs that lose over {_MUCH}", f"Of the other {(~loses).sum()}"
    return markdown(["Alarm", *groups, "AUC"], rows)


def number_table(runs: pd.DataFrame) -> str:
    """Means by family for each variant, and then over all of its pairs."""
    runs, rows = _having(runs, "error"), []
    names = ["ridge_error", "boosting_error", "source_only_error", "error"]
    for variant, own in _by(runs, "variant"):
        without = runs[runs.variant == "as_is"].set_index("task").error
        before = own.source_only_error if variant == "as_is" else own.task.map(without)
        own = own.assign(change=own.error - before).reindex(columns=[*_NUMBERS, *names])
        for family, part in [*_by(own, "family"), ("**all**", own)]:
            errors = ("" if x != x else f"{x:.2f}" for x in part[names].mean())
            holds = (f"{part[name].mean():.0f}%" for name in ("coverage", "error_holds"))
            rows.append([variant, family, len(part), *errors, f"{part.change.max():+.2f}", *holds])
    header = ["Variant", "Family", "Pairs", "Ridge", "Boosting", "Source only", "Kept model"]
    more = ["Worst change", "Rows' intervals hold", "Checks' interval holds"]
    return markdown([*header, *more], rows) if rows else ""


def _by(runs: pd.DataFrame, column: str) -> list[tuple[object, pd.DataFrame]]:
    return list(runs.groupby(column, sort=False))


def _having(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    return runs.dropna(subset=column) if column in runs else runs[:0]


TABLES = {
    "accuracy": accuracy_table,
    "estimate": estimate_table,
    "peers": peer_table,
    "labels": label_table,
    "unknown": unknown_table,
    "sources": source_table,
    "checks": checks_table,
    "alarms": alarm_table,
    "shift": shift_table,
    "numbers": number_table,
}
