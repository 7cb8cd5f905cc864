"""Writes and reads `analysis.json`, and brings one of format 1 up to date."""

import dataclasses
import types
import typing
from typing import Any

from etils import epath

from artn_jax import files
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY, Summary
from artn_jax.errors import ArtnError, raise_unless_damage

NAME = "analysis.json"


def write_summary(folder: epath.Path, summary: Summary) -> None:
    files.write_json(folder / NAME, dataclasses.asdict(summary))


def read_summary(folder: epath.Path) -> Summary:
    content = files.read_json(folder / NAME)
    try:
        if "keep_adapted" in content:
            content = _from_format_1(content)
        summary: Summary = from_json(Summary, content)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise_unless_damage(error)
        raise ArtnError(
            f"{folder / NAME} is damaged. Delete it, and repeat the command that made it."
        ) from error
    return summary


def from_json(kind: Any, value: Any) -> Any:
    """Turns JSON's lists and objects back into the tuples and records that `kind` declares."""
    if isinstance(kind, types.UnionType):  # Always `X | None`.
        return None if value is None else from_json(typing.get_args(kind)[0], value)
    if typing.get_origin(kind) is tuple:
        return tuple(from_json(typing.get_args(kind)[0], item) for item in value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = [field for field in dataclasses.fields(kind) if field.name in value]
        return kind(**{field.name: from_json(field.type, value[field.name]) for field in fields})
    return kind(value)


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    def score(model: dict[str, Any], domain: str) -> dict[str, Any] | None:
        accuracy, examples = model[f"{domain}_accuracy"], model[f"{domain}_test_examples"]
        return None if accuracy is None else {"accuracy": accuracy, "examples": examples}

    before, after = (
        {
            "facts": model | {"source": score(model, "source")},
            "map": feature_map,
            "target": score(model, "target"),
        }
        for model, feature_map in zip(old["models"], old["maps"], strict=True)
    )
    cells = sorted(old["confusion"], key=lambda cell: -cell[2])
    confusion = [{"true": i, "predicted": j, "examples": count} for i, j, count in cells]
    new = old | {"before": before, "after": after, "confusion": confusion}
    if old["reason"]:
        kept = ADAPTED if old["keep_adapted"] else SOURCE_ONLY
        choice = {"kept": kept, "verdict": None, "reason": old["reason"]}
        new["adaptation"] = {"advised": choice, "choice": choice}
    return new
