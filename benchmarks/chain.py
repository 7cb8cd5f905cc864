"""Whether a chain of updates decays: each batch is adapted to from the model of the one before.

Every model is scored on the batch that it was adapted to, beside the first model left alone. In the
chain with labels, the batch before it has been labelled by then, and joins the saved model.
"""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

import pandas as pd

from artn_jax import command
from artn_jax.adapt.folder.evaluation import as_json, evaluate_files
from artn_jax.data.readers.options import Reading
from artn_jax.studies.tables import markdown


def cut(path: Path, columns: list[str], count: int, folder: Path) -> list[Path]:
    """A table in the order of some columns, as so many batches of one size."""
    frame = pd.read_csv(path).sort_values(columns, kind="stable")
    paths = [folder / f"batch{number + 1}.csv" for number in range(count)]
    for number, batch in enumerate(paths):
        frame[number * len(frame) // count : (number + 1) * len(frame) // count].to_csv(
            batch, index=False
        )
    return paths


def chain(batches: list[Path], folder: Path) -> list[list[str]]:
    """The first batch is the source."""

    def adapt(name: str, *inputs: Path) -> Path:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            command(["adapt", *map(str, inputs), "--workdir", str(folder / name)])
        return folder / name

    first = plain = labelled = adapt("first", *batches[:2])
    rows = []
    for before, batch in zip(batches[1:], batches[2:], strict=False):
        plain = adapt(f"plain_{batch.stem}", plain, batch)
        labelled = adapt(f"labelled_{batch.stem}", labelled, before, batch)
        found = map(as_json, evaluate_files([first, plain, labelled], batch, Reading()))
        rows.append([batch.stem])
        rows[-1] += [f"{100 * x['accuracy']['value']:.1f} / {100 * x['auc']:.1f}" for x in found]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path, nargs="+", help="labelled tables, in order of time")
    parser.add_argument("--cut-by", nargs="+", help="cut the last table by these columns instead")
    parser.add_argument("--into", type=int, default=6, help="so many batches")
    parser.add_argument("--most", type=int, help="use only the first so many, with the source")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        batches, folder = arguments.batches, Path(name)
        if arguments.cut_by:
            batches = [*batches[:-1], *cut(batches[-1], arguments.cut_by, arguments.into, folder)]
        rows = chain(batches[: arguments.most], folder)
    print(markdown(["Batch", "The first model", "Without labels", "With labels"], rows))


if __name__ == "__main__":
    main()
