"""A target, or a saved model's input, is read as the source was."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, fitted, for_model, said, table, write

X = np.random.default_rng(0).normal(size=(12, 6)).round(2).astype(np.float32)
Y = np.arange(12) % 2
GENES, ORDER = np.array(["tp53", "myc", "egfr", "kras", "myc", "alk"]), [5, 1, 0, 3, 2, 4]


def csv(path, x, names, labels=True):
    frame = pd.DataFrame(x, columns=list(names))
    (frame.assign(label=Y) if labels else frame).to_csv(path, index=False)
    return path


def save(path, x, **arrays):
    if path.suffix == ".mat":
        scipy.io.savemat(path, {"X": x, **arrays})
    elif sparse.issparse(x):
        sparse.save_npz(path, x)
        np.savez(path, **np.load(path), **arrays)
    else:
        np.savez(path, X=x, **arrays)
    return path


def assert_target(found, path, wanted, **tolerance):
    np.testing.assert_allclose(fitted(found).target, wanted, **tolerance)
    np.testing.assert_allclose(for_model(found, path)[1], wanted, **tolerance)


@pytest.mark.parametrize(
    "suffix, key, form",
    [
        ("npz", "feature_names", np.asarray),
        ("npz", "s", sparse.csr_array),
        ("mat", "genes", np.asarray),
    ],
)
def test_names_beside_an_array_match_its_columns(tmp_path, suffix, key, form):
    names = GENES if key != "s" else np.array(list("uvwxyz"))
    names = names.astype(object) if suffix == "mat" else names
    source = save(tmp_path / f"a.{suffix}", form(X), y=Y, **{key: names})
    target = save(tmp_path / f"b.{suffix}", form(X[:, ORDER]), y=Y, **{key: names[ORDER]})
    assert_target(domains(source, target), target, X)
    np.testing.assert_array_equal(fitted(domains(source, target, target)).source, np.vstack([X, X]))


def test_a_named_array_matches_a_table_and_may_lack_columns(tmp_path):
    names = np.array(list("uvwxyz"))
    array = save(tmp_path / "a.npz", X, y=Y, columns=names)
    other = csv(tmp_path / "b.csv", X[:, ORDER], names[ORDER])
    assert_target(domains(array, other), other, X)
    assert_target(domains(other, array), array, X)
    fewer = save(tmp_path / "c.npz", X[:, [4, 1]], columns=names[[4, 1]])
    with pytest.raises(ArtnError, match="missing the column u, w, x, z.*--shared-columns"):
        domains(array, fewer)
    found = domains(array, fewer, shared_columns=True)
    assert_target(found, fewer, X[:, [1, 4]])
    np.testing.assert_array_equal(fitted(found).source, X[:, [1, 4]])


def test_names_that_cannot_be_matched_are_warned_of(tmp_path):
    source = save(tmp_path / "a.npz", X, y=Y, feature_names=GENES)
    for names, wanted in ((GENES.astype(object), "pickled"), (list("uvwxyz"), "No name is shared")):
        found = domains(source, save(tmp_path / "b.npz", X, feature_names=names))
        assert wanted in " ".join(found.warnings)
        np.testing.assert_array_equal(fitted(found).target, X)


@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize("shape, rows", [((6,), 9), ((6,), 6), ((16, 2), 9), ((16, 16, 3), 3)])
def test_an_unlabelled_matlab_target_is_turned_as_its_source(tmp_path, shape, rows, is_turned):
    x = np.random.default_rng(0).integers(256, size=(12, *shape)).astype(np.uint8)
    stored = [np.moveaxis(part, 0, -1) if is_turned else part for part in (x, x[:rows])]
    target = save(tmp_path / "b.mat", stored[1])
    found = domains(save(tmp_path / "a.mat", stored[0], y=Y), target)
    np.testing.assert_array_equal(found.target.content, x[:rows])
    np.testing.assert_array_equal(for_model(found, target)[0].content, x[:rows])


@pytest.mark.parametrize("ours, theirs", [("{}", "{}.0"), ("{}.00 nm", "{}nm"), ("w_{}", "W_{},0")])
def test_a_number_in_a_header_matches_by_value(tmp_path, ours, theirs):
    points = range(900, 936, 6)
    source = csv(tmp_path / "a.csv", X, map(ours.format, points))
    target = csv(tmp_path / "b.csv", X, map(theirs.format, points), labels=False)
    found = domains(source, target)
    assert_target(found, target, X)
    assert "interpolated" not in said(found)


def spectra(path, points):
    return csv(path, (Y[:, None] + 1) * (points - 100) / 7, points.round(2))


def test_a_slightly_different_grid_is_interpolated(tmp_path):
    points = np.arange(100, 160, 5.0)
    source, target = (
        spectra(tmp_path / "a.csv", points),
        spectra(tmp_path / "b.csv", points[::-1] + 0.4),
    )
    found = domains(source, target)
    wanted = (Y[:, None] + 1) * np.maximum(points - 100, 0.4) / 7  # Level past the end.
    assert_target(found, target, wanted, atol=1e-5)
    assert "The grids differ" in said(found)

    shorter = spectra(tmp_path / "c.csv", points[:8] - 0.4)
    with pytest.raises(ArtnError, match="grids differ too much.*--shared-columns"):
        fitted(domains(source, shorter))
    assert fitted(domains(source, shorter, shared_columns=True)).source.shape == (12, 8)


@pytest.mark.parametrize("names", [[f"g{i}" for i in range(12)], np.cumsum(3 ** np.arange(12)) + 5])
def test_missing_columns_are_never_interpolated_and_may_be_left_out(tmp_path, names):
    x, kept = np.hstack([X, X + 1]), [0, 1, 2, 4, 5, 7, 8, 10, 11]
    source = csv(tmp_path / "a.csv", x, names)
    target = csv(tmp_path / "b.csv", x[:, kept], [names[i] for i in kept])
    with pytest.raises(ArtnError, match="missing the column.*--shared-columns"):
        fitted(domains(source, target))
    found = domains(source, target, shared_columns=True)
    result = fitted(found)
    order = [list(map(str, names)).index(name) for name in result.preprocessor.input_names()]
    assert sorted(order) == kept and f"{names[3]} (not in every file)" in said(found)
    assert_target(found, target, x[:, order])


@pytest.mark.parametrize("shared", [False, True])
def test_a_transposed_target_is_called_that(tmp_path, shared):
    source, target = csv(tmp_path / "a.csv", X, "uvwxyz"), tmp_path / "b.csv"
    pd.DataFrame(X.T, list("uvwxyz")).add_prefix("cell").to_csv(target)
    with pytest.raises(ArtnError, match="b.csv is transposed"):
        domains(source, target, shared_columns=shared)
    with pytest.raises(ArtnError, match="b.csv is transposed"):
        for_model(domains(source), target)


@pytest.mark.parametrize(
    "option",
    [
        {"ignore": ("n",)},
        {"ignore": ("absent",)},
        {"categorical": ("n",)},
        {"numeric": ("town",)},
        {"kind": "signal"},
        {"shared_columns": True},
        {"window": 8},
        {"hop": 8},
        {"time_column": "n"},
        {"group_column": "town"},
        {"sheet": "data"},
        {"class_level": 1},
        {"label_column": "truth"},
    ],
    ids=str,
)
def test_an_option_that_a_saved_model_cannot_follow_is_refused(tmp_path, option):
    path = table(tmp_path, town=list("xxyy"))
    with pytest.raises(ArtnError, match="--" + next(iter(option)).replace("_", "-")):
        for_model(domains(path), path, **option)


def test_options_that_agree_with_a_saved_model_are_taken(tmp_path):
    path = table(tmp_path, ward=[1, 2, 1, 2], junk=[5, 6, 7, 9])
    options = {"ignore": ("junk",), "categorical": ("ward",), "numeric": ("n",), "kind": "table"}
    found = domains(path, **options)
    other = table(tmp_path, "b.csv", ward=[1, 2, 1, 2], truth=list("bbba"))
    for name in ("truth", "-1"):
        read, inputs = for_model(found, other, label_column=name, **options)
        np.testing.assert_array_equal(inputs, fitted(found).source)
        assert read.labels == list("bbba")


@pytest.mark.parametrize("first, last", [("sample,", ""), ("", ",")])
def test_a_header_of_wavelengths_may_have_other_cells(tmp_path, first, last):
    x, points = np.hstack([X, X + 1]), np.arange(100, 160, 5)
    lines = [first + ",".join(map(str, points + 1e-5)) + last]
    lines += [(first and f"s{i},") + ",".join(map(str, row)) + last for i, row in enumerate(x)]
    target = write(tmp_path / "b.csv", "\n".join(lines))
    assert_target(domains(csv(tmp_path / "a.csv", x, points), target), target, x, atol=1e-4)
