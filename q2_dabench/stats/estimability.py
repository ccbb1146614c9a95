"""Which contrasts the samples that have a feature can estimate."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, per_row
from .linear import ALIASED, invert, weighted_gram


def is_estimable(seen: Rows, x: Array, contrasts: Array) -> Array:
    """Contrasts by features: whether c G X'X = c, with G a generalised inverse of X'X."""
    gram = per_row(lambda rows: weighted_gram(rows.astype(float), x), seen)
    missed = contrasts @ invert(gram).matrix @ gram - contrasts
    share_missed = np.square(missed).sum(axis=2) / np.square(contrasts).sum(axis=1)
    return share_missed.T <= ALIASED
