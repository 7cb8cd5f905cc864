"""CPU time and peak memory of whole commands, at a usual size and at ten times it.

    python -m benchmarks.growth [CASE ...]

The inputs are random, since only their size matters. Each command runs in a new process.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import scipy.io
from PIL import Image

from benchmarks import timed

_READ_CSV = """
import sys, time, pandas
began = time.process_time()
for path in sys.argv[1:]:
    pandas.read_csv(path)
print(time.process_time() - began)
"""


def run(title: str, scratch: Path, *arguments: object, to_first_step: bool = False) -> timed.Times:
    """Prints one line of figures. `ru_maxrss` is in kilobytes on Linux."""
    report = scratch / "times.json"
    command = [sys.executable, "-m", timed.__name__, report, int(to_first_step), *arguments]
    environment = os.environ | {"TFDS_DATA_DIR": str(scratch / "prepared")}
    process = subprocess.Popen(
        list(map(str, command)), env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert process.stdout
    output, moments = b"", [time.monotonic()]
    while chunk := os.read(process.stdout.fileno(), 65536):
        output += chunk
        moments.append(time.monotonic())
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed:\n{output.decode(errors='replace')[-3000:]}")
    times = timed.Times(**json.loads(report.read_text()))
    silence = max(later - earlier for earlier, later in itertools.pairwise(moments))
    print(
        f"{title}: {times.total:.1f} CPU s ({times.first_step:.1f} to the first step, "
        f"{times.training:.1f} training, {times.after_training:.1f} after it), "
        f"{usage.ru_maxrss * 1024 / 1e9:.2f} GB, silent for at most {silence:.0f} s",
        flush=True,
    )
    return times


def write_tables(scratch: Path, rows: int, classes: int, rng: np.random.Generator) -> list[Path]:
    """A source and a target of 50 columns, written in parts so that this process stays small."""
    centres = rng.normal(size=(classes, 50))
    paths = [scratch / "source.csv", scratch / "target.csv"]
    for shift, path in zip((0, 0.3), paths, strict=True):
        with path.open("wb") as file:
            for start in range(0, rows, 20_000):
                labels = rng.permutation(min(20_000, rows - start)) % classes
                x = (centres[labels] + rng.normal(shift, 1, (len(labels), 50))).round(6)
                columns = {f"f{i}": column for i, column in enumerate(x.T)} | {"label": labels}
                options = pyarrow.csv.WriteOptions(include_header=start == 0)
                pyarrow.csv.write_csv(pa.table(columns), file, options)
    return paths


def reading(scratch: Path, rng: np.random.Generator) -> None:
    for rows in (20_000, 200_000):
        paths = write_tables(scratch, rows, 5, rng)
        arguments = "adapt", *paths, "--workdir", scratch / f"run{rows}"
        times = run(f"CSV, {rows:,} rows", scratch, *arguments, to_first_step=True)
        seconds = float(subprocess.check_output([sys.executable, "-c", _READ_CSV, *paths]))
        print(f"  pandas.read_csv: {seconds:.2f} CPU s; ratio {times.first_step / seconds:.1f}")


def rows(scratch: Path, rng: np.random.Generator) -> None:
    for count in (100_000, 1_000_000):
        options = "--steps", 200, "--workdir", scratch / f"run{count}"
        paths = write_tables(scratch, count, 5, rng)
        run(f"CSV, {count:,} rows", scratch, "adapt", *paths, *options)


def sparse(scratch: Path, rng: np.random.Generator) -> None:
    paths = [scratch / "source.svmlight", scratch / "target.svmlight"]
    for count in (5_000, 50_000):
        for path in paths:
            with path.open("w") as file:
                for label in rng.integers(2, size=count):
                    words = rng.integers(50_000, size=rng.integers(15, 55))
                    telling = 100 * label + rng.integers(150, size=5)
                    pairs = zip(*np.unique([*words, *telling], return_counts=True), strict=True)
                    print(label, *(f"{word}:{times}" for word, times in pairs), file=file)
        options = "--steps", 200, "--workdir", scratch / f"run{count}"
        run(f"Sparse, {count:,} by 50,000", scratch, "adapt", *paths, *options)


def classes(scratch: Path, rng: np.random.Generator) -> None:
    for count in (300, 3_000):
        paths = write_tables(scratch, 10 * count, count, rng)
        run(f"{count:,} classes", scratch, "adapt", *paths, "--workdir", scratch / f"run{count}")


def images(scratch: Path, rng: np.random.Generator) -> None:
    def write(folder: Path, numbers: range) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for number in numbers:
            pixels = rng.integers(256, size=(32, 32, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / f"{number}.jpg")

    source, target = scratch / "source", scratch / "target"
    for name in "ab":
        write(source / name, range(250))
    for numbers in (range(5_000), range(5_000, 50_000)):
        write(target, numbers)
        options = "--steps", 50, "--workdir", scratch / f"run{numbers.stop}"
        run(f"{numbers.stop:,} target images", scratch, "adapt", source, target, *options)


def svhn(scratch: Path, rng: np.random.Generator) -> None:
    """It needs MNIST in `ARTN_DATA_DIR`."""
    (scratch / "svhn").mkdir()
    (scratch / "mnist").symlink_to(Path(os.environ["ARTN_DATA_DIR"], "mnist").absolute())
    for split, count in (("train", 73_257), ("test", 26_032)):
        x = rng.integers(256, size=(32, 32, 3, count), dtype=np.uint8)
        y = rng.integers(1, 11, size=(count, 1))
        scipy.io.savemat(scratch / "svhn" / f"{split}_32x32.mat", {"X": x, "y": y})
    options = f"--config.data.dir={scratch}", "--config.steps=50", f"--workdir={scratch / 'run'}"
    run("SVHN to MNIST at full size", scratch, "train", "--config=svhn_mnist", *options)


CASES = {case.__name__: case for case in (reading, rows, sparse, classes, images, svhn)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    names = parser.parse_args().cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"unknown case {', '.join(unknown)}")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](Path(folder), np.random.default_rng(0))
