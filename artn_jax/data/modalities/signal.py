"""Windows of sensor signals: spectral and moment features, or a new convolutional network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from artn_jax import tuned
from artn_jax.data.modalities.modality import Fitted, Modality, Request, choose_backbone, require
from artn_jax.data.preprocessor import Preprocessor, UserColumn, batch_shape
from artn_jax.data.readers.formats import arrays
from artn_jax.data.readers.meaning import columns, logs
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.schema import Cutting, Schema
from artn_jax.data.representations import MOST_ROWS, backbone_for_windows
from artn_jax.data.rows import Inputs, take
from artn_jax.data.scalers import Standardizer
from artn_jax.errors import ArtnError, some_of
from artn_jax.models import samples, spectral

# The backbones that learn nothing, and what each gives.
_FEATURES = {
    "spectra": "spectral and moment features",
    "samples": "of its samples, which keep their timing",
}


@dataclass(frozen=True, kw_only=True)
class Windows(Preprocessor):
    """The network takes `[n, time, channels]`, and an export takes the source's own layout."""

    kind = "signal"
    time: int
    channels: int
    layout: str  # "time, channels", "channels, time", or "time" for a matrix.
    columns: tuple[str, ...] = ()  # A table's columns, in order of time.
    cutting: Cutting | None = None  # If the source was a log.
    backbone: str = "spectra"  # Whose features `vector_names` names.

    def schema(self) -> Schema:
        channels = [column["name"] for column in self.cutting.channels] if self.cutting else ()
        names, shape = channels or self.columns, self._source_shape
        return replace(super().schema(), names=names, shape=shape, cutting=self.cutting)

    def inputs(self, collection: Collection) -> np.ndarray:
        if collection.kind == "table" and self.columns:
            return self._windows(collection.path, self._table_rows(collection))
        if collection.kind == "table" and not collection.survey.texts:
            collection = collection.as_matrix()
        if collection.kind not in ("arrays", "vectors"):
            raise ArtnError(
                f"{collection.path} is not an array of signals, as the source is. "
                "Save its windows with numpy.savez(path, X=X)."
            )
        return self._windows(collection.path, _array(collection))

    def from_caller(self, x: Any) -> np.ndarray:
        return self._windows("The input", np.asarray(x))

    def check_description(self, shape: tuple[int, ...]) -> None:
        if shape != (self.time, self.channels) or np.prod(self._source_shape) != np.prod(shape):
            raise ValueError(f"its windows do not have the shape {shape}")

    def describe_input(self, shape: tuple[int, ...]) -> str:
        text = (
            f"float32 {batch_shape(self._source_shape)}: raw windows as [batch, {self.layout}], "
            "with NaN where a sample is missing"
        )
        return text + (
            f". The channels are {', '.join(self.schema().names)}" if self.cutting else ""
        )

    def example_inputs(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        x = rng.standard_normal((shape[0], *self._source_shape), np.float32)
        x[-1, 0] = np.nan
        return x

    def arrange(self, x: Any) -> Any:
        if self.layout == "channels, time":
            return x.transpose(0, 2, 1)
        return x.reshape(x.shape[0], self.time, self.channels)

    def vector_names(self) -> list[str]:
        return (samples if self.backbone == "samples" else spectral).feature_names(
            self.time, self.channels
        )

    def user_columns(self, inputs: Inputs) -> list[UserColumn]:
        """Each channel stands for its amplitude in a window. A flat one is a gap."""
        x = np.asarray(inputs)
        amplitudes = np.fmax.reduce(x, axis=1) - np.fmin.reduce(x, axis=1)
        amplitudes = np.where(amplitudes > 0, amplitudes, np.nan)
        numbered = [f"channel {number}" for number in range(self.channels)]
        return list(
            map(UserColumn, self.schema().names if self.cutting else numbered, amplitudes.T)
        )

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        cutting = stored.get("cutting") and Cutting(**stored["cutting"])
        return super().from_json({**stored, "cutting": cutting})

    @property
    def _source_shape(self) -> tuple[int, ...]:
        return tuple(getattr(self, axis) for axis in self.layout.split(", "))

    def _table_rows(self, collection: Collection) -> np.ndarray:
        return columns.to_matrix(collection.content, [{"name": name} for name in self.columns])

    def _windows(self, source: object, x: np.ndarray) -> np.ndarray:
        """Takes either order of the axes. Where they are equally long, it is the source's."""
        if self.time == self.channels:
            time_axis = 2 if self.layout == "channels, time" else 1
        else:
            time_axis = 1 if x.shape[1:2] == (self.time,) else 2
        windows = arrays.as_windows(source, x, time_axis)
        if windows.shape[1:] != (self.time, self.channels) or not len(windows):
            raise ArtnError(
                f"{source} has the shape {x.shape}, and the source's windows have {self.time:,} "
                f"samples of {self.channels} channel(s). Give one or more windows of that size."
            )
        return windows


def fit(request: Request) -> Fitted:
    backbone = choose_backbone(request, "spectra", takes="signals")
    preprocessor, reading_note = _describe_windows(request)
    source, target = preprocessor.inputs(request.source), preprocessor.inputs(request.target)
    is_said = request.keys.get("data.time_axis", 0)
    if (
        preprocessor.layout == "time"
        and not is_said
        and logs.looks_like_log(request.source, source[..., 0])
    ):
        raise ArtnError(
            f"{request.source.path} looks like a log: each row is one instant of "
            f"{preprocessor.time} channels, and not a window. Add --window N to cut it into "
            "windows of N rows. If each row is a window after all, add --config.data.time_axis=1."
        )
    if "model.backbone" not in request.keys:
        backbone = backbone_for_windows(source[request.trained[:MOST_ROWS]], request.labels)
    preprocessor = replace(preprocessor, backbone=backbone)
    fixed: tuned.Keys = {"model.backbone": backbone, "data.normalize": "none"}
    fixed["model.frozen_stages"] = -1 if backbone in _FEATURES else 0
    keys = require(request, fixed) | tuned.reversal_keys(request.method)
    if backbone in _FEATURES:
        keys = tuned.TABLES | keys
        count = len(preprocessor.vector_names())
        notes = (reading_note, f"Each window becomes {count:,} {_FEATURES[backbone]}.")
        return Fitted(preprocessor, source, target, keys, notes, vectors="measurements")
    keys = tuned.SIGNALS | keys
    instants = source[request.trained].reshape(-1, preprocessor.channels)
    scaler = Standardizer.fit(instants, np.ones(preprocessor.channels, bool))
    notes = (reading_note, f"A small new network, {backbone}, is trained on the raw windows.")
    return Fitted(preprocessor, source, target, keys, notes, scaler=scaler)


def _describe_windows(request: Request) -> tuple[Windows, str]:
    """The source's windows, and a sentence that says how they were read."""
    source = request.source
    names = _sample_columns(source) if source.kind == "table" else ()
    shape: tuple[int, ...] = (len(names),) if names else source.content.shape[1:]
    time_axis = request.keys.get("data.time_axis", 0)
    if len(shape) > 2:
        raise arrays.not_windows(source.path, source.content)
    if not 0 <= time_axis <= len(shape):
        raise ArtnError(f"{source.path} has no axis {time_axis}. Remove data.time_axis.")
    if source.cutting:
        if time_axis == 2:
            raise ArtnError("In a log, time runs down the rows. Remove data.time_axis.")
        time, channels, layout = shape[0], shape[1], "time, channels"
        note = f"Signals: a window has {time:,} samples of {channels} channel(s)."
    elif len(shape) == 1:
        time, channels, layout = shape[0], 1, "time"
        note = f"Signals: each row is a window of {time:,} samples."
        note += " If it is one instant of a log, add --window N."
    else:
        time_axis = time_axis or (1 if shape[0] >= shape[1] else 2)
        time, channels = shape[time_axis - 1], shape[2 - time_axis]
        layout = "time, channels" if time_axis == 1 else "channels, time"
        note = (
            f"Signals: axis {time_axis} is taken for time, so a window has {time:,} samples of "
            f"{channels} channel(s). If that is wrong, add --config.data.time_axis={3 - time_axis}."
        )
    if time < arrays.SHORTEST_WINDOW:
        raise ArtnError(
            f"{source.path} has windows of {time} samples, and a signal needs at least "
            f"{arrays.SHORTEST_WINDOW}. Give longer windows. If each row is one instant of a log, "
            "add --window N to cut it into windows of N rows."
        )
    windows = Windows(time=time, channels=channels, layout=layout, columns=names, **request.common)
    return replace(windows, cutting=source.cutting), note


def _sample_columns(source: Collection) -> tuple[str, ...]:
    """A table's rows are windows, so its columns are read in the file's order."""
    survey = source.survey
    if words := [column["name"] for column in survey.columns if "categories" in column]:
        raise ArtnError(
            f"{source.path} has columns that are not samples of a signal: {some_of(words)}. "
            "Leave them out with --ignore, or add --window N if each row is one instant of a log."
        )
    if not survey.columns:
        raise ArtnError(f"{source.path} has no column of numbers. Remove --kind signal.")
    return tuple(survey.in_file_order())


def _array(collection: Collection) -> np.ndarray:
    x = collection.content
    return x if isinstance(x, np.ndarray) else take(x, np.arange(len(x)))


def _accepts(source: Collection) -> bool:
    if source.reading.kind is not None:
        return source.reading.kind == "signal" and source.kind in ("arrays", "vectors", "table")
    return source.kind == "arrays" and not arrays.are_images(source.content)


MODALITY = Modality("signal", _accepts, fit, (Windows,))
