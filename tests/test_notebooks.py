from pathlib import Path

import pytest

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
ENDINGS = {
    "quickstart": "Adaptation report",
    "own_data": "malignant",
    "from_parts": "dart_with_less_confusion: ",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")))
def test_notebook_runs_to_its_end(name, tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("ARTN_SMALL", "1")
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    assert ENDINGS[name] in str(notebook.cells[-1].outputs)
