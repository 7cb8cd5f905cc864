import pandas as pd
import pytest

from artn_jax.cli.arguments import names
from artn_jax.studies import catalog, papers, published
from artn_jax.studies.grid import Selection, cells
from benchmarks.results_page import take_in


def test_the_papers_tables_put_our_figures_beside_the_quoted_ones(artn, refused, tmp_path):
    rows = [("svhn_mnist", "artn", seed, 80 + seed, "test") for seed in (0, 1)]
    rows.append(("svhn_mnist", "dann", 0, 99, "train"))
    columns = ["task", "column", "seed", "accuracy", "scored_on"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "digits_runs.csv")
    text = artn("reproduce", "papers", "--workdir", tmp_path).out
    assert "| artn | not run [85.6] | no data [89.1] | 80.5 [85.8] |" in text
    assert "| dann | not run [76.7] | no data [91.1] | not run [73.9] |" in text
    assert "| cmd_vgg16 | no backbone [63.8] |" in text and text.count("\n## ") == 6
    assert "no folder" in refused("reproduce", "papers", "--workdir", tmp_path / "missing")


def test_the_printed_commands_fill_every_cell_that_is_not_run(tmp_path):
    def commands():
        return [x.split() for x in papers.render(tmp_path).splitlines() if x.startswith("artn ")]

    rows = {}
    for words in commands():
        selection = Selection(names(words[-1]), names(words[-3]), (0,))
        grid = cells(catalog.STUDIES[words[2]][0], selection)
        rows.setdefault(words[2], []).extend((c.task, c.column, 50, "test") for c in grid)
    for study, found in rows.items():
        runs = pd.DataFrame(found, columns=["task", "column", "accuracy", "scored_on"])
        runs.to_csv(tmp_path / f"{study}_runs.csv")
    assert "not run [" not in papers.render(tmp_path) and not commands()


def test_published_runs_add_up_and_never_mix_recipes(tmp_path):
    def runs(seeds, accuracy, **changes):
        fixed = {"scored_on": "test", "steps": 9, "batch_size": 8, "backbone": "mlp"} | changes
        return pd.DataFrame(
            {"task": "t", "column": "c", "seed": seeds, "accuracy": accuracy} | fixed
        )

    path = tmp_path / "runs.csv"
    for new in (runs([0, 1], 70), runs([1, 2], 80), runs([0], 99, scored_on="train")):
        take_in(new, path)
    with pytest.raises(SystemExit, match="other steps.* t with c"):
        take_in(runs([0], 10, steps=3), path)
    assert list(pd.read_csv(path).accuracy) == [70, 80, 80]


def test_each_quoted_mean_is_that_of_its_quoted_tasks():
    for name, row in published.DART_OFFICE31.items():
        if len(row) == 7:
            assert abs((sum(row.values()) - row["mean"]) / 6 - row["mean"]) <= 0.1, (
                name
            )  # Both are rounded.
