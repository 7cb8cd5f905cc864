import os
import re

import huggingface_hub
import jax
import numpy as np
import pytest
import safetensors.numpy
from flax.traverse_util import flatten_dict

from artn_jax.errors import ArtnError
from artn_jax.inference.embedder import Embedder
from artn_jax.models import dinov2, resnet
from artn_jax.models.backbones import BACKBONES, check_inputs
from artn_jax.models.network import Architecture
from artn_jax.models.pretrained import read_tensors, weights_file
from benchmarks import parity
from tests.small_encoder import word_tokenizer

INPUT = ("none", (32, 32, 3))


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


def resnet_tensors(name):
    """Random tensors with the names and layout of a timm checkpoint."""
    variables = jax.eval_shape(lambda: Embedder(Architecture(name, "random", -1), *INPUT).variables)
    tensors = {"fc.weight": np.ones((9, 512), "f"), "bn1.num_batches_tracked": np.ones((), "i")}
    for key, like in flatten_dict(variables).items():
        shape = like.shape if like.ndim == 1 else (like.shape[3], like.shape[2], *like.shape[:2])
        tensors[resnet.tensor_name(key[2:])] = np.ones(shape, np.float16)
    return tensors


def load_resnet18(weights):
    return Embedder(Architecture("resnet18", str(weights), -1), *INPUT).variables


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("ARTN_TEST_PRETRAINED"), reason="set ARTN_TEST_PRETRAINED")
@pytest.mark.parametrize("name", ["resnet18", "resnet50", "dinov2_small", "siglip"])
def test_pretrained_features_equal_the_references(name):
    assert parity.largest_difference(name) < 1e-3


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("ARTN_TEST_PRETRAINED"), reason="set ARTN_TEST_PRETRAINED")
def test_pretrained_text_features_equal_the_references():
    assert parity.largest_text_difference() < 1e-3
    assert parity.largest_siglip_text_difference() < 1e-3


@pytest.mark.slow
def test_resnet34_equals_a_random_reference(tmp_path):
    random_resnet("resnet34", tmp_path / "model.safetensors")
    assert parity.largest_difference("resnet34", tmp_path, side=64) < 1e-3


@pytest.mark.slow
def test_a_text_encoder_with_another_vocabulary_equals_a_random_reference(tmp_path):
    import torch
    import transformers

    tokenizer = word_tokenizer(["the", "kettle", "week", "on", "so"])
    shape = {"hidden_size": 384, "intermediate_size": 1536, "initializer_range": 0.08}
    config = transformers.BertConfig(vocab_size=tokenizer.get_vocab_size(), **shape)
    torch.manual_seed(0)
    model = transformers.BertForSequenceClassification(config)  # It has a prefix and a head.
    for tensor in model.parameters():
        if tensor.ndim == 1:  # Biases and norms start as the identity, which would hide a mix-up.
            tensor.data += 0.2 * torch.randn(tensor.shape)
    model.save_pretrained(tmp_path)
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]")
    wrapped.save_pretrained(tmp_path)
    assert parity.largest_text_difference(str(tmp_path)) < 1e-3


def test_bad_weights_are_named_and_never_replaced_by_random_ones(tmp_path):
    path, tensors = tmp_path / "weights.safetensors", resnet_tensors("resnet18")
    safetensors.numpy.save_file(tensors, path)
    assert all(np.all(x == 1) for x in jax.tree.leaves(load_resnet18(path)))
    safetensors.numpy.save_file(tensors | {"layer2.0.conv1.weight": np.ones((2, 2), "f")}, path)
    with pytest.raises(
        ArtnError, match=r"layer2.0.conv1.weight .* \(2, 2\), not \(128, 64, 3, 3\)"
    ):
        load_resnet18(path)
    del tensors["layer4.1.bn2.running_var"]
    safetensors.numpy.save_file(tensors, path)
    with pytest.raises(ArtnError, match="no tensor layer4.1.bn2.running_var"):
        load_resnet18(path)
    path.write_bytes(b"\x80\x04 a pickle")
    with pytest.raises(ArtnError, match="not a safetensors file"):
        load_resnet18(path)


def test_a_deeper_networks_weights_are_refused(tmp_path):
    safetensors.numpy.save_file(resnet_tensors("resnet34"), tmp_path / "model.safetensors")
    with pytest.raises(ArtnError, match="resnet18 has no place for: layer1.2.bn1.bias"):
        load_resnet18(tmp_path)


def test_dinov2_with_registers_is_refused(tmp_path):
    token, key = np.ones((1, 1, 384), "f"), ("embeddings", "cls_token")
    path = tmp_path / "model.safetensors"
    wanted = path, {key: dinov2.tensor_name(key)}, {key: token}, "dinov2_small"
    tensors = {f"embeddings.{name}": token for name in ("cls_token", "mask_token")}
    safetensors.numpy.save_file(tensors, path)
    read_tensors(*wanted)
    safetensors.numpy.save_file(tensors | {"embeddings.register_tokens": np.ones(4, "f")}, path)
    with pytest.raises(ArtnError, match="no place for: embeddings.register_tokens"):
        read_tensors(*wanted)


def test_every_default_is_downloaded_at_a_fixed_commit(monkeypatch):
    asked = []

    def offline(name, file, revision):
        asked.append(revision)
        raise OSError("no connection")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    for name, backbone in BACKBONES.items():
        if backbone.weights:
            with pytest.raises(ArtnError, match=f"Could not download {backbone.weights}"):
                weights_file(Architecture(name))
            assert re.fullmatch("[0-9a-f]{40}", asked.pop())


@pytest.mark.parametrize(
    ("name", "shape", "normalization", "message"),
    [
        ("lenet", (9,), "none", "These inputs are vectors"),
        ("lenet", (128, 9), "none", "lenet takes images"),
        ("conv1d", (28, 28, 3), "none", "conv1d takes signals"),
        ("e5_small", (28, 28, 3), "standardize", "e5_small takes text"),
        ("conv1d", (128, 9), "standardize", "is for images"),
        ("conv3", (20, 20, 3), "none", "at least 24"),
        ("resnet18", (64, 64, 1), "none", "data.channels=3"),
    ],
)
def test_a_backbone_refuses_inputs_of_another_kind(name, shape, normalization, message):
    with pytest.raises(ArtnError, match=message):
        check_inputs(name, shape, normalization)


def test_features_are_cached_by_content_and_backbone(monkeypatch):
    images = np.random.default_rng(0).integers(256, size=(5, 16, 16, 3), dtype=np.uint8)
    embedder = Embedder(Architecture("lenet", frozen_stages=-1), "none", (16, 16, 3))
    first = embedder.embed(images)
    other = Embedder(embedder.architecture, "standardize", embedder.shape).embed(images)
    assert not np.allclose(first, other)
    monkeypatch.setitem(vars(embedder), "_compiled", None)
    np.testing.assert_array_equal(embedder.embed(images[::-1]), first[::-1])
