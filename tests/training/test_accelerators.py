"""Choices that depend on the hardware, against stand-ins for it."""

from types import SimpleNamespace

import jax
import pytest

from artn_jax import Settings, files
from artn_jax.runs.recipes import make_recipe
from artn_jax.training.compiling import cache_compilations
from artn_jax.training.devices import Devices


def cards(*capabilities):
    return [SimpleNamespace(platform="gpu", compute_capability=one) for one in capabilities]


def dtype_on(devices, **keys):
    settings = Settings().with_keys({"model.backbone": "resnet18"} | keys)
    return make_recipe(settings, 3, Devices("jit", tuple(devices))).mode.dtype


@pytest.mark.parametrize(
    ("devices", "dtype"),
    [
        (cards("7.0"), "float32"),
        (cards("7.5"), "float32"),
        (cards("8.0"), "bfloat16"),
        (cards("12.0"), "bfloat16"),
        (cards("9.0", "7.5"), "float32"),
        (cards("gfx942"), "bfloat16"),
        ([SimpleNamespace(platform="tpu")], "bfloat16"),
        ([SimpleNamespace(platform="cpu")], "float32"),
    ],
)
def test_bfloat16_is_chosen_only_where_every_device_has_it(devices, dtype):
    assert dtype_on(devices) == dtype
    assert dtype_on(devices, **{"model.dtype": "bfloat16"}) == "bfloat16"
    assert dtype_on(devices, **{"model.backbone": "lenet"}) == "float32"


@pytest.mark.parametrize(
    ("platform", "processes", "chosen", "is_cached"),
    [
        ("gpu", 1, False, True),
        ("gpu", 2, False, False),
        ("tpu", 4, False, False),
        ("cpu", 1, False, False),
        ("gpu", 1, True, False),
    ],
)
def test_only_a_lone_process_on_an_accelerator_caches_unasked(
    platform, processes, chosen, is_cached, monkeypatch
):
    updates = {}
    monkeypatch.setattr(jax.config, "update", updates.__setitem__)
    monkeypatch.setattr(jax, "process_count", lambda: processes)
    if not chosen:
        monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    cache_compilations(platform)
    ours = {"jax_compilation_cache_dir": str(files.cache_dir() / "compiled")}
    assert updates == (ours if is_cached else {})
