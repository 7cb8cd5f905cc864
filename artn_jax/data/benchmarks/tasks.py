"""Builds the task of each benchmark from its data sets."""

import functools
import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from artn_jax.data.benchmarks import quickstart
from artn_jax.data.images import ImageFormat, fit_all
from artn_jax.data.modalities.images import Images
from artn_jax.data.modalities.table import Matrix
from artn_jax.data.scalers import TfIdf
from artn_jax.data.task import Examples, Task
from artn_jax.errors import ArtnError, check_choice

BENCHMARKS = ("digits", "amazon_reviews", "office31", "imageclef", "own")
WEIGHTINGS = ("counts", "tfidf", "discounted")


@dataclass(frozen=True)
class DataSettings:
    """The `data.*` config keys."""

    benchmark: str = "digits"  # The kind of data set. "own" marks a run of `artn adapt`.
    source: str = ""  # The name of the labelled domain.
    target: str = ""  # The name of the domain to adapt to.
    dir: str = ""  # The folder of the original files. Empty means `ARTN_DATA_DIR`.
    evaluate_on: str = "test"  # The target split that is scored. Tune on "train".
    size: int = 28  # Side of an image as the network sees it.
    crop: float = 0.0  # The share of a photograph's side that is kept; 0 for the backbone's own.
    channels: int = 3  # 1 for grey images, or 3 for colour.
    normalize: str = "standardize"  # How each image is scaled before the network.
    # Run each photograph once through the `model.frozen_stages`, if nothing augments it.
    cache_frozen: bool = False
    time_axis: int = 0  # Of an array of signals: 1 or 2, or 0 for the longer of the two.
    tokens: int = 256  # The most that a text keeps. `adapt` lowers it to an encoder's own limit.
    align_digits: bool = True  # Pad or crop each set, so that its digits have the other's size.
    balance: bool = False  # Repeat the source's rarer digits, until all are equally common.
    weighting: str = "tfidf"  # How the reviews' word counts are weighted.
    target_noise: float = 0.0  # Deviation of fixed Gaussian noise, relative to the pixels' own.
    keep_aspect: bool = False  # Cut an oblong photograph to a square, in place of squashing it.


def load_task(data: DataSettings) -> Task:
    if data.benchmark == "own":
        raise ArtnError("data.benchmark=own is set by `artn adapt`. Use that for your own files.")
    for key in ("target_noise", "balance"):
        if getattr(data, key) and data.benchmark != "digits":
            raise ArtnError(f"data.{key} is for the digit tasks. Remove it.")
    if data.benchmark == "digits":
        return _digits(data)
    return _reviews(data) if data.benchmark == "amazon_reviews" else _photographs(data)


def _prepared(builder_class: Any, data: DataSettings, *splits: str) -> Any:
    name = data.dir or os.environ.get("ARTN_DATA_DIR")
    folder = Path(name).expanduser().absolute() if name else None
    if folder and not folder.is_dir():
        where = "data.dir" if data.dir else "ARTN_DATA_DIR"
        raise ArtnError(f"{where} is {name}, which is not a folder. Create it, or unset {where}.")
    builder = builder_class.prepared(folder)
    logging.getLogger(__name__).info("; ".join(map(builder.describe, splits)))
    return builder


def _check_domains(data: DataSettings, domains: Any) -> None:
    check_choice("data.source", data.source, domains)
    check_choice("data.target", data.target, domains)


def _digits(data: DataSettings) -> Task:
    if not {data.source, data.target} <= set(quickstart.QUICKSTART_SETS):
        from artn_jax.data.benchmarks.digits import DIGIT_SETS

        _check_domains(data, (*DIGIT_SETS, *quickstart.QUICKSTART_SETS))
    (source, source_test), _ = _digit_splits(data, data.source, data.target)
    target_splits, form = _digit_splits(data, data.target, data.source)
    if data.target_noise:
        deviation = data.target_noise * np.std(target_splits[0].inputs[:2000]) / 255  # type: ignore[index]
        target_splits = [_add_noise(s, deviation, i) for i, s in enumerate(target_splits)]
    return Task(
        _balanced(source) if data.balance else source,
        target_splits[0].inputs,
        source_test,
        target_splits[data.evaluate_on == "test"],
        tuple("0123456789"),
        Images(format=form, noisy=bool(data.target_noise)),
    )


def _digit_splits(data: DataSettings, name: str, other: str) -> tuple[list[Examples], ImageFormat]:
    form = ImageFormat(data.size, data.size, data.channels)
    if name in quickstart.QUICKSTART_SETS:
        read: Any = functools.partial(quickstart.load, name)
    else:
        from artn_jax.data.benchmarks.digits import DIGIT_SETS

        read = _prepared(DIGIT_SETS[name], data, "train", "test").arrays
        if data.align_digits:
            # The larger digits of the two sets keep their size, unless they fill the whole image.
            fills = [DIGIT_SETS[n].DIGIT_SHARE for n in (name, other) if n in DIGIT_SETS]
            wanted = max((fill for fill in fills if fill < 1), default=1)
            form = replace(form, resize=2 * round(data.size * wanted / fills[0] / 2))
    splits = [read(split) for split in ("train", "test")]
    return [Examples(fit_all(images, form), labels) for images, labels in splits], form


def _balanced(examples: Examples) -> Examples:
    """Features cannot match across domains and stay right, unless the class shares match too."""
    classes, counts = np.unique(examples.labels, return_counts=True)
    rows = np.concatenate(
        [np.resize(np.flatnonzero(examples.labels == label), counts.max()) for label in classes]
    )
    return Examples(np.asarray(examples.inputs)[rows], examples.labels[rows])


def _add_noise(examples: Examples, deviation: float, seed: int) -> Examples:
    pixels = np.asarray(examples.inputs, np.float32) / 255
    pixels += deviation * np.random.default_rng(seed).standard_normal(pixels.shape, np.float32)
    return replace(examples, inputs=pixels)


def _reviews(data: DataSettings) -> Task:
    from artn_jax.data.benchmarks.reviews import REVIEW_DOMAINS, ArtnAmazonReviews

    _check_domains(data, REVIEW_DOMAINS)
    splits = [
        f"{domain}_{part}" for domain in (data.source, data.target) for part in ("train", "test")
    ]
    builder = _prepared(ArtnAmazonReviews, data, *splits)
    counts, labels = zip(*map(builder.arrays, splits), strict=True)
    scaler = None
    if data.weighting != "counts":
        scaler = TfIdf.fit(counts[0], counts[2], data.weighting == "discounted")
        counts = tuple(scaler.apply(x) for x in counts)
    parts = [Examples(x.astype(np.float32), y) for x, y in zip(counts, labels, strict=True)]
    return Task(
        parts[0],
        parts[2].inputs,
        parts[1],
        parts[3 if data.evaluate_on == "test" else 2],
        ("-1", "1"),
        Matrix(width=counts[0].shape[1]),
        scaler,
    )


def _photographs(data: DataSettings) -> Task:
    from artn_jax.data.benchmarks.office import PHOTO_SETS

    builder_class = PHOTO_SETS[data.benchmark]
    _check_domains(data, builder_class.FULL_COUNTS)
    builder = _prepared(builder_class, data, data.source, data.target)
    resize = round(data.size / (data.crop or 1))
    form = ImageFormat(data.size, resize, data.channels, data.keep_aspect)
    source, target = (builder.stream(domain, form) for domain in (data.source, data.target))
    # These sets have no test split. By custom, the target is scored on the images it adapted to.
    return Task(source, target.inputs, source, target, builder.CLASSES, Images(format=form))
