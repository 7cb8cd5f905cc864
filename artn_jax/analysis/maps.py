"""t-SNE maps of a model's features."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from artn_jax.analysis.observe import FeatureSample
from artn_jax.analysis.records import FeatureMap
from artn_jax.data.rows import sample_rows

_POINTS = 200  # Of each domain.


def feature_maps(samples: list[FeatureSample], target_labels: list[np.ndarray]) -> list[FeatureMap]:
    """Each sample has a thread, and a class for every target row to colour it by."""
    # No thread may load a library while another lists the loaded ones to limit them.
    import sklearn.manifold  # noqa: F401

    with threadpool_limits(1), ThreadPoolExecutor() as threads:
        return list(threads.map(_feature_map, samples, target_labels))


def _feature_map(sample: FeatureSample, target_labels: np.ndarray) -> FeatureMap:
    source, target = (sample_rows(len(x), _POINTS) for x in (sample.source, sample.target))
    points = embed_in_plane(sample.source[source], sample.target[target])
    labels = [sample.source_labels[source], target_labels[sample.target_rows[target]]]
    return FeatureMap(
        tuple(map(tuple, points.astype(float).round(2).tolist())),
        len(source),
        tuple(np.concatenate(labels).tolist()),
    )


def embed_in_plane(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """t-SNE of both domains' rows together, after PCA to at most 30 columns."""
    from sklearn.manifold import TSNE

    x = np.concatenate([source, target]).astype(float)
    u, s, _ = np.linalg.svd(x - x.mean(0), full_matrices=False)
    x = np.pad((u * s)[:, :30], ((0, 0), (0, 2)))
    if len(x) < 8 or s[0] < 1e-6:
        return x[:, :2]
    tsne = TSNE(perplexity=min(20, (len(x) - 1) / 3), max_iter=320, angle=0.8, random_state=0)
    with threadpool_limits(1):  # On a busy machine, its threads wait for each other.
        return np.asarray(tsne.fit_transform(x))
