"""Numbers that lie far from zero for their spread, such as timestamps and map coordinates.

Networks take 32 bits, which hold about seven digits. Such a column loses its detail in them,
unless its offset is taken off first.
"""

import numpy as np

_FAR = 1e4  # Spreads. From here on, 32 bits keep under a thousand levels of a column.


def large_offsets(x: np.ndarray) -> np.ndarray:
    """For each column of `[rows, columns]`, the whole number to take off, or 0 if it needs none."""
    # Quartiles, so that a code for a gap does not pass for the column's spread.
    values = np.sort(x[:: max(x.size // 1_000_000, 1)].astype(float), axis=0)
    counts, columns = np.isfinite(values).sum(0), np.arange(x.shape[1])
    low, middle, high = (values[counts * quarters // 4, columns] for quarters in (1, 2, 3))
    return np.where((high > low) & (np.abs(middle) > _FAR * (high - low)), np.rint(middle), 0)
