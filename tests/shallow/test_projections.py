"""Each closed form, against its paper's definition computed the slow way."""

import tracemalloc

import numpy as np
import pytest
from scipy import linalg, stats
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from artn_jax.models.projection import project
from artn_jax.runs.projecting import with_projections
from artn_jax.shallow import projections
from artn_jax.training.state import create_state
from tests.helpers import tiny_recipe

CLOSED_FORMS = ("tca", "gfk", "sa", "lssa")


def domains(seed, width=7):
    rng = np.random.default_rng(seed)
    return [
        rng.normal(i, size=(n, width)) @ rng.normal(size=(width, width))
        for i, n in ((0, 40), (0.3, 30))
    ]


def products(pair, source, target):
    """Of all projected rows with each other, which no turn or flip of the axes changes."""
    both = np.vstack([project(pair[0], source), project(pair[1], target)])
    return both @ both.T


def aligned(source, target, width):
    ours, theirs = PCA(width).fit(source), PCA(width).fit(target)
    moved = ours.transform(source) @ ours.components_ @ theirs.components_.T
    both = np.vstack([moved, theirs.transform(target)])
    return both @ both.T


@pytest.mark.parametrize("seed", range(3))
def test_sa_turns_the_sources_components_onto_the_targets(seed):
    source, target = domains(seed)
    found = products(projections.subspace_alignment(source, target, 3), source, target)
    np.testing.assert_allclose(found, aligned(source, target, 3), atol=1e-8)


@pytest.mark.parametrize("width", [2, 5, 7])
def test_gfk_is_the_mean_projection_along_the_geodesic(width):
    source, target = domains(width)
    start, end = (PCA(width).fit(x).components_.T for x in (source, target))
    # The geodesic of the Grassmann manifold, from its logarithm.
    tangent = end @ np.linalg.inv(start.T @ end) - start
    u, tangents, vt = np.linalg.svd(tangent, full_matrices=False)
    angles = np.outer((np.arange(2000) + 0.5) / 2000, np.arctan(tangents))
    path = [start @ vt.T * np.cos(t) + u * np.sin(t) for t in angles]
    kernel = np.mean([basis @ basis.T for basis in path], axis=0)
    both = np.vstack([source - source.mean(0), target - target.mean(0)])
    found = products(projections.geodesic_flow(source, target, width), source, target)
    np.testing.assert_allclose(found, both @ kernel @ both.T, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_tca_solves_the_papers_eigenproblem(seed):
    source, target = domains(seed)
    both = np.vstack([source, target])
    kernel, signs = both @ both.T, np.r_[np.full(40, 1 / 40), np.full(30, -1 / 30)]
    spread = kernel @ (np.eye(70) - 1 / 70) @ kernel
    gap = kernel @ np.outer(signs, signs) @ kernel + np.eye(70)
    components = linalg.eigh(spread, gap)[1][:, -3:]
    wanted = kernel @ components / np.linalg.norm(both.T @ components, axis=0)
    wanted -= wanted.mean(0)
    found = products(projections.transfer_components(source, target, 3), source, target)
    np.testing.assert_allclose(found, wanted @ wanted.T, atol=1e-6)


def test_lssa_aligns_the_nearness_to_rows_around_which_the_domains_overlap():
    source, target = np.random.default_rng(0).normal(size=(2, 60, 20))
    target += 1.2
    pair = projections.landmark_alignment(source, target, 2)
    landmarks, both = pair[0]["landmarks"], np.vstack([source, target])
    best = np.zeros(len(both))
    for scale in np.percentile(cdist(both, both) ** 2, range(10, 100, 10)):
        s, t = (np.exp(-(cdist(both, x) ** 2) / (2 * scale)) for x in (source, target))
        deviation = np.sqrt(s.var(1) + t.var(1) + 1e-30)
        overlap = stats.norm.pdf(s.mean(1), t.mean(1), deviation) / stats.norm.pdf(0, 0, deviation)
        best = np.maximum(best, overlap)
    assert 2 < len(landmarks) < len(both)
    assert sorted(landmarks.tolist()) == sorted(both[best > 0.3].tolist())
    sigma = np.median(cdist(both, both))
    nearness = [np.exp(-(cdist(x, landmarks) ** 2) / (2 * sigma**2)) for x in (source, target)]
    np.testing.assert_allclose(products(pair, source, target), aligned(*nearness, 2), atol=1e-5)


@pytest.mark.parametrize("method", CLOSED_FORMS)
def test_a_fit_to_50_000_rows_holds_no_matrix_of_all_pairs(method):
    source, target = np.random.default_rng(0).normal(size=(2, 50_000, 7)).astype(np.float32)
    recipe = tiny_recipe(method)
    state = create_state(recipe, (7,), 0)
    tracemalloc.start()
    fitted = with_projections(state, recipe.method, source, target + 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6 and fitted.frozen["target_projection"]["matrix"].shape[1] <= 7


@pytest.mark.parametrize("method", CLOSED_FORMS)
@pytest.mark.parametrize("rows", [np.ones((5, 7)), np.eye(7)[:1], np.eye(7)])
def test_constant_single_and_equal_rows_give_finite_projections(method, rows):
    recipe = tiny_recipe(method)
    fitted = with_projections(create_state(recipe, (7,), 0), recipe.method, rows, rows)
    for projection in fitted.frozen.values():
        assert np.abs(project(projection, np.arange(14, dtype="f").reshape(2, 7))).max() < 1e6


def test_sa_shrinks_the_source_by_the_cosine_between_the_domains_directions():
    spread, angle = np.random.default_rng(0).normal(size=(50, 1)), 1.4
    source, target = spread * [1, 0], spread * [np.cos(angle), np.sin(angle)]
    ours, theirs = projections.subspace_alignment(source, target, 1)
    assert project(ours, source).std() == pytest.approx(np.cos(angle) * spread.std())
    assert project(theirs, target).std() == pytest.approx(spread.std())
