"""Ways to compile less: a cache on disk, and quick options for small dense networks."""

import os
from typing import Any

import jax

from artn_jax import files
from artn_jax.models.cpu_compiling import quick_options
from artn_jax.training.recipe import Recipe

_FEW_STEPS = 2000


def cache_compilations(platform: str) -> None:
    """Turns JAX's cache on where that is safe, unless the user has chosen a folder for it.

    A CPU's compiled code is tied to its instruction set. Among several processes only the first
    writes the cache. Without a shared home it alone would then skip compiling, and the others could
    wait forever for its share of the autotuning.
    """
    is_safe = platform != "cpu" and jax.process_count() == 1
    if is_safe and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        jax.config.update("jax_compilation_cache_dir", str(files.cache_dir() / "compiled"))


def options_for(recipe: Recipe, runs_once: bool = False) -> dict[str, Any]:
    """For `jax.jit`. A function that `runs_once` is not worth optimizing at all."""
    is_small = recipe.architecture.backbone == "mlp" and recipe.extractor is None
    if not recipe.mode.cpu_ops or not is_small or (recipe.steps > _FEW_STEPS and not runs_once):
        return {}
    return quick_options() | ({"xla_backend_optimization_level": 0} if runs_once else {})
