"""`artn reproduce papers`: each table of both papers, with our figures beside the quoted ones."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from artn_jax.studies import published
from artn_jax.studies.catalog import STUDIES
from artn_jax.studies.tables import markdown

LEGEND = (
    "Each cell has our accuracy, as the mean over the seeds that were run, and then the quoted one "
    "in brackets. `no data` needs a data set that must be fetched by hand, `no backbone` needs a "
    "network that this project lacks, "
    "and `not run` is filled by the commands below its table."
)
_MISSING_BACKBONES = ("alexnet", "inception", "vgg16")


class Table(NamedTuple):
    title: str
    studies: tuple[str, ...]  # Those whose runs fill it.
    quoted: published.Quoted
    without_data: tuple[str, ...] = ()  # Tasks.
    tasks_in_rows: bool = False


TABLES = (
    Table("ARTN, Table I: Amazon reviews", ("reviews",), published.REVIEWS, tasks_in_rows=True),
    Table(
        "ARTN, Table II: digits", ("digits", "translators"), published.ARTN_DIGITS, ("syn_svhn",)
    ),
    Table("ARTN, Table III: Office-31", ("office31",), published.ARTN_OFFICE31),
    Table("DART, Table 2: digits", ("digits", "translators"), published.DART_DIGITS),
    Table("DART, Table 3: Office-31 on ResNet-50", ("office31",), published.DART_OFFICE31),
    Table("DART, Table 4: ImageCLEF-DA", ("imageclef",), published.IMAGECLEF, ("mean",)),
)


def render(folder: Path) -> str:
    """`folder` holds the `STUDY_runs.csv` of the studies that have been run."""
    parts = [LEGEND]
    for table in TABLES:
        studies = ", ".join(f"`{name}`" for name in table.studies)
        ours = _ours(folder, table)
        parts += [f"## {table.title}", f"Studies: {studies}.", _grid(table, ours)]
        if commands := _commands(table, ours):
            parts.append("\n".join(["```sh", *commands, "```"]))
    return "\n\n".join(parts) + "\n"


def _ours(folder: Path, table: Table) -> dict[tuple[str, str], float]:
    """Mean accuracies, by column and task. Runs that were scored for tuning are left out."""
    found: dict[tuple[str, str], float] = {}
    for name in reversed(table.studies):  # Where two have a column, the first one's stands.
        path = folder / f"{name}_runs.csv"
        if not path.exists():
            continue
        runs = pd.read_csv(path).query("scored_on == 'test'")
        for column, rows in runs.groupby("column"):
            means = rows.groupby("task").accuracy.mean()
            found |= {(str(column), str(task)): value for task, value in means.items()}
            if set(means.index) == set(STUDIES[name][0].tasks):
                found[str(column), "mean"] = means.mean()
    return found


def _commands(table: Table, ours: dict[tuple[str, str], float]) -> list[str]:
    """They run the table's missing cells with one seed, and no others."""
    methods_by_rest: dict[tuple[str, str], list[str]] = {}
    for method, quoted in table.quoted.items():
        if method.endswith(_MISSING_BACKBONES):
            continue
        study = next(name for name in table.studies if method in STUDIES[name][0].columns)
        wanted = [task for task in quoted if task not in table.without_data]
        if "mean" in wanted:
            wanted = list(STUDIES[study][0].tasks)
        if tasks := [task for task in wanted if (method, task) not in ours]:
            methods_by_rest.setdefault((study, ",".join(tasks)), []).append(method)
    return [
        f"artn reproduce {study} --workdir runs/studies --seeds 0 "
        f"--methods {','.join(methods)} --tasks {tasks}"
        for (study, tasks), methods in methods_by_rest.items()
    ]


def _grid(table: Table, ours: dict[tuple[str, str], float]) -> str:
    def cell(method: str, task: str) -> str:
        quoted = table.quoted[method].get(task)
        if (method, task) in ours:
            text = f"{ours[method, task]:.1f}"
        elif quoted is None:
            return ""
        elif method.endswith(_MISSING_BACKBONES):
            text = "no backbone"
        else:
            text = "no data" if task in table.without_data else "not run"
        return text if quoted is None else f"{text} [{quoted:.1f}]"

    methods = list(table.quoted)
    tasks = list(dict.fromkeys(task for row in table.quoted.values() for task in row))
    if table.tasks_in_rows:
        return markdown(["task", *methods], [[t, *(cell(m, t) for m in methods)] for t in tasks])
    return markdown(["method", *tasks], [[m, *(cell(m, t) for t in tasks)] for m in methods])
