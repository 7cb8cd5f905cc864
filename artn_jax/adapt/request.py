"""What a user can ask of `artn adapt`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from artn_jax.data.readers.options import Reading

KEEP = ("auto", "adapted", "source_only")
USUAL_QUESTIONS = 30
USUAL_CHECKS = 50


@dataclass(frozen=True)
class Positive:
    """The class that matters most, with `--threshold` or `--recall`."""

    name: str
    threshold: float | None = None
    recall: float | None = None


@dataclass(frozen=True)
class Options:
    """Each field but `keys` and `reading` is the command-line option of the same name."""

    keys: Mapping[str, Any] = field(default_factory=dict)  # Dotted config keys.
    keep: str = "auto"
    class_weight: str | None = None
    target_shares: str | None = None
    labels: str | None = None
    checks: str | None = None
    unknown: bool = False
    no_unknown: bool = False
    ask: int = USUAL_QUESTIONS
    ask_checks: int | None = None
    positive: Positive | None = None
    reading: Reading = field(default_factory=Reading)
