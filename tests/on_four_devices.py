"""Run by test_parallel with four virtual devices. Prints how far each result is from one's."""

import functools
import json

import jax
import numpy as np

from artn_jax.data.augment import Augmentation
from artn_jax.data.task import Examples
from artn_jax.errors import ArtnError
from artn_jax.methods.objective import METHODS
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture
from artn_jax.training import evaluate
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.state import create_state
from artn_jax.training.step import train_step
from tests.helpers import random_batch, tiny_recipe

SHAPE = {"architecture": Architecture("mlp", hidden=(5,), discriminator=())}
SHAPE["augmentation"] = Augmentation(noise=0.1, target=True)


def train(method, devices):
    recipe = tiny_recipe(method, mode=Mode(axis_name=devices.axis_name), **SHAPE)
    start = to_host(create_state(tiny_recipe(method, **SHAPE), (7,), 0))
    batches = jax.tree.map(lambda *x: np.stack(x), *(random_batch(i, 16) for i in range(4)))
    run = devices.compile(functools.partial(train_step, recipe))
    state, metrics = run(devices.enter(devices.replicate(start)), devices.split(batches), {})
    return to_host(devices.leave(state)), devices.read(metrics)


found = {}
for method in METHODS:
    one = train(method, Devices("jit", tuple(jax.devices()[:1])))
    for parallel in ("jit", "pmap"):
        gaps = jax.tree.map(
            lambda a, b: np.abs(a - b).max(), one, train(method, Devices.all(parallel))
        )
        found[f"{method} {parallel}"] = float(np.max(jax.tree.leaves(gaps)))

recipe, data = tiny_recipe(method, **SHAPE), random_batch(size=1031)
examples = Examples(data["target"], data["labels"])
found["counts"] = evaluate.count_correct(recipe, one[0].variables, examples, "target")
logits = recipe.network.apply(one[0].variables, data["target"], Mode(statistics="target_stats"))[1]
found["true counts"] = int(np.sum(logits.argmax(1) == data["labels"])), 1031
try:
    Devices.all().local_slots(30)
except ArtnError as error:
    found["message"] = str(error)
print(json.dumps(found))
