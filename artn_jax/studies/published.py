"""Quoted accuracies, by column and task."""

from collections.abc import Sequence

Quoted = dict[str, dict[str, float]]


def _table(tasks: Sequence[str], rows: dict[str, Sequence[float | None]]) -> Quoted:
    return {
        name: {task: figure for task, figure in zip(tasks, row, strict=True) if figure is not None}
        for name, row in rows.items()
    }


_REVIEWS = {  # ARTN, Table I: source only, DAN, DANN, ARTN, CMD, VFAE.
    "books-dvd": (78.7, 79.6, 78.4, 81.4, 80.5, 79.9),
    "books-electronics": (71.4, 75.8, 73.3, 77.5, 78.7, 79.2),
    "books-kitchen": (74.5, 78.7, 77.9, 78.8, 81.3, 81.6),
    "dvd-books": (74.6, 78.0, 72.3, 78.8, 79.5, 75.5),
    "dvd-electronics": (72.4, 76.6, 75.4, 77.0, 79.7, 78.6),
    "dvd-kitchen": (76.5, 79.6, 78.3, 79.3, 83.0, 82.2),
    "electronics-books": (71.1, 73.3, 71.3, 72.4, 74.4, 72.7),
    "electronics-dvd": (71.9, 74.8, 73.8, 73.9, 76.3, 76.5),
    "electronics-kitchen": (84.4, 85.7, 85.4, 86.4, 86.0, 85.0),
    "kitchen-books": (69.9, 74.0, 70.9, 73.8, 75.6, 72.0),
    "kitchen-dvd": (73.4, 76.3, 74.0, 75.7, 77.5, 73.3),
    "kitchen-electronics": (83.3, 84.4, 84.3, 86.1, 85.4, 83.8),
}
REVIEWS: Quoted = {
    column: {task: row[index] for task, row in _REVIEWS.items()}
    for index, column in enumerate(("source_only", "dan", "dann", "artn", "cmd", "vfae"))
}

# ARTN, Table II. It says that CoGAN diverges on SVHN to MNIST.
ARTN_DIGITS = _table(
    ("mnist_mnistm", "syn_svhn", "svhn_mnist"),
    {
        "source_only": (51.4, 86.7, 54.9),
        "coral": (57.7, 85.2, 63.1),
        "dan": (76.9, 88.0, 71.1),
        "dann": (76.7, 91.1, 73.9),
        "cmd": (85.0, 85.5, 84.5),
        "adda": (None, None, 76.0),
        "dtn": (None, None, 84.4),
        "cycada_pixels": (None, None, 70.3),
        "cycada": (None, None, 90.4),
        "artn": (85.6, 89.1, 85.8),
    },
)

# DART, Table 2, from a third party's summary. That summary lacks PixelDA's figure.
DART_DIGITS = _table(
    ("mnist_usps", "usps_mnist"),
    {"cogan": (95.7, 93.2), "pixelda": (None, None), "unit": (96.0, 93.6), "dart": (98.2, 99.4)},
)
DART_DIGITS["dart_deep"] = DART_DIGITS["dart"]
DIGITS = ARTN_DIGITS | DART_DIGITS
# CyCADA's figure for this task is from a third party's table.
TRANSLATORS = DIGITS | {"source_only": {}, "cycada": DIGITS["cycada"] | {"mnist_usps": 95.6}}

# ARTN, Table III. Each name ends in the backbone that its figures are from.
ARTN_OFFICE31 = _table(
    ("dslr-amazon", "webcam-amazon", "amazon-webcam", "amazon-dslr"),
    {
        "source_only_alexnet": (51.1, 49.8, 61.6, 63.8),
        "ddc_alexnet": (52.1, 52.2, 61.8, 64.4),
        "coral_alexnet": (52.8, 51.5, 66.4, 66.8),
        "dan_alexnet": (54.0, 53.1, 68.5, 67.0),
        "source_only_inception": (60.1, 57.9, 70.3, 70.5),
        "lssa_inception": (57.8, 57.8, 67.7, 71.3),
        "coral_inception": (59.0, 60.2, 70.9, 71.9),
        "adabn_inception": (59.8, 57.4, 74.2, 73.1),
        "source_only_vgg16": (58.2, 57.8, 67.6, 73.9),
        "cmd_vgg16": (63.8, 63.3, 77.0, 79.6),
        "source_only_resnet34": (57.5, 55.5, 68.4, 68.9),
        "dann_resnet34": (58.1, 56.3, 73.7, 75.3),
        "artn": (60.9, 61.0, 76.2, 76.1),
    },
)

# DART, Table 3, on ResNet-50. It takes its baselines from JAN's paper (Long et al. 2017), and so do
# we. DART's own figures are from a third party's summary.
DART_OFFICE31 = _table(
    (
        *("amazon-webcam", "dslr-webcam", "webcam-dslr"),
        *("amazon-dslr", "dslr-amazon", "webcam-amazon", "mean"),
    ),
    {
        "source_only": (68.4, 96.7, 99.3, 68.9, 62.5, 60.7, 76.1),
        "tca": (72.7, 96.7, 99.6, 74.1, 61.7, 60.9, 77.6),
        "gfk": (72.8, 95.0, 98.2, 74.5, 63.4, 61.0, 77.5),
        "ddc": (75.6, 96.0, 98.2, 76.5, 62.2, 61.5, 78.3),
        "dan": (80.5, 97.1, 99.6, 78.6, 63.6, 62.8, 80.4),
        "rtn": (84.5, 96.8, 99.4, 77.5, 66.2, 64.8, 81.6),
        "dann": (82.0, 96.9, 99.1, 79.7, 68.2, 67.4, 82.2),
        "jan": (85.4, 97.4, 99.8, 84.7, 68.6, 70.0, 84.3),
        "dart": (87.3, None, None, 91.6, None, None, 86.2),
    },
)
OFFICE31 = ARTN_OFFICE31 | DART_OFFICE31

# DART, Table 4, from a third party's summary, which has only these means.
IMAGECLEF = _table(("mean",), {"source_only": (80.7,), "dann": (85.0,), "dart": (87.1,)})
