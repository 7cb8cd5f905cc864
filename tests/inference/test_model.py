import functools
import json

import jax
import numpy as np
import pytest
import safetensors.numpy

from artn_jax import Architecture, ArtnError, Mode, Model, Network
from artn_jax.data.images import ImageFormat
from artn_jax.data.modalities.images import Images
from artn_jax.inference.embedder import compile_exactly

SHAPE = (6, 6, 3)
PIXELS = np.random.default_rng(0).integers(256, size=(4, *SHAPE), dtype=np.uint8)


@pytest.fixture(scope="module")
def model():
    architecture = Architecture("mlp", hidden=(5,))
    init = jax.jit(functools.partial(Network(architecture, 3).init, mode=Mode()))
    variables = init(jax.random.key(0), np.ones((1, *SHAPE), "f"))
    preprocessing = Images(format=ImageFormat(6, 6)).to_json() | {"normalize": "none"}
    return Model(architecture, ("a", "b", "c"), SHAPE, preprocessing, variables)


def test_bytes_and_fractions_give_the_same_probabilities(model):
    np.testing.assert_allclose(model.run(PIXELS)[1], model.run(PIXELS / 255)[1], atol=1e-6)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (PIXELS.astype(np.float32), "float32 from 0 to 255. Give floats from 0 to 1"),
        (PIXELS.astype(np.int64), "int64 from 0 to 255"),
        (PIXELS / 127.5 - 1, "from -1 to 1"),
        (np.full(PIXELS.shape, np.nan), "from nan to nan"),
        (PIXELS[0], r"shape \(6, 6, 3\). Give one or more, as \[n, 6, 6, 3\]"),
        (PIXELS.transpose(0, 3, 1, 2), r"shape \(4, 3, 6, 6\)"),
        (PIXELS[:0], "Give one or more"),
        (PIXELS.astype(str), "Give numbers"),
    ],
)
def test_run_refuses_another_shape_or_range(model, inputs, message):
    with pytest.raises(ArtnError, match=message):
        model.run(inputs)


@pytest.mark.parametrize(
    "edit",
    [
        lambda d: d.pop("classes"),
        lambda d: d.pop("weights_digest"),
        lambda d: d["classes"].pop(),
        lambda d: d.update(input_shape=[7, 7, 3]),
        lambda d: d.update(input_shape="large"),
        lambda d: d.update(preprocessing=None),
        lambda d: d["architecture"].update(hidden=[6]),
        lambda d: d["architecture"].update(backbone="resnet19"),
        lambda d: d["architecture"].update(depth=3),
        lambda d: d["preprocessing"].update(kind="video"),
        lambda d: d["preprocessing"].update(normalize="standardise"),
        lambda d: d["preprocessing"]["format"].update(size=8),
    ],
)
def test_an_edited_description_gets_one_line_with_its_path(model, tmp_path, edit):
    model.save(tmp_path)
    path = tmp_path / "model.json"
    description = json.loads(path.read_text())
    edit(description)
    path.write_text(json.dumps(description))
    with pytest.raises(ArtnError) as caught:
        Model.load(tmp_path)
    assert str(path) in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize(("module", "name"), [(safetensors.numpy, "load"), (jax.nn, "softmax")])
def test_a_name_that_a_library_dropped_is_not_blamed_on_the_model(
    model, tmp_path, monkeypatch, module, name
):
    model.save(tmp_path)
    monkeypatch.delattr(module, name)
    with pytest.raises(AttributeError, match=name):
        Model.load(tmp_path)


def test_classes_may_be_renamed_in_the_description(model, tmp_path):
    model.save(tmp_path)
    path = tmp_path / "model.json"
    path.write_text(path.read_text().replace('"b"', '"bee"'))
    assert Model.load(tmp_path).classes == ("a", "bee", "c")


def test_prediction_asks_for_full_precision_whatever_the_default(model):
    forward = compile_exactly(functools.partial(model.forward, mode=Mode()), model.variables)
    with jax.default_matmul_precision("bfloat16"):
        program = jax.jit(forward).lower(PIXELS).as_text()
    assert program.count("[HIGHEST, HIGHEST]") == program.count("dot_general") == 2
