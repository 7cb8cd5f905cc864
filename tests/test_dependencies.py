"""The ranges that users get, and the versions that we develop with."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.test_notebooks import COLAB

ROOT = Path(__file__).parent.parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
GROUPS = [
    PYPROJECT["build-system"]["requires"],
    PYPROJECT["project"]["dependencies"],
    *PYPROJECT["project"]["optional-dependencies"].values(),
]
RANGES = [Requirement(line) for group in GROUPS for line in group if not line.startswith("artn")]


def refused_among(pins):
    pairs = [line.split("==") for line in pins if "==" in line]
    versions = {canonicalize_name(name): version for name, version in pairs}
    known = [one for one in RANGES if canonicalize_name(one.name) in versions]
    return {one.name for one in known if versions[canonicalize_name(one.name)] not in one.specifier}


@pytest.mark.parametrize("requirement", RANGES, ids=str)
def test_every_dependency_has_an_upper_bound(requirement):
    assert "<" in {bound.operator for bound in requirement.specifier}


def test_the_development_set_is_within_the_ranges():
    assert not refused_among((ROOT / "constraints.txt").read_text().splitlines())


def test_colab_needs_to_replace_only_jax_and_flax():
    """It could not replace a package that its kernel has loaded. ipykernel is only for tests."""
    assert refused_among(COLAB) == {"jax", "flax", "ipykernel"}
