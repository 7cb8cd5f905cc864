"""The layers of the package, its public names, and the manual."""

import ast
import doctest
import graphlib
import re
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import artn_jax
from artn_jax.runs.settings import Settings, to_flat
from benchmarks import reference_page, results_page

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
LAYERS = [
    "errors",
    "files tuned progress",
    "losses models",
    "shallow",
    "data",
    "methods inference",
    "training drift",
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


def test_the_readers_of_formats_know_nothing_of_meaning():
    paths = list((ROOT / "artn_jax/data/readers/formats").glob("*.py"))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "meaning" not in ast.unparse(node), path


def test_no_modules_import_each_other_in_a_circle():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "artn_jax").rglob("*.py")
    }
    imports = {
        name: {
            inner if (inner := f"{node.module}.{alias.name}") in paths else node.module
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom) and node.module in paths
            for alias in node.names
        }
        for name, path in paths.items()
    }
    assert set(graphlib.TopologicalSorter(imports).static_order()) == set(paths)


def test_the_reference_is_current_and_explains_every_key():
    page = reference_page.PAGE.read_text()
    assert reference_page.render() == page, "Run `make docs`."
    for key in to_flat(Settings()):
        assert re.search(rf"\| `{key}` \| [^|]+ \| [\w`]", page), f"{key} needs a comment"


def test_a_type_checker_sees_the_same_public_names():
    tree = ast.parse((ROOT / "artn_jax" / "__init__.py").read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert typed == set(artn_jax.__all__) and (ROOT / "artn_jax" / "py.typed").exists()


@pytest.mark.parametrize("name", artn_jax.__all__)
def test_the_examples_in_docstrings_run(name):
    value = getattr(artn_jax, name)
    names = {name: getattr(artn_jax, name) for name in artn_jax.__all__} | {"np": np, "jnp": jnp}
    for example in doctest.DocTestFinder(recurse=False).find(value, name, globs=names):
        assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_config_keys_in_the_manual_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    keys = re.findall(r"`((?:data|model|objective|optimizer)\.[a-z_]+)[`=]", text)
    assert set(keys) - {"model.json", "model.safetensors"} <= set(to_flat(Settings()))


@pytest.mark.parametrize("page", results_page.PAGES, ids=lambda page: page.name)
def test_the_results_pages_are_made_from_the_result_files(page):
    assert results_page.render(page.read_text()) == page.read_text()
