import functools
import os
from dataclasses import replace

import jax
import numpy as np
import pytest

from artn_jax import Architecture, ArtnError, Mode, Model, Network
from artn_jax.inference import to_onnx
from artn_jax.inference.export import export

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

CASES = {
    "mlp": (Architecture("mlp"), (9,), "none"),
    "lenet": (Architecture("lenet"), (28, 28, 1), "standardize"),
    "conv3": (Architecture("conv3"), (32, 32, 3), "standardize"),
    "resnet18": (Architecture("resnet18"), (40, 40, 3), "imagenet"),
    "dinov2": (Architecture("dinov2_small", frozen_stages=-1), (28, 28, 3), "imagenet"),
    "conv1d": (Architecture("conv1d"), (150, 2), "none"),
}


@functools.cache
def random_model(name):
    architecture, shape, normalization = CASES[name]
    rng = np.random.default_rng(0)

    def fill(path, like):
        if like.ndim > 1:
            return (
                rng.standard_normal(like.shape, np.float32) / int(np.prod(like.shape[:-1])) ** 0.5
            )
        return rng.random(like.shape, np.float32) + (
            0.5 if path[-1].key in ("var", "scale") else -0.5
        )

    init = functools.partial(Network(architecture, 3).init, mode=Mode())
    variables = jax.tree.map_with_path(
        fill, jax.eval_shape(init, jax.random.key(0), np.ones((1, *shape), "f"))
    )
    if name == "mlp":
        variables["vectors"] = {"idf": rng.random(9, np.float32)}
    elif architecture.frozen_stages:
        variables["vectors"] = {"centre": rng.random(384, np.float32)}
    return Model(
        architecture,
        ("a", "b", "c"),
        shape,
        {"kind": "vectors", "normalize": normalization},
        variables,
    )


@pytest.mark.parametrize("form", ["onnx", "stablehlo"])
@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=pytest.mark.slow) if n in ("resnet18", "dinov2") else n for n in CASES],
)
def test_the_written_file_gives_our_outputs(name, form, tmp_path):
    model, path = random_model(name), tmp_path / "model"
    export(model, form, path)
    x = np.random.default_rng(1).random((5, *model.input_shape), np.float32) * 2
    if form == "onnx":
        probabilities, features = onnxruntime.InferenceSession(path).run(None, {"input": x})
    else:
        probabilities, features = jax.export.deserialize(bytearray(path.read_bytes())).call(x)
    ours = model.run(x)
    assert np.ptp(ours[0], axis=0).max() > 1e-3
    np.testing.assert_allclose(features, ours[0], atol=1e-3, rtol=1e-3)
    np.testing.assert_allclose(probabilities, ours[1], atol=1e-4)


def test_the_command_says_which_jax_opens_a_stablehlo_file(artn, tmp_path):
    arrays = {"kind": "arrays", "normalize": "none"}
    replace(random_model("mlp"), preprocessing=arrays).save(tmp_path / "model")
    printed = artn("export", tmp_path / "model", "--format=stablehlo", "--output", tmp_path / "a")
    assert f"Opens in: JAX {jax.__version__}," in printed.out and "older JAX" in printed.out


def test_a_wrong_translation_is_caught_and_nothing_written(tmp_path, monkeypatch):
    monkeypatch.setitem(to_onnx._SAME_ARGUMENTS, "sub", "Add")
    with pytest.raises(ArtnError, match="differ from ours"):
        export(random_model("mlp"), "onnx", tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
