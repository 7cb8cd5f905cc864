"""A picture of what an image translator has learned."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

from artn_jax.analysis.previews import as_base64
from artn_jax.data.normalize import normalize, to_float
from artn_jax.data.rows import Inputs, sample_rows, take
from artn_jax.methods.context import Context, Views
from artn_jax.models.layers import Mode
from artn_jax.models.network import Network
from artn_jax.runs.run import Run

_COLUMNS = 16


def picture_of(run: Run) -> str | None:
    """`grid_of` as the report holds it."""
    grid = grid_of(run)
    return as_base64(grid) if grid else None


def grid_of(run: Run) -> Image.Image | None:
    """Three rows: source images, their translations, and real target images."""
    recipe, method = run.recipe, run.recipe.method
    translations = method.translations
    if translations is None:
        return None

    def some(inputs: Inputs) -> jax.Array:
        rows = np.resize(sample_rows(len(inputs), _COLUMNS), _COLUMNS)
        return normalize(to_float(jnp.asarray(take(inputs, rows))), recipe.normalization)

    source, target = some(run.task.source.inputs), some(run.task.target)
    views = Views(source, jnp.zeros(_COLUMNS, int), target)

    def translate(network: Network) -> tuple[jax.Array, jax.Array]:
        phase, progress = method.phases[-1], jnp.ones(())
        context = Context(network, method, phase, views, progress, {}, Mode(), recipe.normalization)
        return translations(context)

    pair = jax.jit(nn.apply(translate, recipe.network))(run.state.variables)
    pixels = np.vstack([np.hstack(list(map(_as_bytes, row))) for row in (*pair, target)])
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def _as_bytes(image: jax.Array) -> np.ndarray:
    """Normalized images have no fixed range, so each is shown from its darkest to its lightest."""
    pixels = np.nan_to_num(np.asarray(image))
    return np.asarray(255 * (pixels - pixels.min()) / (np.ptp(pixels) + 1e-6), np.uint8)
