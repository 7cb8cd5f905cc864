"""Compares two ways to give DINOv2 a photograph that is not square.

One squashes it. The other keeps its aspect ratio and cuts out the centre, as DINOv2's makers do.
Office-31's photographs are square, so each is first made oblong: cut, which leaves an object that
fills the frame, or padded, which leaves one with room around it, in the centre or anywhere.
"""

import argparse
import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from sklearn.linear_model import LogisticRegression

from artn_jax.data.images import ImageFormat, decode, fit
from artn_jax.data.scalers import Centring
from artn_jax.inference.embedder import Embedder
from artn_jax.models.network import Architecture
from artn_jax.studies.tables import markdown

DOMAINS = ("amazon", "dslr", "webcam")
RATIOS = (4 / 3, 3 / 4, 3 / 2, 2 / 3, 16 / 9, 9 / 16)  # Of cameras and phones, either way up.
_FORM = ImageFormat(224, 256)


def cut(image: Image.Image, ratio: float) -> Image.Image:
    size = image.width * min(ratio, 1), image.height / max(ratio, 1)
    return ImageOps.fit(image, (round(size[0]), round(size[1])))


def padded(image: Image.Image, ratio: float, before: float = 0.5) -> Image.Image:
    """Pads with the pixels at the edges. `before` is the share of padding above or to the left."""
    rooms = image.height * max(1 / ratio - 1, 0), image.width * max(ratio - 1, 0), 0
    margins = [(round(room * before), round(room * (1 - before))) for room in rooms]
    return Image.fromarray(np.pad(np.asarray(image), margins, "edge"))


def mean_accuracy(features: dict[str, np.ndarray], labels: dict[str, list[str]]) -> float:
    """Of logistic regression, from each domain to each other one."""
    accuracies = []
    for source, target in itertools.permutations(DOMAINS, 2):
        scale = Centring.fit(features[source]).apply
        model = LogisticRegression(C=0.03).fit(scale(features[source]), labels[source])
        accuracies.append(model.score(scale(features[target]), labels[target]))
    return 100 * float(np.mean(accuracies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Office-31, with DOMAIN/images/CLASS/*.jpg")
    parser.add_argument("--each", type=int, default=7, help="photographs of a class in a domain")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    paths = {
        domain: [
            Path(path)
            for folder in sorted((arguments.folder / domain / "images").iterdir())
            for path in rng.permutation(sorted(map(str, folder.glob("*.jpg"))))[: arguments.each]
        ]
        for domain in DOMAINS
    }
    labels = {domain: [path.parent.name for path in paths[domain]] for domain in DOMAINS}
    embedder = Embedder(Architecture("dinov2_small", frozen_stages=-1), "imagenet", (224, 224, 3))
    shapes: dict[str, Callable[[Image.Image, float], Image.Image]] = {
        "Cut": cut,
        "Padded, with the object in the centre": padded,
        "Padded, with the object anywhere": lambda image, ratio: padded(image, ratio, rng.random()),
    }
    lines = []
    for shape, oblong in shapes.items():
        images = {
            domain: [oblong(decode(x.read_bytes(), _FORM.resize), rng.choice(RATIOS)) for x in own]
            for domain, own in paths.items()
        }
        features = [
            {
                name: embedder.embed(np.stack([fit(image, form) for image in own]))
                for name, own in images.items()
            }
            for form in (_FORM, replace(_FORM, keep_aspect=True))
        ]
        lines.append([shape, *(f"{mean_accuracy(x, labels):.1f}" for x in features)])
    print(markdown(["Made oblong", "Squashed", "Aspect ratio kept"], lines))


if __name__ == "__main__":
    main()
