"""Quoted accuracies, by column and task. DART's come from a third party's summary of its paper."""

_REVIEWS = {  # ARTN, Table I: source only, DAN, DANN, ARTN, CMD.
    "books-dvd": (78.7, 79.6, 78.4, 81.4, 80.5),
    "books-electronics": (71.4, 75.8, 73.3, 77.5, 78.7),
    "books-kitchen": (74.5, 78.7, 77.9, 78.8, 81.3),
    "dvd-books": (74.6, 78.0, 72.3, 78.8, 79.5),
    "dvd-electronics": (72.4, 76.6, 75.4, 77.0, 79.7),
    "dvd-kitchen": (76.5, 79.6, 78.3, 79.3, 83.0),
    "electronics-books": (71.1, 73.3, 71.3, 72.4, 74.4),
    "electronics-dvd": (71.9, 74.8, 73.8, 73.9, 76.3),
    "electronics-kitchen": (84.4, 85.7, 85.4, 86.4, 86.0),
    "kitchen-books": (69.9, 74.0, 70.9, 73.8, 75.6),
    "kitchen-dvd": (73.4, 76.3, 74.0, 75.7, 77.5),
    "kitchen-electronics": (83.3, 84.4, 84.3, 86.1, 85.4),
}
REVIEWS = {
    column: {task: row[index] for task, row in _REVIEWS.items()}
    for index, column in enumerate(("source_only", "dan", "dann", "artn", "cmd"))
}

DIGITS = {  # ARTN, Table II, and DART.
    "source_only": {"mnist_mnistm": 51.4, "syn_svhn": 86.7, "svhn_mnist": 54.9},
    "dann": {"mnist_mnistm": 76.7, "syn_svhn": 91.1, "svhn_mnist": 73.9},
    "artn": {"mnist_mnistm": 85.6, "syn_svhn": 89.1, "svhn_mnist": 85.8},
    "dart": {"mnist_usps": 98.2, "usps_mnist": 99.4},
}

OFFICE31 = {  # ARTN, Table III, on ResNet-34; the rest on ResNet-50.
    "source_only": {"mean": 76.1},
    "dann": {"mean": 82.2},
    "artn": {
        "amazon-webcam": 76.2,
        "amazon-dslr": 76.1,
        "dslr-amazon": 60.9,
        "webcam-amazon": 61.0,
    },
    "dart": {"amazon-webcam": 87.3, "amazon-dslr": 91.6, "mean": 86.2},
}

IMAGECLEF = {"source_only": {"mean": 80.7}, "dann": {"mean": 85.0}, "dart": {"mean": 87.1}}
