"""The small translators of format 2, which `objective.generator_width=0` chooses.

They are kept, unchanged, so that their run folders open and resume.
"""

from artn_jax.methods.translators.format2 import cogan, cycada, dtn, pixelda, unit

METHODS = {
    "pixelda": pixelda.method,
    "cycada": cycada.method,
    "cogan": cogan.method,
    "unit": unit.method,
    "dtn": dtn.method,
}
