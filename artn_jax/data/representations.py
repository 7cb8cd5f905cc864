"""Chooses how examples are shown to a network, by a linear probe on held-out source rows.

Every function takes source rows in a random order, and uses only the first few hundred.
"""

import warnings
from functools import partial

import jax
import numpy as np

from artn_jax.data.scalers import Discriminants, Softened, Standardizer
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.layers import Mode

MOST_ROWS = 900
_FEWEST_ROWS = 60
_CLEAR_LEAD = 0.05  # The usual representation is known to hold up under a shift. Others may not.
_WIDTHS = 32, 2500  # Of a table whose discriminants are worth trying.


def better_discriminants(x: np.ndarray, labels: np.ndarray) -> Discriminants | None:
    """Fisher's linear discriminants, if a few strong directions hide the classes without them."""
    x, labels = x[:MOST_ROWS], labels[:MOST_ROWS]
    if not _WIDTHS[0] <= x.shape[1] <= _WIDTHS[1] or len(x) < _FEWEST_ROWS:
        return None
    usual = _probe(x, labels)
    if usual > 1 - _CLEAR_LEAD or not _leads(_probe(x, labels, by_lda=True), usual, len(x)):
        return None
    plain = Standardizer.fit(x, np.ones(x.shape[1], bool), robust=True)
    x = plain.apply(x).astype(float)
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    found = LinearDiscriminantAnalysis().fit(x, labels).scalings_
    directions = found[:, np.arange(x.shape[1]) % found.shape[1]] / (x @ found).std()
    return Discriminants(plain.mean, plain.gain, directions.astype(np.float32))


def backbone_for_windows(windows: np.ndarray, labels: np.ndarray) -> str:
    """Spectra, which ignore when things happen, unless the samples themselves do far better."""
    windows, labels = windows[:MOST_ROWS], labels[:MOST_ROWS]
    if len(windows) < _FEWEST_ROWS:
        return "spectra"
    usual = _probe(_features("spectra", windows), labels)
    if usual > 1 - _CLEAR_LEAD:
        return "spectra"
    is_better = _leads(_probe(_features("samples", windows), labels), usual, len(windows))
    return "samples" if is_better else "spectra"


def rows_are_recordings(x: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each column is much like the next, and the rows' spectra do far better than they."""
    x, labels = x[:MOST_ROWS], labels[:MOST_ROWS]
    if x.shape[1] < _WIDTHS[0] or len(x) < _FEWEST_ROWS:
        return False
    scaled = Softened.fit(x, np.ones(x.shape[1], bool), robust=True).apply(x)
    if np.sum(scaled[:, 1:] * scaled[:, :-1]) <= 0.5 * np.sum(scaled * scaled):
        return False
    usual = max(_probe(x, labels), _probe(x, labels, by_lda=True))
    if usual > 1 - _CLEAR_LEAD:
        return False
    return _leads(_probe(_features("spectra", x[..., None]), labels), usual, len(x))


def _features(backbone: str, windows: np.ndarray) -> np.ndarray:
    [stage] = BACKBONES[backbone].stages()
    return np.asarray(jax.jit(partial(stage.apply, {}, mode=Mode()))(windows))


def _probe(x: np.ndarray, labels: np.ndarray, by_lda: bool = False) -> float:
    """A linear model's accuracy on the last third of the rows."""
    # Imported late, since `predict` loads this module and never fits anything.
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    cut, scaler = 2 * len(x) // 3, Standardizer if by_lda else Softened
    x = scaler.fit(x, np.ones(x.shape[1], bool), robust=True).apply(x).astype(float)
    _, first, places = np.unique(labels[:cut], return_index=True, return_inverse=True)
    if not 1 < len(first) < cut / 2 or np.array_equal(x[:cut], x[first][places]):
        return 0.0  # There is one class, or no spread within the classes to learn from.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A comparison needs no last digit.
        if by_lda:
            model = LinearDiscriminantAnalysis().fit(x[:cut], labels[:cut])
        else:  # Small weights regularize it, as a C of 0.1 would.
            model = LogisticRegression(max_iter=40).fit(x[:cut], labels[:cut], np.full(cut, 0.1))
    return float(model.score(x[cut:], labels[cut:]))


def _leads(accuracy: float, usual: float, rows: int) -> bool:
    chance = 2 * np.sqrt((accuracy * (1 - accuracy) + usual * (1 - usual)) / (rows / 3))
    return bool(accuracy - usual > max(_CLEAR_LEAD, chance))
