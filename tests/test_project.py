"""The layers of the package, its public names, and the manual."""

import ast
import re
from pathlib import Path

import pytest

import artn_jax
from artn_jax.runs.settings import Settings, to_flat
from benchmarks import results_page

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
LAYERS = [
    "errors",
    "files tuned progress",
    "losses models shallow",
    "data",
    "methods inference",
    "training",
    "runs",
    "config analysis",
    "configs adapt experiment",
    "studies estimator",
    *("cli", "main", "__init__"),
]


def test_imports_point_one_way():
    level = {name: index for index, names in enumerate(LAYERS) for name in names.split()}
    for path in (ROOT / "artn_jax").rglob("*.py"):
        own = path.relative_to(ROOT / "artn_jax").with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("artn_jax"):
                for other in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert other == own or level[other] < level[own], f"{path} imports {other}"


def test_every_public_name_exists_and_is_in_the_manual():
    page = (ROOT / "docs" / "python.md").read_text()
    for name in artn_jax.__all__:
        assert callable(getattr(artn_jax, name)) and name in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_config_keys_in_the_manual_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    keys = re.findall(r"`((?:data|model|objective|optimizer)\.[a-z_]+)[`=]", text)
    assert set(keys) - {"model.json", "model.safetensors"} <= set(to_flat(Settings()))


def test_the_results_page_is_made_from_the_result_files():
    page = results_page.PAGE.read_text()
    assert results_page.render(page) == page
