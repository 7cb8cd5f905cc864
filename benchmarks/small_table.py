"""How long whole commands take on a small table, beside a script of four plain models.

It also times one row through a fitted estimator, and the memory of `predict` on many rows.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from artn_jax.studies.tables import markdown

PLAIN = """
import sys, pandas as pd
from sklearn import ensemble, impute, linear_model, pipeline, preprocessing
source, target = map(pd.read_csv, sys.argv[1:3])
y, x = source.pop("label"), pd.get_dummies(source)
z = pd.get_dummies(target).reindex(columns=x.columns, fill_value=0)
scaler = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()).fit(x)
models = (
    linear_model.LogisticRegression(max_iter=1000), ensemble.HistGradientBoostingClassifier(),
    ensemble.RandomForestClassifier(), ensemble.ExtraTreesClassifier(),
)
answers = [m.fit(scaler.transform(x), y).predict_proba(scaler.transform(z)) for m in models]
pd.DataFrame(sum(answers) / 4).to_csv(sys.argv[3])
"""


def made_up(folder: Path) -> list[Path]:
    """Two tables of 4,000 rows, with 16 columns of numbers and 4 of categories."""
    rng, paths = np.random.default_rng(0), [folder / "source.csv", folder / "target.csv"]
    for shift, path in enumerate(paths):
        frame = pd.DataFrame(rng.normal(shift / 3, 1, (4000, 16)).round(2)).add_prefix("x")
        frame[list("abcd")] = rng.choice(list("ABCDEFGHIJKL"), (4000, 4))
        frame["label"] = np.where(frame.x0 + frame.x1**2 + rng.normal(size=4000) > 2, "yes", "no")
        frame.to_csv(path, index=False)
    return paths


def run(*command: object) -> tuple[float, float]:
    """A whole process's seconds, and its peak memory in GB."""
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(map(str, command))}")
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def measure(source: Path, target: Path, folder: Path, rounds: int) -> list[list[str]]:
    artn, output = Path(sys.executable).with_name("artn"), folder / "output.csv"
    names = "The plain script", "`artn adapt`", "`artn predict`", "`artn check`"
    times: dict[str, list[float]] = {name: [] for name in names}
    for number in range(rounds):
        model = folder / f"run{number}"
        commands = (
            (sys.executable, "-c", PLAIN, source, target, output),
            (artn, "adapt", source, target, "--workdir", model),
            (artn, "predict", model, target, "--output", output),
            (artn, "check", model, target),
        )
        for name, command in zip(names, commands, strict=True):
            times[name].append(run(*command)[0])
    medians = {name: statistics.median(found) for name, found in times.items()}
    rows = [[name, f"{x:.1f} s", f"{x / medians[names[0]]:.1f}"] for name, x in medians.items()]

    header, _, body = target.read_text().partition("\n")
    for count in (200_000, 2_000_000):
        with (folder / "large.csv").open("w") as file:
            file.writelines([header, "\n", *[body] * (count // body.count("\n"))])
        seconds, memory = run(artn, "predict", model, folder / "large.csv", "--output", output)
        rows.append([f"`artn predict`, {count:,} rows", f"{seconds:.0f} s, {memory:.2f} GB", ""])

    from artn_jax import DomainAdaptationClassifier

    estimator, row = DomainAdaptationClassifier.load(model), pd.read_csv(target, nrows=1)
    seconds = statistics.median(timeit.repeat(lambda: estimator.predict(row), number=1, repeat=50))
    return [*rows, ["One row through the estimator", f"{1000 * seconds:.1f} ms", ""]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="*", help="a source and a target; or made up")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        source, target = arguments.tables or made_up(Path(name))
        rows = measure(source, target, Path(name), arguments.rounds)
    print(markdown(["Work", "Time", "Over the plain script"], rows))


if __name__ == "__main__":
    main()
