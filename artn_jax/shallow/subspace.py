"""A subspace that two domains share."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd


def shared_subspace(
    source: np.ndarray | sparse.csr_array, target: np.ndarray | sparse.csr_array, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Both domains along the `width` directions that hold most of their pooled squared length."""
    both = (
        sparse.vstack([source, target]) if sparse.issparse(source) else np.vstack([source, target])
    )
    directions = randomized_svd(both, min(width, *both.shape), n_iter=2, random_state=0)[2].T
    return source @ directions, target @ directions
