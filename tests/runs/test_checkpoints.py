"""What a checkpoint that cannot be restored is blamed on."""

import errno
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import pytest
from etils import epath

from artn_jax.errors import ArtnError
from artn_jax.runs import checkpoints
from artn_jax.runs.checkpoints import Checkpoints

STATE = {"weights": jnp.sqrt(jnp.arange(5000.0))}
PARTS = ["_CHECKPOINT_METADATA", "default/manifest.ocdbt", "default/d/*", "default/*/d/*"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    with Checkpoints(epath.Path(folder)) as store:
        store.save(1, STATE)
    return folder


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written, tmp_path / "checkpoints")


def restore(folder):
    with Checkpoints(epath.Path(folder), read_only=True) as store:
        return store.restore(STATE)


def part_of(folder, pattern):
    return max((folder / "1").glob(pattern), key=lambda path: path.stat().st_size)


@pytest.mark.parametrize("part", PARTS)
def test_a_cut_or_missing_file_is_damage(folder, part):
    path = part_of(folder, part)
    for spoil in (lambda: path.write_bytes(path.read_bytes()[:50]), path.unlink):
        spoil()
        with pytest.raises(ArtnError, match="1 is damaged. Delete that folder"):
            restore(folder)


@pytest.mark.parametrize("part", PARTS)
def test_a_file_that_the_system_will_not_open_is_not(folder, part):
    path = part_of(folder, part)
    path.unlink()
    path.symlink_to(path.name)  # Unlike a permission, a loop of links stops root too.
    with pytest.raises(ArtnError, match="Could not read .* Keep that folder"):
        restore(folder)


@pytest.mark.parametrize(
    "cause",
    [
        MemoryError(),
        jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes"),
        PermissionError(errno.EACCES, "Permission denied"),
        ValueError("PERMISSION_DENIED: Error reading local file"),
        ValueError("UNAVAILABLE: Could not resolve host"),
        ValueError("FAILED_PRECONDITION: Device or resource busy [os_error_code='16']"),
    ],
)
def test_an_outage_is_named_and_the_checkpoint_is_kept(folder, monkeypatch, cause):
    def fail(*_, **__):
        raise Exception("Encountered error while reading array index") from cause

    with monkeypatch.context() as patch, pytest.raises(ArtnError) as caught:
        patch.setattr(ocp.CheckpointManager, "restore", fail)
        restore(folder)
    message = str(caught.value)
    assert (str(cause) or "MemoryError") in message and "Keep that folder" in message
    assert "damaged" not in message and "Delete" not in message
    np.testing.assert_array_equal(restore(folder)["weights"], STATE["weights"])


def test_a_change_in_orbax_is_not_blamed_on_the_checkpoint(folder, monkeypatch):
    monkeypatch.delattr(ocp.args, "StandardRestore")
    with pytest.raises(AttributeError, match="StandardRestore"):
        restore(folder)


def test_only_a_later_format_is_refused(folder, monkeypatch):
    written_as = checkpoints.FORMAT_VERSION
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", written_as + 1)
    np.testing.assert_array_equal(restore(folder)["weights"], STATE["weights"])
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", written_as - 1)
    with pytest.raises(ArtnError, match="Upgrade artn_jax"):
        restore(folder)
