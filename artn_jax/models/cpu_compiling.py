"""XLA's options for a small dense network on a CPU, which takes longer to compile than to run."""

import functools
from typing import Any

import jax

# These halve the time to compile. A training step then runs about a fifth slower.
_QUICK = {
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_parallel_codegen_split_count": 1,
    "xla_backend_optimization_level": 1,
}


@functools.cache
def quick_options() -> dict[str, Any]:
    """XLA's options come and go, and it refuses one that it does not know."""
    try:
        jax.jit(lambda x: x, compiler_options=_QUICK).lower(0).compile()
    except jax.errors.JaxRuntimeError:
        return {}
    return _QUICK
