import json
import os
import subprocess
import sys

import pytest

from artn_jax.methods.table import METHODS

pytestmark = pytest.mark.slow

# Each of these shares its way across devices with another, and compiling takes most of the time.
ALIKE = ("ddc", "dan", "coral", "tca", "gfk", "lssa", "cogan", "pixelda", "cycada")
PARALLEL = [name for name in METHODS if name not in ALIKE]
CASES = [*PARALLEL, "convolution", "regression", "own module"]


def ways_of(case):
    """With `jit`, the compiler splits the step, whatever the method. With `pmap`, our code does."""
    is_varied = case in ("joint_plus", "jan", "convolution", "own module")
    return ("jit", "pmap") if is_varied else ("pmap",)


@pytest.fixture(scope="module")
def found():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4"}
    command = [sys.executable, "-m", "tests.on_four_devices"]
    return json.loads(subprocess.check_output(command, env=environment))


@pytest.mark.parametrize(("method", "parallel"), [(c, way) for c in CASES for way in ways_of(c)])
def test_four_devices_give_the_losses_weights_and_statistics_of_one(found, method, parallel):
    assert found[f"{method} {parallel}"] < 1e-4


def test_evaluation_counts_each_example_once(found):
    assert found["counts"] == found["true counts"]


def test_a_batch_that_does_not_divide_gets_the_nearest_sizes(found):
    assert "Use 28 or 32" in found["message"]


def test_embedding_shares_a_batch_among_the_devices_if_it_divides(found):
    assert found["embedded"] == [[2, 48], [3, 18]]
