"""Changes what a kind of data chose for classes, where that does not suit a number."""

from dataclasses import replace

import numpy as np

from artn_jax import tuned
from artn_jax.data.modalities.modality import Fitted
from artn_jax.data.rows import select
from artn_jax.data.scalers import Centring, Discriminants, Standardizer


def for_a_number(fitted: Fitted, trained: np.ndarray) -> Fitted:
    """`trained` are the source's rows that a scaler may see."""
    if isinstance(fitted.scaler, Discriminants | Centring):
        # These keep only a row's direction, or its bin. The number may be in its length.
        numeric = np.ones(fitted.source.shape[1], bool)
        scaler = Standardizer.fit(select(fitted.source, trained), numeric, robust=True)
        keys = tuned.TABLES | {"model.backbone": "mlp", "data.normalize": "none"}
        notes = (f"A table of {len(numeric):,} measurements.",)
        fitted = replace(
            fitted, scaler=scaler, keys=keys, notes=notes, vectors="measurements", numeric=numeric
        )
    # A larger or a brighter picture is of the same class, but may well have another number.
    dropped = ("objective.", "augment.") if fitted.vectors is None else ("objective.",)
    keys = {key: value for key, value in fitted.keys.items() if not key.startswith(dropped)}
    return replace(fitted, keys={"data.normalize": "none"} | keys)
