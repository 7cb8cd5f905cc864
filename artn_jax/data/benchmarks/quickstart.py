"""Two domains from data that scikit-learn ships, so the quick start needs no network.

The source is UCI's handwritten digits (Alpaydin and Kaynak). The target is other examples of those
digits, cut into patches of two photographs in the way that MNIST-M was made.
"""

import numpy as np

from artn_jax.data.images import ImageFormat, fit_all

QUICKSTART_SETS = ("plain_digits", "photo_digits")
_SIDE = 20


def load(name: str, split: str) -> tuple[np.ndarray, np.ndarray]:
    """Images and labels. No handwritten example is in two domains or two splits."""
    from sklearn.datasets import load_digits, load_sample_images

    digits = load_digits()
    rng = np.random.default_rng([QUICKSTART_SETS.index(name), split == "test"])
    order = np.random.default_rng(0).permutation(len(digits.target))
    part = 2 * QUICKSTART_SETS.index(name) + (split == "test")
    chosen = np.split(order, [700, 850, 1450])[part]
    ink = np.rint(digits.images[chosen, ..., None] * 255 / 16).astype(np.uint8)
    images, labels = fit_all(ink, ImageFormat(_SIDE, _SIDE - 4)), digits.target[chosen]
    if name == "photo_digits":
        copies = 10 if split == "train" else 2  # Each copy gets another background.
        images, labels = np.repeat(images, copies, 0), np.repeat(labels, copies)
        photographs = load_sample_images().images
        for image in images:
            photograph = photographs[rng.integers(len(photographs))]
            top, left = rng.integers(np.array(photograph.shape[:2]) - _SIDE)
            image[:] = abs(photograph[top : top + _SIDE, left : left + _SIDE] - image.astype(int))
    return images, labels.astype(np.int32)
