"""Corrects candidates by a few target labels, weighs them, and bounds the error that is left.

Each candidate's errors are fitted by several Gaussian processes, from none at all, through an
offset and a change of slope, to a linear and a smooth function of the inputs. All are averaged by
their marginal likelihood. What each would be without any one label has a closed form.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from artn_jax.adapt.regression.candidates import gaussian
from artn_jax.adapt.regression.rules import Rules
from artn_jax.adapt.regression.trend import fit_ridge, most_fitted

COVERAGE = 0.9
_MOST_FITTED = 200  # Labels in the Gaussian processes. More correct what those leave.
_BLOCK = 2000


class Space(NamedTuple):
    """Two forms of each row, for a linear and for a Gaussian kernel."""

    linear: np.ndarray
    smooth: np.ndarray

    def kernel(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        linear, smooth = ((x[rows].astype(float), x[others].astype(float)) for x in self)
        return np.asarray(linear[0] @ linear[1].T + gaussian(*smooth))


@dataclass(frozen=True)
class Corrected:
    answer: np.ndarray  # For every row.
    left_out: np.ndarray  # For each labelled row, by a fit and weights that did not see its label.
    weights: np.ndarray  # Of the candidates.


def at_unit_length(x: np.ndarray) -> np.ndarray:
    """Centred, with a mean squared length of 1, as a `Space` takes its rows."""
    x = x - x.mean(0)
    return np.asarray(x / np.sqrt(np.mean(np.sum(x * x, 1)) + 1e-12))


def correct(
    answers: np.ndarray,
    priors: np.ndarray,
    spaces: list[Space],
    given: np.ndarray,
    rules: Rules,
    rng: np.random.Generator,
) -> Corrected:
    """Averages the corrected candidates.

    Args:
        answers: `[candidates, n]`. The first is the answer without labels.
        priors: Their weights before any label is seen.
        spaces: The inputs, in the forms in which errors may be a simple function of them.
        given: `[n]`, with NaN for no label.
        rules: The tuned constants.
        rng: For a sample, if there are very many labels.
    """
    labelled = np.flatnonzero(~np.isnan(given))
    y = _without_wild_labels(given[labelled], answers[0, labelled])
    places = rng.permutation(len(labelled))[:_MOST_FITTED]
    fitted, count = labelled[places], len(places)
    centred = answers - answers.mean(1, keepdims=True)
    centred /= np.maximum(centred.std(1, keepdims=True), 0.3)
    own, residuals = centred[:, fitted], y[places] - answers[:, fitted]
    variances = np.array(list(_prior_variances(len(spaces), rules)))
    kernels = np.stack([space.kernel(fitted, fitted) for space in spaces])

    duals, diagonals = np.empty((2, len(variances), *residuals.shape))
    volumes = np.empty((*duals.shape[:2], 1))
    for term, (offset, slope, *others) in enumerate(variances):
        shared = np.eye(count) + offset + np.tensordot(others, kernels, 1)
        covariances = shared + slope * own[:, :, None] * own[:, None]
        inverses = np.linalg.inv(covariances)
        duals[term] = np.einsum("cij,cj->ci", inverses, residuals)
        diagonals[term] = np.einsum("cii->ci", inverses)
        volumes[term, :, 0] = np.linalg.slogdet(covariances)[1]
    errors, squares = duals / diagonals, np.sum(duals * residuals, -1, keepdims=True)
    before = np.tile(priors, (len(variances), 1))[..., None]
    before[0, 0] *= rules.unchanged_weight
    weights = _weights(before, squares, volumes, count, rules)
    without_one = squares - duals * errors, volumes + np.log(diagonals), count - 1
    errors = np.sum(_weights(before, *without_one, rules) * errors, (0, 1))

    offsets, slopes, *by_space = np.tensordot(variances.T, duals * weights, 1)
    shares = weights.sum((0, 2))
    answer = shares @ answers + offsets.sum() + np.sum(slopes * own, 1) @ centred
    for rows in _blocks(len(answer)):
        for space, part in zip(spaces, by_space, strict=True):
            answer[rows] += space.kernel(rows, fitted) @ part.sum(0)
    left_out = answer[labelled]
    left_out[places] = y[places] - errors
    if len(labelled) > count:
        more, more_left_out = _fit_the_rest(spaces[-1], labelled, y - left_out, fitted, rng)
        answer, left_out = answer + more, left_out + more_left_out
    return Corrected(answer, left_out, shares)


def half_width(errors: np.ndarray) -> float | None:
    """The conformal bound: a new error is below the k-th smallest of n with chance k / (n + 1).

    Fewer than nine errors bound nothing at 90%.
    """
    rank = int(np.ceil(round(COVERAGE * (len(errors) + 1), 6)))
    return float(np.sort(np.abs(errors))[rank - 1]) if rank <= len(errors) else None


def spread_over(answer: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """One random row from each of `count` equal ranges of the answer, in a random order.

    They pin down the offset and the slope better than chance does. Every row is about as likely to
    be asked for as any other, so their errors still bound those of the rest.
    """
    count = min(count, len(answer))
    if count < 1:
        return np.empty(0, int)
    edges = np.arange(count + 1) * len(answer) // count
    return rng.permutation(np.argsort(answer, kind="stable")[rng.integers(edges[:-1], edges[1:])])


def _prior_variances(spaces: int, rules: Rules) -> Iterator[tuple[float, ...]]:
    """Of the offset, the slope and each space's kernel, in units of the noise's."""
    none = (0.0,) * spaces
    yield 0.0, 0.0, *none
    yield rules.offset_variance, 0.0, *none
    yield rules.offset_variance, rules.slope_variance, *none
    for space in np.eye(spaces):
        for size in rules.kernel_variances:
            yield rules.offset_variance + size, rules.slope_variance, *(size * space)


def _weights(
    before: np.ndarray, squares: np.ndarray, volumes: np.ndarray, count: int, rules: Rules
) -> np.ndarray:
    """By the marginal likelihood of `count` labels, for noise of an unknown size."""
    evidence = -(volumes + count * np.log(np.maximum(squares, 0) + 1e-9)) / 2
    return np.asarray(softmax(np.log(before) + rules.sharpness * evidence, axis=(0, 1)))


def _fit_the_rest(
    space: Space,
    labelled: np.ndarray,
    errors: np.ndarray,
    landmarks: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression of many errors on a kernel: for every row, and for each label left out."""
    places = rng.permutation(len(labelled))[: most_fitted(len(landmarks))]
    features = space.kernel(labelled[places], landmarks)
    ridge = fit_ridge(features, errors[places], np.ones(len(places)))
    parts = [space.kernel(rows, landmarks) @ ridge.slopes for rows in _blocks(len(space.linear))]
    answer = np.concatenate(parts) + ridge.intercept
    left_out = answer[labelled]
    left_out[places] = ridge.left_out
    return answer, left_out


def _blocks(count: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), count // _BLOCK + 1)


def _without_wild_labels(y: np.ndarray, answer: np.ndarray) -> np.ndarray:
    """Draws in a slip of the pen, which would otherwise move every answer."""
    errors = y - answer
    middle = np.median(errors)
    reach = 5 * max(1.0, np.quantile(np.abs(errors - middle), 0.75, method="lower"))
    return np.asarray(answer + np.clip(errors, middle - reach, middle + reach))
