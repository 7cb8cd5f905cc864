"""A `model/` folder: weights in safetensors, and their description in JSON. Nothing is pickled."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from etils import epath
from flax.traverse_util import flatten_dict, unflatten_dict

from artn_jax import files
from artn_jax.data.preprocessor import ATTACHMENTS
from artn_jax.errors import ArtnError, first_line, raise_unless_damage
from artn_jax.inference.novelty import Novelty
from artn_jax.inference.outputs import Interval, OperatingPoint
from artn_jax.inference.profile import Profile
from artn_jax.inference.summaries import Summaries, from_arrays
from artn_jax.models.layers import Variables
from artn_jax.models.network import Architecture

_PROFILE = "profile.json"


@dataclass(frozen=True)
class Saved:
    architecture: Architecture
    classes: tuple[Any, ...]
    input_shape: tuple[int, ...]
    preprocessing: dict[str, Any]
    variables: Variables
    extractor: str | None  # The name of a user's module. It is shown, and never imported.
    novelty: Novelty | None
    summaries: Summaries | None
    profile: Profile | None
    point: OperatingPoint | None
    interval: Interval | None


def find(folder: files.PathLike) -> epath.Path:
    """The folder itself, or the `model/` in it."""
    path = files.resolve(folder)
    for candidate in (path, path / "model"):
        if (candidate / "model.json").exists():
            return candidate
    raise ArtnError(f"{folder} holds no model.json. Give the folder of a finished run.")


def write(folder: epath.Path, saved: Saved) -> None:
    extras = {"novelty": saved.novelty, "summaries": saved.summaries}
    arrays = {name: extra.arrays for name, extra in extras.items() if extra}
    flat = flatten_dict({**saved.variables, **arrays}, sep="/")
    weights = safetensors.numpy.save({name: np.array(x, order="C") for name, x in flat.items()})
    files.write(folder / "model.safetensors", weights)
    preprocessing = dict(saved.preprocessing)
    attachments = preprocessing.pop(ATTACHMENTS, {})
    for name, text in attachments.items():
        files.write(folder / name, text)
    profile = saved.profile and json.dumps(dataclasses.asdict(saved.profile)).encode()
    if profile:
        files.write(folder / _PROFILE, profile)
    description = {
        # The weights are all here, so where they first came from no longer matters.
        "architecture": dataclasses.asdict(dataclasses.replace(saved.architecture, weights="")),
        "extractor": saved.extractor,
        "classes": saved.classes,
        "input_shape": saved.input_shape,
        "preprocessing": preprocessing,
        "operating_point": saved.point and dataclasses.asdict(saved.point),
        "interval": saved.interval and dataclasses.asdict(saved.interval),
        "weights_digest": files.digest([weights]),
        "profile_digest": profile and files.digest([profile]),
        ATTACHMENTS: {name: files.digest([text.encode()]) for name, text in attachments.items()},
    }
    files.write_json(folder / "model.json", json.loads(json.dumps(description)))


def read(folder: epath.Path) -> Saved:
    path = folder / "model.json"
    description = files.read_json(path)
    try:
        weights = _read_whole(folder / "model.safetensors", description["weights_digest"])
        preprocessing = dict(description["preprocessing"])
        if digests := description.get(ATTACHMENTS):
            preprocessing[ATTACHMENTS] = {
                name: _read_whole(folder / epath.Path(name).name, digest).decode()
                for name, digest in digests.items()
            }
        fields: Any = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in description["architecture"].items()
        }
        variables = unflatten_dict(safetensors.numpy.load(weights), sep="/")
        novelty, summaries = variables.pop("novelty", None), variables.pop("summaries", None)
        profile = None
        if digest := description.get("profile_digest"):
            profile = json.loads(_read_whole(folder / _PROFILE, digest))
        return Saved(
            Architecture(**fields),
            tuple(description["classes"]),
            tuple(int(size) for size in description["input_shape"]),
            preprocessing,
            variables,
            description.get("extractor"),
            Novelty(**novelty) if novelty else None,
            from_arrays(summaries) if summaries else None,
            files.from_json(Profile | None, profile),
            files.from_json(OperatingPoint | None, description.get("operating_point")),
            files.from_json(Interval | None, description.get("interval")),
        )
    except ArtnError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise_unless_damage(error)
        raise ArtnError(
            f"{path} is damaged or was edited ({first_line(error)}). Copy it again."
        ) from error


def mismatch(path: object, error: Exception, fix: str) -> ArtnError:
    return ArtnError(f"{path} does not fit the model's weights ({first_line(error)}). {fix}")


def unnamed_scaler(arrays: Variables) -> str:
    """Format 1 stored a scaler's arrays without its name."""
    if "gain" in arrays:
        return "standardize"
    return "tfidf" if "idf" in arrays else "centre"


def _read_whole(path: epath.Path, digest: str) -> bytes:
    content = path.read_bytes()
    if files.digest([content]) != digest:
        raise ArtnError(f"{path} is damaged or from another model. Copy it again.")
    return content
