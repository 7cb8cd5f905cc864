import pandas as pd

from artn_jax.studies import published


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


def test_each_quoted_mean_is_that_of_its_quoted_tasks():
    for name, row in published.DART_OFFICE31.items():
        if len(row) == 7:
            assert abs((sum(row.values()) - row["mean"]) / 6 - row["mean"]) <= 0.1, (
                name
            )  # Both are rounded.
