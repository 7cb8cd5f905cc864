"""The networks and made-up data that the speed benchmarks use."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from artn_jax.data.augment import Augmentation
from artn_jax.data.batches import Feed
from artn_jax.data.images import ImageFormat, ImageStream
from artn_jax.data.rows import Inputs
from artn_jax.data.task import Examples
from artn_jax.methods.table import get_method
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture
from artn_jax.training.devices import Devices
from artn_jax.training.optimizer import Optimization
from artn_jax.training.recipe import Recipe

_EXAMPLES = 256
_PHOTOGRAPH_SIDE = 300  # As in Office-31's largest domain.


class Case(NamedTuple):
    side: int
    batch_size: int  # For each domain.
    cpu_window: int  # Steps between two readings of the clock.
    accelerator_window: int
    photographs: bool = False  # Streamed from JPEG, and in bfloat16 where a device has it.


CASES = {
    "lenet": Case(28, 64, 10, 50),
    "conv3": Case(32, 64, 6, 50),
    "resnet18": Case(128, 8, 3, 10, photographs=True),
    "resnet50": Case(224, 32, 1, 5, photographs=True),
}


def make_case(name: str, platform: str) -> tuple[Recipe, Feed]:
    case, on_cpu = CASES[name], platform == "cpu"
    has_bfloat16 = platform == "tpu" or not on_cpu and Devices.all().has_bfloat16
    mode = Mode(
        dtype="bfloat16" if case.photographs and has_bfloat16 else "float32", cpu_ops=on_cpu
    )
    optimization = Optimization(learning_rate=1e-4, schedule="constant")
    parts = Architecture(name), get_method("artn"), optimization, Augmentation()
    rng = np.random.default_rng(0)

    def inputs() -> Inputs:
        if case.photographs:
            return photographs(_EXAMPLES, ImageFormat(case.side, case.side * 8 // 7), rng)
        return rng.integers(256, size=(_EXAMPLES, case.side, case.side, 3), dtype=np.uint8)

    source = Examples(inputs(), rng.integers(10, size=_EXAMPLES))
    feed = Feed(source, inputs(), 0, case.batch_size, range(case.batch_size))
    return Recipe(*parts, "none", 10, 100, mode), feed


def photographs(count: int, form: ImageFormat, rng: np.random.Generator) -> ImageStream:
    """JPEG files of smooth noise, held in memory."""
    encoded = []
    for _ in range(count):
        image = Image.fromarray(rng.integers(256, size=(40, 40, 3), dtype=np.uint8))
        image.resize((_PHOTOGRAPH_SIDE, _PHOTOGRAPH_SIDE)).save(content := io.BytesIO(), "jpeg")
        encoded.append(content.getvalue())
    return ImageStream(encoded.__getitem__, count, form, [])
