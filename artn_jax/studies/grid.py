"""A study is a grid of runs: tasks in rows, methods or settings in columns, and seeds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from artn_jax.config import load_settings
from artn_jax.errors import check_choice
from artn_jax.methods.table import METHODS
from artn_jax.runs.settings import Settings, baseline_of

Keys = Mapping[str, Any]


class Row(NamedTuple):
    preset: str
    keys: Keys = {}


@dataclass(frozen=True)
class Column:
    method: str  # As after the colon of `--config`; "" for the preset's default.
    keys: Keys = field(default_factory=dict)
    baseline: bool = False  # Source only, with that method's network, augmentation and budget.
    seeds: tuple[int, ...] = (0, 1, 2)
    tasks: tuple[str, ...] = ()  # Empty for all.


class Claim(NamedTuple):
    """A paper's statement that `measure` is higher in one column than in another."""

    text: str
    higher: str
    lower: str
    measure: str = "accuracy"
    unit: str = "seed"  # What the test pairs: "seed", or "task" for a claim about tasks at large.


@dataclass(frozen=True)
class Study:
    title: str
    tasks: Mapping[str, Row]
    columns: Mapping[str, Column]
    published: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # By column, task.
    claims: tuple[Claim, ...] = ()
    measures: tuple[str, ...] = ("accuracy",)
    figure: str = "points"  # One of `figures.FIGURES`.
    opt_in: tuple[str, ...] = ()  # Tasks that run only when named, as they need a manual download.


@dataclass(frozen=True)
class Selection:
    """The part of a grid to run, and config keys for all of its runs. None means the default."""

    tasks: tuple[str, ...] | None = None
    columns: tuple[str, ...] | None = None
    seeds: tuple[int, ...] | None = None
    keys: Keys = field(default_factory=dict)


class Cell(NamedTuple):
    task: str
    column: str
    seed: int
    settings: Settings

    @property
    def place(self) -> str:
        """Its run folder, below the study's."""
        return f"{self.task}/{self.column}/seed{self.seed}"


def cells(study: Study, selection: Selection) -> Iterator[Cell]:
    """Runs that share data or a compilation come together."""
    for task in selection.tasks or [t for t in study.tasks if t not in study.opt_in]:
        check_choice("task", task, study.tasks)
        for name in selection.columns or study.columns:
            check_choice("method", name, {**METHODS, **study.columns})
            column = study.columns.get(name, Column(name))
            if (
                column.tasks
                and task not in column.tasks
                and not (selection.columns and selection.tasks)
            ):
                continue
            row = study.tasks[task]
            keys = {**row.keys, **column.keys, **selection.keys}
            settings = load_settings(f"{row.preset}:{column.method}", keys)
            settings = baseline_of(settings) if column.baseline else settings
            for seed in selection.seeds or column.seeds:
                yield Cell(task, name, seed, settings.with_keys({"seed": seed}))


def with_tasks(study: Study, tasks: Mapping[str, Row], how: str) -> Study:
    """A reduced study. The published figures belong to another setting, so they are dropped."""
    return replace(study, title=f"{study.title}, reduced: {how}", tasks=tasks, published={})
