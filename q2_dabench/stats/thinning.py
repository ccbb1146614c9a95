"""Binomial thinning: what a shallower run of the same samples would have counted."""

import numpy as np

from ..runtime.arrays import Array


def thin(counts: Array, kept: Array | float, random: np.random.Generator) -> Array:
    """Keep each read with the probability that `kept` gives its entry."""
    kept = np.broadcast_to(kept, counts.shape)
    affected = (counts > 0) & (kept < 1)
    thinned = counts.astype(float)
    thinned[affected] = random.binomial(counts[affected].astype(np.int64), kept[affected])
    return thinned
