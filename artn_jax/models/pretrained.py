"""Pretrained weights, from a safetensors file in PyTorch's layout to Flax variables."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from flax.traverse_util import flatten_dict, unflatten_dict

from artn_jax.errors import ArtnError, first_line, is_interface_error, some_of
from artn_jax.models import dinov2
from artn_jax.models.backbones import BACKBONES, REVISIONS
from artn_jax.models.network import Architecture

Key = tuple[str, ...]  # The path to one of a network's variables.

RANDOM, ORIGINAL = "random", "original"
# A classifier's checkpoint puts the backbone under one of these.
_PREFIXES = re.compile(r"^(module\.)?(dinov2\.|bert\.)?")
# Counters and aids to pretraining, which no forward pass here reads.
_UNUSED_BY_DESIGN = ("num_batches_tracked", "position_ids", "mask_token")


def weights_file(architecture: Architecture) -> Path | None:
    """The file to start from, downloaded if need be. None if the backbone starts at random."""
    backbone = BACKBONES[architecture.backbone]
    name = architecture.weights or backbone.weights
    if name == ORIGINAL:
        name = backbone.original or backbone.weights
    if name in ("", RANDOM):
        return None
    if not backbone.weights:
        raise ArtnError(f"{architecture.backbone} trains from scratch. Remove model.weights.")
    path = Path(name).expanduser()
    path = path / "model.safetensors" if path.is_dir() else path
    if path.is_file():
        return path
    if path.suffix in (".safetensors", ".pt", ".pth", ".bin") or path.is_absolute():
        raise ArtnError(f"There is no file {path}. Set model.weights to a safetensors file.")
    return _download(name, "model.safetensors")


def tokenizer_file(architecture: Architecture) -> Path:
    """The `tokenizer.json` that belongs to the weights of a backbone that reads text."""
    path = _beside_weights(architecture, "tokenizer.json")
    if not path.is_file():
        raise ArtnError(f"There is no {path}. Put the model's tokenizer beside its weights.")
    return path


def published_config(architecture: Architecture, file: str) -> dict[str, Any]:
    """A JSON file that came with the weights. It is empty if none did, or if none can be had."""
    from huggingface_hub.errors import EntryNotFoundError

    try:
        path = _beside_weights(architecture, file)
    except ArtnError as error:
        if isinstance(error.__cause__, EntryNotFoundError):  # On the Hub, or offline in its cache.
            return {}
        raise
    try:
        return {**json.loads(path.read_bytes())} if path.is_file() else {}
    except (ValueError, TypeError) as error:
        raise ArtnError(
            f"{path} is damaged ({first_line(error)}). Copy it again from the model."
        ) from error


def _beside_weights(architecture: Architecture, file: str) -> Path:
    default = BACKBONES[architecture.backbone].weights
    name = default if architecture.weights in ("", RANDOM, ORIGINAL) else architecture.weights
    weights = weights_file(architecture)
    if weights is None or not Path(name).expanduser().exists():
        return _download(name, file)
    return weights.parent / file


def _download(name: str, file: str) -> Path:
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(name, file, revision=REVISIONS.get(name)))
    except Exception as error:  # The client raises its own, its HTTP library's and the system's.
        if is_interface_error(error) or isinstance(error, MemoryError):
            raise
        raise ArtnError(
            f"Could not download {name} from Hugging Face ({first_line(error)}). Check the name "
            f"and the connection, or set model.weights to a folder that holds its {file}."
        ) from error


def load_pretrained(variables: dict[str, Any], backbone: str, path: Path) -> dict[str, Any]:
    """Fills every backbone stage of a network's variables, in all towers and for both domains.

    `variables` may hold shapes in place of arrays. They may be of only some of the stages.
    """
    entry = BACKBONES[backbone]
    stage_names = {stage.name for stage in entry.stages()}
    flat = flatten_dict(variables)
    # A key is (collection, part, stage, ..., leaf).
    names = {key: entry.tensor_name(key[2:]) for key in flat if key[2] in stage_names}
    is_whole = {key[2] for key in names} == stage_names
    return dict(unflatten_dict(flat | read_tensors(path, names, flat, backbone, is_whole)))


def read_tensors(
    path: Path, names: dict[Key, str], like: dict[Key, Any], network: str, is_whole: bool = True
) -> dict[Key, np.ndarray]:
    """The tensors of these names, in Flax's layout. A whole network must leave none over."""
    found = {}
    try:
        with safetensors.safe_open(path, "flax") as file:
            keys = file.keys()
            stored = {_PREFIXES.sub("", key): key for key in keys}
            for key, name in names.items():
                if name not in stored:
                    raise ArtnError(f"{path} has no tensor {name}. Is it for {network}?")
                tensor = np.asarray(file.get_tensor(stored[name]), np.float32)
                found[key] = _port(tensor, key[-1], like[key].shape, f"Tensor {name} in {path}")
    except safetensors.SafetensorError as error:
        raise ArtnError(
            f"{path} is not a safetensors file ({first_line(error)}). "
            "Convert a PyTorch checkpoint with safetensors.torch.save_file."
        ) from error
    if is_whole and (extra := _left_over(set(stored), set(names.values()))):
        raise ArtnError(
            f"{path} has tensors that {network} has no place for: {some_of(extra)}. "
            "It is for another network. Check model.backbone."
        )
    return found


def _left_over(stored: set[str], used: set[str]) -> list[str]:
    """Unused tensors inside the backbone's own modules. A head, under any name, lies outside."""
    modules = {name.partition(".")[0] for name in used}
    inside = [name for name in stored - used if name.partition(".")[0] in modules]
    return sorted(name for name in inside if not name.endswith(_UNUSED_BY_DESIGN))


def _port(tensor: np.ndarray, leaf: str, shape: tuple[int, ...], what: str) -> np.ndarray:
    if leaf == "position_embeddings" and tensor.ndim == 3 and tensor.shape[1] > 1:
        is_square = ((tensor.shape[1] - 1) ** 0.5).is_integer()
        tensor = dinov2.resize_positions(tensor, shape[1]) if is_square else tensor
    if leaf == "patch_positions" and tensor.ndim == 2 and (len(tensor) ** 0.5).is_integer():
        tensor = dinov2.resize_grid(tensor, shape[0])
    if leaf == "word_embeddings":  # Each tokenizer has its own number of words.
        shape = (*tensor.shape[:1], shape[1])
    # PyTorch keeps a kernel as (out, in, height, width).
    axes = (len(shape) - 1, len(shape) - 2, *range(len(shape) - 2))
    order = axes if leaf == "kernel" else tuple(range(len(shape)))
    wanted = tuple(shape[axis] for axis in order)
    if tensor.shape != wanted:
        raise ArtnError(f"{what} has shape {tensor.shape}, not {wanted}. Check model.backbone.")
    return np.ascontiguousarray(tensor.transpose(np.argsort(order)), np.float32)
