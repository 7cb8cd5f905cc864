"""Writes docs/reference.md from the code: each public name, and each config key."""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import Any

import artn_jax
from artn_jax.runs.key_checks import CHOICES
from artn_jax.runs.settings import Settings, to_flat

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"

_OPENING = """# Reference

`make docs` writes this page from the code. [The Python interface](python.md) and
[the configuration](configuration.md) show these in use.

## Config keys

The defaults here are the library's. Presets, methods and `artn adapt` change many of them, and a
run's `config.json` lists the values that it used."""
# The methods that are public. The rest of a class may change.
_MEMBERS = {
    "DomainAdaptationClassifier": ("fit", "transform", "save", "load"),
    "Model": ("load", "run", "predict", "export", "save"),
    "Method": ("with_term",),
    "Settings": ("with_keys",),
    "Context": ("log", "recall", "remember"),
}


def render() -> str:
    parts = [_OPENING, _keys_table(Settings, "")]
    for name, group in vars(Settings()).items():
        if dataclasses.is_dataclass(group):
            parts += [f"### {name}", _keys_table(type(group), f"{name}.")]
    parts.append("## Python names\n\nImport each of these from `artn_jax`.")
    for name in sorted(dir(artn_jax), key=str.lower):
        value = getattr(artn_jax, name)
        parts.append(_entry("###", name, value))
        for member in _MEMBERS.get(name, ()):
            parts.append(_entry("####", f"{name}.{member}", getattr(value, member)))
    return "\n\n".join(parts) + "\n"


def _keys_table(group: type, prefix: str) -> str:
    defaults, lines = to_flat(Settings()), ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, meaning in field_comments(group).items():
        key = prefix + name
        if key not in defaults:
            continue
        if key in CHOICES:
            meaning += f" Choices: {', '.join(f'`{choice}`' for choice in CHOICES[key])}."
        lines.append(f"| `{key}` | {_as_typed(defaults[key])} | {meaning} |")
    return "\n".join(lines)


def field_comments(record: type) -> dict[str, str]:
    """The comment beside each field, or above it. One that ends in a colon is a heading."""
    comments, above = {}, []
    for line in inspect.getsource(record).splitlines():
        if comment := re.fullmatch(r"    # (.*[^:])", line):
            above.append(comment[1])
            continue
        if field := re.fullmatch(r"    (\w+): .*?(?:  # (.*))?", line):
            comments[field[1]] = field[2] or " ".join(above)
        above = []
    return comments


def _as_typed(value: Any) -> str:
    """As on a command line."""
    if value in ("", ()):
        return "empty"
    if isinstance(value, tuple):
        return f"`{','.join(map(str, value))}`"
    return f"`{str(value).lower()}`"


def _entry(level: str, name: str, value: Any) -> str:
    text = inspect.getdoc(value) or ""
    text = re.sub(r" *# doctest:.*", "", text)
    summary, _, sections = re.sub(r"\n\n(?=\w+:\n)", "\0", text, count=1).partition("\0")
    parts = [f"{level} {name}", _call(name, value), summary]
    if sections:
        parts.append(f"```text\n{sections}\n```")
    return "\n\n".join(part for part in parts if part)


def _call(name: str, value: Any) -> str:
    """How it is called, without the types, which `py.typed` gives to an editor."""
    if name in ("ArtnError", "Context", "Model", "Network", "Settings", "Architecture"):
        return ""  # These are not called directly, or the tables above hold their fields.
    parameters = []
    for parameter in inspect.signature(value).parameters.values():
        if parameter.name == "self":
            continue
        if parameter.default is parameter.empty:
            parameters.append(parameter.name)
        else:
            default = getattr(parameter.default, "__name__", repr(parameter.default))
            parameters.append(f"{parameter.name}={default}")
    return f"`{name}({', '.join(parameters)})`"


if __name__ == "__main__":
    PAGE.write_text(render())
