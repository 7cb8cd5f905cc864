"""Writes and reads `analysis.json`, and brings an older one up to date."""

import dataclasses
from typing import Any

from etils import epath

from artn_jax import files
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY, AnySummary, NumberSummary, Summary
from artn_jax.errors import ArtnError, raise_unless_damage

NAME = "analysis.json"


def write_summary(folder: epath.Path, summary: AnySummary) -> None:
    files.write_json(folder / NAME, dataclasses.asdict(summary))


def read_summary(folder: epath.Path) -> AnySummary:
    content = files.read_json(folder / NAME)
    try:
        if "keep_adapted" in content:
            content = _from_format_1(content)
        for column in (content.get("adaptation") or {}).get("moved", ()):
            if "source_mean" in column:
                column |= _move_from_format_2(column)
        summary: AnySummary = files.from_json(
            NumberSummary if "points" in content else Summary, content
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise_unless_damage(error)
        raise ArtnError(
            f"{folder / NAME} is damaged. Delete it, and repeat the command that made it."
        ) from error
    return summary


def _move_from_format_2(old: dict[str, Any]) -> dict[str, str]:
    change = f"{old['shift']:+.1f} deviations, and {old['spread']:.2f} times the spread"
    return {
        "before": f"mean {old['source_mean']:,.5g}",
        "after": f"mean {old['target_mean']:,.5g} ({change})",
    }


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
