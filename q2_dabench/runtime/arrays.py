"""The one array annotation. Tables are features by samples unless a docstring says otherwise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def to_all_features(values: Array, chosen: Array, fill: float = np.nan) -> Array:
    """Widen the last axis from the `chosen` features to all. The others get `fill`."""
    wide = np.full((*values.shape[:-1], len(chosen)), fill, np.result_type(values, fill))
    wide[..., chosen] = values
    return wide
