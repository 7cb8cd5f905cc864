"""`model.rounded`: a frozen transformer that multiplies in bfloat16."""

from dataclasses import replace

import numpy as np
import pytest

from artn_jax import Architecture, Model
from artn_jax.inference.embedder import Embedder
from artn_jax.models.bert import MAX_TOKENS
from tests.small_encoder import sentences, write_encoder


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTN_CACHE_DIR", str(tmp_path / "cache"))
    return write_encoder(tmp_path / "encoder", monkeypatch)


def test_rounded_features_are_close_to_the_exact_ones_and_cached_apart(encoder):
    ids = np.random.default_rng(0).integers(10, size=(4, MAX_TOKENS))
    exact = Architecture("e5_small", str(encoder), -1)
    before, after = (
        Embedder(one, "none", (MAX_TOKENS,)).embed(ids)
        for one in (exact, replace(exact, rounded=True))
    )
    assert 1e-4 < np.linalg.norm(after - before) / np.linalg.norm(before) < 1e-2


@pytest.mark.slow
def test_a_saved_model_keeps_its_rounding_and_still_exports(artn, encoder, tmp_path):
    for name in ("book", "kettle"):
        rows = [f'"{x}",{label}' for x, label in zip(*sentences(80, topic=name), strict=True)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["text,label", *rows]))
    run, keys = tmp_path / "run", (f"--config.model.weights={encoder}", "--config.model.rounded=1")
    artn("adapt", tmp_path / "book.csv", tmp_path / "kettle.csv", "--workdir", run, *keys)
    model, (texts, labels) = Model.load(run), sentences(20, 1, "kettle")
    exact = replace(model, architecture=replace(model.architecture, rounded=False))
    ours, unrounded = (one.run(texts)[1] for one in (model, exact))
    assert [model.classes[x] for x in ours.argmax(1)] == labels
    assert 0 < np.abs(ours - unrounded).max() < 0.02
    for options in ((), ("--records",)):
        path = tmp_path / f"model{len(options)}.onnx"
        said = artn("export", run, "--format", "onnx", "--output", path, *options)
        assert path.exists() and "multiplies in float32" in said.err
