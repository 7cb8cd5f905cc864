"""Which columns differ most between the two domains."""

from collections.abc import Sequence

import numpy as np

from artn_jax.analysis.records import MovedColumn
from artn_jax.data.rows import Inputs, sample_rows, take

_MOST_VALUES = 2_000_000
_MOST_COLUMNS = 10
_NOTABLE = 0.25  # In standard deviations, or as the logarithm of their ratio.


def moved_columns(
    source: Inputs, target: Inputs, names: Sequence[str] | None
) -> tuple[MovedColumn, ...]:
    """Those whose mean or spread differs by more than samples of this size do by chance."""
    (before, usual, source_rows), (after, spread, target_rows) = map(_moments, (source, target))
    usable = (usual > 0) & (target_rows > 0)
    unit = np.where(usable, usual, 1)
    shift, ratio = (after - before) / unit, spread / unit
    size = np.maximum(np.abs(shift), np.abs(np.log(np.maximum(ratio, 0.1))) / 2) * usable
    chance = 3 * np.sqrt(1 / np.maximum(source_rows, 1) + 1 / np.maximum(target_rows, 1))
    ranked = np.argsort(-size, kind="stable")
    chosen = ranked[size[ranked] > np.maximum(_NOTABLE, chance[ranked])][:_MOST_COLUMNS]
    return tuple(
        MovedColumn(
            names[index] if names else f"column {index}",
            *(float(values[index]) for values in (before, after, shift, ratio)),
        )
        for index in chosen
    )


def _moments(inputs: Inputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean, standard deviation and number of values."""
    rows = sample_rows(len(inputs), max(_MOST_VALUES // inputs.shape[1], 100))
    known = np.ma.masked_invalid(take(inputs, rows).astype(float))
    return known.mean(0).filled(0), known.std(0).filled(0), known.count(0)
