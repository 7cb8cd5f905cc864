"""Run by test_parallel with four virtual devices. Prints how far each result is from one's."""

import json
from dataclasses import replace

import flax.linen as nn
import jax
import numpy as np

from artn_jax.data.augment import Augmentation
from artn_jax.data.task import Examples
from artn_jax.errors import ArtnError
from artn_jax.inference.embedder import compile_exactly
from artn_jax.methods.table import METHODS, TRANSLATORS
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture
from artn_jax.models.own_module import OwnModule
from artn_jax.training import evaluate
from artn_jax.training.devices import Devices
from artn_jax.training.optimizer import Optimization
from tests.helpers import numeric_batch, random_batch, run_recipe, shape_for, tiny_recipe
from tests.training.test_parallel import PARALLEL, ways_of

SHAPE = {"architecture": Architecture("mlp", hidden=(5,), discriminator=())}
SHAPE["augmentation"] = Augmentation(noise=0.1, target=True)


class Normalized(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.relu(nn.BatchNorm(not train)(nn.Dense(5, use_bias=False)(x)))


IMAGES = {"architecture": Architecture("lenet", hidden=(5,), discriminator=())}
IMAGES["augmentation"] = Augmentation(affine=0.1, target=True)
CASES = {method: (tiny_recipe(method, **SHAPE), shape_for(method)) for method in PARALLEL}
# Plain SGD diverges on the translators' losses at the others' rate.
GENTLE = Optimization("sgd", 0.0002, schedule="constant")
for method in set(TRANSLATORS) & set(PARALLEL):
    keys = replace(METHODS[method].keys, pretrain=0.25)  # This leaves a step for each phase.
    CASES[method] = tiny_recipe(method, keys, optimization=GENTLE, **SHAPE), shape_for(method)
CASES["convolution"] = tiny_recipe("artn", mode=Mode(cpu_ops=True), **IMAGES), (16, 16, 1)
CASES["regression"] = tiny_recipe("artn", classes=1, **SHAPE), (7,)
CASES["own module"] = tiny_recipe("artn", extractor=OwnModule(Normalized()), **SHAPE), (7,)


def train(recipe, shape, devices):
    recipe = replace(recipe, mode=replace(recipe.mode, axis_name=devices.axis_name))
    batch = numeric_batch if recipe.classes == 1 else random_batch
    return run_recipe(recipe, [batch(i, 16, shape) for i in range(4)], devices, shape)


found = {}
for name, (recipe, shape) in CASES.items():
    one = train(recipe, shape, Devices("jit", tuple(jax.devices()[:1])))
    for parallel in ways_of(name):
        four = train(recipe, shape, Devices.all(parallel))
        gaps = jax.tree.map(lambda a, b: np.max(np.abs(a - b) / np.maximum(abs(a), 1)), one, four)
        found[f"{name} {parallel}"] = float(np.max(jax.tree.leaves(gaps)))

data = random_batch(size=1031)
examples = Examples(data["target"], data["labels"])
found["counts"] = evaluate.count_correct(recipe, one[0].variables, examples, "target")
logits = recipe.network.apply(one[0].variables, data["target"], Mode(statistics="target_stats"))[1]
found["true counts"] = int(np.sum(logits.argmax(1) == data["labels"])), 1031
run = compile_exactly(lambda weights, x: x @ weights, np.ones((3, 2), np.float32))
outputs = [run(np.ones((rows, 3), np.float32)) for rows in (8, 3)]
found["embedded"] = [[len(y.addressable_shards[0].data), float(y.sum())] for y in outputs]
try:
    Devices.all().local_slots(30)
except ArtnError as error:
    found["message"] = str(error)
print(json.dumps(found))
