"""Copies `notebooks/install_cell.py`, with the repository's address, into every notebook."""

import json
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def render(notebook: str) -> str:
    """The notebook with today's install cell, which is its first cell of code."""
    address = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["urls"]["Repository"]
    code = (ROOT / "notebooks" / "install_cell.py").read_text()
    code = code.replace('REPOSITORY = ""', f"REPOSITORY = {json.dumps(address)}")
    content = json.loads(notebook)
    cell = next(cell for cell in content["cells"] if cell["cell_type"] == "code")
    cell["source"] = code.rstrip().splitlines(keepends=True)
    return json.dumps(content, indent=1) + "\n"


if __name__ == "__main__":
    for path in NOTEBOOKS:
        path.write_text(render(path.read_text()))
