"""The benchmark that leaves each family out of the fitting."""

import pandas as pd

from benchmarks import left_out


def test_the_range_is_refitted_without_the_family_that_it_is_tried_on():
    # One pair in 42 needs a wide range, but it is one family in three.
    needs = [("many", 0.1)] * 40 + [("easy", 0.2), ("hard", 0.6)]
    rows = [
        [family, labels, reach, reach >= need, reach >= need, reach]
        for family, need in needs
        for labels in (0, left_out.LABELS)
        for reach in left_out.REACHES
    ]
    columns = ["family", "labels", "reach", "low_holds", "holds", "width"]
    table = left_out.coverage(pd.DataFrame(rows, columns=columns))
    assert table["Fitted on the others"].tolist()[:3] == [0.6, 0.6, 0.2]
    assert table["Range holds"].tolist() == [100, 100, 0, 66.67]


def test_a_family_of_many_pairs_counts_once_in_the_choice_of_rules():
    scores = [[50.0, 50, 61, 60]] * 9 + [[50, 50, 60, 65], [50, 50, 10, 20]]
    columns = ["source only", left_out.SHIPPED, "first", "second"]
    table = left_out.left_out(pd.DataFrame(scores, ["many"] * 9 + ["one", "tried"], columns))
    assert table.set_index("Left out").loc["tried", "Their choice"] == "second"
