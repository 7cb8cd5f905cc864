import numpy as np
import pandas as pd
import pytest

from artn_jax.errors import ArtnError

WINDOWS = np.random.default_rng(0).normal(size=(12, 40, 3)).astype(np.float32)
CHANNELS_FIRST = WINDOWS.transpose(0, 2, 1)


@pytest.mark.parametrize(("source", "axis"), [(WINDOWS, 1), (CHANNELS_FIRST, 2)])
@pytest.mark.parametrize("target", [WINDOWS, CHANNELS_FIRST])
def test_either_order_of_the_axes_gives_the_same_windows(fitted, source, axis, target):
    found = fitted(source, target)
    np.testing.assert_array_equal(found.source, WINDOWS)
    np.testing.assert_array_equal(found.target, WINDOWS)
    np.testing.assert_array_equal(found.preprocessor.arrange(source), WINDOWS)
    assert f"axis {axis} is taken for time" in found.notes[0]


def test_the_user_can_name_the_shorter_axis_as_time(fitted):
    x = np.random.default_rng(0).normal(size=(5, 16, 64)).astype(np.float32)
    np.testing.assert_array_equal(fitted(x, keys={"data.time_axis": 1}).target, x)
    square = x[:, :, :16]
    found = fitted(square, keys={"data.time_axis": 2})
    np.testing.assert_array_equal(found.target, square.transpose(0, 2, 1))


def test_a_matrix_or_a_table_holds_windows_only_on_request(fitted):
    matrix = WINDOWS[:, :, 0]
    frame = pd.DataFrame(matrix, columns=[f"t{40 - number}" for number in range(40)])
    assert fitted(matrix).preprocessor.kind == "vectors"
    for source, target in ((matrix, matrix), (frame, frame[frame.columns[::-1]]), (matrix, frame)):
        np.testing.assert_array_equal(fitted(source, target, "signal").target, WINDOWS[:, :, :1])


def test_the_convolutional_network_gets_standardized_channels(fitted):
    found = fitted(WINDOWS * [1, 50, 0.01] + [0, 900, 0], keys={"model.backbone": "conv1d"})
    scaled = found.scaler.apply(found.source)
    np.testing.assert_allclose([scaled.mean((0, 1)), scaled.std((0, 1)) - 1], 0, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": WINDOWS[:, :30]}, "source's windows have 40 samples of 3"),
        ({"target": WINDOWS[:, :, :2]}, "source's windows have 40 samples of 3"),
        ({"target": ["it hums", "it is quiet", "it rattles"]}, "not an array of signals"),
        ({"target": np.where(WINDOWS > 2, np.inf, WINDOWS)}, "inf"),
        ({"source": WINDOWS[:, :5]}, "at least 8"),
        ({"source": WINDOWS[..., None], "kind": "signal"}, r"\[n, time, channels\]"),
        ({"keys": {"data.time_axis": 3}}, "no axis 3"),
        ({"keys": {"data.time_axis": -1}}, "time_axis"),
        ({"keys": {"model.backbone": "resnet18"}}, "choose from: spectra, samples, conv1d"),
        ({"keys": {"model.frozen_stages": 0}}, "spectra needs model.frozen_stages=-1"),
    ],
)
def test_unsuitable_signals_are_refused(fitted, arguments, message):
    with pytest.raises(ArtnError, match=message):
        fitted(**{"source": WINDOWS} | arguments)
