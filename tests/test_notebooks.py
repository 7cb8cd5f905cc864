"""The notebooks, in an environment like Colab's."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import notebook_cells

ROOT = Path(__file__).parent.parent
ENDINGS = {
    "quickstart": "Adaptation report",
    "own_data": "malignant",
    "from_parts": "dart_with_less_confusion: ",
}
# Versions that googlecolab/backend-info listed in 2026. This JAX is too old for artn_jax.
COLAB = [
    "jax==0.7.2",
    "jaxlib==0.7.2",
    "jax-cuda12-plugin==0.7.2",
    "flax==0.11.2",
    "optax==0.2.8",
    "numpy==2.1.3",
    "scipy==1.16.3",
    "pandas==2.2.3",
    "pyarrow==23.0.1",
    "scikit-learn==1.6.1",
    "matplotlib==3.10.0",
    "pillow==11.3.0",
    "protobuf==5.29.6",
    "tokenizers==0.22.2",
    "huggingface_hub==1.33.0",
    "tensorflow-datasets==4.9.10",
    "ipykernel==6.17.1",
    "ipython==7.34.0",
    "pip",
]
# Colab has NVIDIA's libraries already. They take gigabytes, so here only their records exist.
NVIDIA = {
    "cublas": "12.9.2.10",
    "cuda_cccl": "12.9.27",
    "cuda_cupti": "12.9.79",
    "cuda_nvcc": "12.9.86",
    "cuda_nvrtc": "12.9.86",
    "cuda_runtime": "12.9.79",
    "cudnn": "9.27.0.42",
    "cufft": "11.4.1.4",
    "cusolver": "11.7.5.82",
    "cusparse": "12.5.10.65",
    "nccl": "2.32.3",
    "nvjitlink": "12.9.86",
    "nvshmem": "3.4.5",
}
BEFORE = "import numpy, pandas, matplotlib.pyplot, google.protobuf.message"
AFTER = """
import onnx
from importlib.metadata import version
assert version("numpy") == numpy.__version__ == "2.1.3"
assert version("protobuf") == google.protobuf.__version__ == "5.29.6"
assert version("jax-cuda12-plugin") == version("jaxlib") != "0.7.2"
"""


@pytest.mark.parametrize("path", notebook_cells.NOTEBOOKS, ids=lambda path: path.stem)
def test_the_install_cell_is_current(path):
    assert notebook_cells.render(path.read_text()) == path.read_text(), "Run `make docs`."


def test_the_install_cell_holds_what_is_loaded_even_under_a_namespace(tmp_path):
    for name, file in (("plain", "plain.py"), ("used", "space/used.py"), ("idle", "space/idle.py")):
        record = tmp_path / f"{name}-1.0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (record / "RECORD").write_text(f"{file},,\n")
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    cell = (ROOT / "notebooks/install_cell.py").read_text().partition("\nif not importlib")[0]
    code = f"import plain, space.used\n{cell}\nprint(*loaded_packages())"
    command, environment = [sys.executable, "-S", "-P", "-c", code], {"PYTHONPATH": str(tmp_path)}
    held = subprocess.check_output(command, env=environment, text=True)
    assert sorted(held.split()) == ["plain==1.0", "used==1.0"]


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """A folder with a kernel that lacks artn_jax, and a git repository to install it from."""
    folder = tmp_path_factory.mktemp("colab")
    uv, python = Path(sys.executable).with_name("uv"), folder / "venv" / "bin" / "python"
    base = os.environ.get("NEWEST_PYTHON", sys.executable)  # CI gives 3.13, which Colab has.
    create = uv, "venv", "--quiet", "--no-python-downloads", "--python", base, folder / "venv"
    subprocess.run(create, check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, *COLAB], check=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    for name, version in NVIDIA.items():
        record = packages / f"nvidia_{name}_cu12-{version}.dist-info"
        record.mkdir()
        fields = f"Metadata-Version: 2.1\nName: nvidia_{name}_cu12\nVersion: {version}\n"
        (record / "METADATA").write_text(fields)

    kernel = folder / "kernels" / "colab" / "kernel.json"
    kernel.parent.mkdir(parents=True)
    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel.write_text(json.dumps({"argv": argv, "display_name": "colab", "language": "python"}))

    repository = folder / "repository"
    shutil.copytree(ROOT / "artn_jax", repository / "artn_jax")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        subprocess.run([*git, *command], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.slow
@pytest.mark.parametrize("path", notebook_cells.NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_in_a_kernel_that_has_loaded_numpy(path, colab, tmp_path, monkeypatch):
    """The first one to run installs artn_jax, and goes on in the same kernel."""
    import nbclient
    import nbformat

    monkeypatch.setenv("ARTN_SMALL", "1")
    monkeypatch.setenv("ARTN_REPOSITORY", (colab / "repository").as_uri())
    monkeypatch.setenv("JUPYTER_PATH", str(colab))
    monkeypatch.setenv("XLA_FLAGS", "--xla_backend_optimization_level=0")
    monkeypatch.setenv("PIP_NO_COMPILE", "0")  # pip reads this flag's variable inverted.
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    notebook = nbformat.read(path, 4)
    notebook.cells = [nbformat.v4.new_code_cell(BEFORE), *notebook.cells]
    notebook.cells.append(nbformat.v4.new_code_cell(AFTER))
    nbclient.NotebookClient(notebook, timeout=900, kernel_name="colab").execute(cwd=tmp_path)
    assert "computes on 1 x cpu" in str(notebook.cells[2].outputs)
    assert ENDINGS[path.stem] in str(notebook.cells[-2].outputs)
