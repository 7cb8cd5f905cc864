import os
import shutil
import sys
import tempfile
from pathlib import Path

# Set before JAX is imported. Child processes inherit all of it.
_SCRATCH = tempfile.TemporaryDirectory(prefix="artn-tests-")
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["ARTN_CACHE_DIR"] = f"{_SCRATCH.name}/cache"
os.environ["TFDS_DATA_DIR"] = f"{_SCRATCH.name}/prepared"
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f"{_SCRATCH.name}/compiled")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.3"
# Most tests run a tiny network for a few steps, so optimizing its code would take most of the time.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
)
if sys.version_info < (3, 12):  # Later Pythons can have a JAX that aborts on this flag.
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def released(unpack_release):
    """A working folder that holds what the release of format 1 wrote."""
    return unpack_release(1)


@pytest.fixture
def unpack_release(tmp_path, monkeypatch):
    """Makes a working folder of what the release of a format wrote."""

    def unpack(version):
        shutil.unpack_archive(Path(__file__).parent / f"released/format{version}.zip", tmp_path)
        monkeypatch.chdir(tmp_path)
        return tmp_path

    return unpack


@pytest.fixture
def real_data():
    folder = os.environ.get("ARTN_DATA_DIR")
    if not folder or not Path(folder, "usps").is_dir():
        pytest.skip("needs the benchmark files: set ARTN_DATA_DIR")
    return Path(folder)


@pytest.fixture
def encoder(tmp_path_factory, monkeypatch):
    """The folder of a small text encoder, for `model.weights`."""
    from tests.small_encoder import write_encoder

    return write_encoder(tmp_path_factory.mktemp("encoder"), monkeypatch)


@pytest.fixture
def artn(capsys):
    """Runs a command in this process, and returns what it printed."""
    from artn_jax.cli import main

    def run(*arguments):
        capsys.readouterr()
        main([str(argument) for argument in arguments])
        return capsys.readouterr()

    return run


@pytest.fixture
def refused(artn, capsys):
    """Runs a command that must fail, and returns its message."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            artn(*arguments)
        assert stop.value.code == 2
        return capsys.readouterr().err.partition("artn: error: ")[2].strip()

    return run
