import os

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from artn_jax.errors import ArtnError
from artn_jax.inference.embedder import Embedder
from artn_jax.models.network import Architecture
from benchmarks import parity


def random_resnet(name, path):
    model, names = parity.reference_resnet(name)
    rng = np.random.default_rng(0)
    tensors = {names[key]: x.numpy() for key, x in model.state_dict().items()}
    for key, x in tensors.items():
        if x.ndim == 1:  # Batch norm starts as the identity, which would hide a mix-up.
            low = -0.25 if key.endswith(("bias", "mean")) else 0.5
            tensors[key] = rng.uniform(low, low + 0.5, x.shape).astype(np.float32)
    safetensors.numpy.save_file(tensors, path)
    return tensors


@pytest.mark.skipif(not os.environ.get("ARTN_TEST_PRETRAINED"), reason="set ARTN_TEST_PRETRAINED")
@pytest.mark.parametrize("name", ["resnet18", "resnet50", "dinov2_small"])
def test_pretrained_features_equal_the_references(name):
    assert parity.largest_difference(name) < 1e-3


def test_resnet34_equals_a_random_reference(tmp_path):
    random_resnet("resnet34", tmp_path / "model.safetensors")
    assert parity.largest_difference("resnet34", tmp_path, side=64) < 1e-3


def test_bad_weights_are_named_and_never_replaced_by_random_ones(tmp_path, monkeypatch):
    def load(weights):
        return Embedder(Architecture("resnet18", str(weights), -1), "none", (32, 32, 3)).variables

    path = tmp_path / "weights.safetensors"
    tensors = random_resnet("resnet18", path)
    safetensors.numpy.save_file(tensors | {"layer2.0.conv1.weight": np.ones((2, 2), "f")}, path)
    with pytest.raises(
        ArtnError, match=r"layer2.0.conv1.weight .* \(2, 2\), not \(128, 64, 3, 3\)"
    ):
        load(path)
    del tensors["layer4.1.bn2.running_var"]
    safetensors.numpy.save_file(tensors, path)
    with pytest.raises(ArtnError, match="no tensor layer4.1.bn2.running_var"):
        load(path)
    path.write_bytes(b"\x80\x04 a pickle")
    with pytest.raises(ArtnError, match="not a safetensors file"):
        load(path)

    def offline(*_):
        raise OSError("no connection")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(ArtnError, match="Could not download timm/resnet18"):
        load("")


def test_features_are_cached_by_content_and_backbone(monkeypatch):
    images = np.random.default_rng(0).integers(256, size=(5, 16, 16, 3), dtype=np.uint8)
    embedder = Embedder(Architecture("lenet", frozen_stages=-1), "none", (16, 16, 3))
    first = embedder.embed(images)
    other = Embedder(embedder.architecture, "standardize", embedder.shape).embed(images)
    assert not np.allclose(first, other)
    monkeypatch.setattr(Embedder, "compute", None)
    np.testing.assert_array_equal(embedder.embed(images[::-1]), first[::-1])
