"""Draws docs/quickstart.png from the run folder that `make demo` leaves."""

import dataclasses
import sys

from artn_jax import files
from artn_jax.analysis import plots
from artn_jax.analysis.records import Summary
from artn_jax.analysis.summary import load_or_summarize

if __name__ == "__main__":
    summary = load_or_summarize(files.resolve(sys.argv[1] if sys.argv[1:] else "runs/quickstart"))
    assert isinstance(summary, Summary)
    figure, panels = plots.panels(1, 2)
    names = "Source only", "Adapted"
    for axes, name, model in zip(panels, names, (summary.before, summary.after), strict=True):
        assert model.target is not None
        plots.draw_map(axes, dataclasses.asdict(model.map), by_class=True)
        axes.set_title(f"{name}: {model.target.accuracy:.1%} on the target")
    files.write("docs/quickstart.png", plots.to_png(figure, dpi=100))
