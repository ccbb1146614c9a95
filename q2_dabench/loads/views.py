"""What the learners see of a table. Arrays here are samples by features."""

from collections.abc import Callable

import numpy as np

from ..runtime.arrays import Array

# A stored model depends on these two.
SMALLEST_SHARE = 1e-6  # Stands in for zero in the CLR.
ADDED_SHARE = 1e-4  # One read in 10,000, added before a logarithm.
VIEWS_PER_FEATURE = 4  # Of the five. The depth is one column for the whole sample.


def _clr(shares: Array, depths: Array) -> Array:
    logs = np.log(np.maximum(shares, SMALLEST_SHARE))
    return logs - logs.mean(axis=1, keepdims=True)


def _five_views(shares: Array, depths: Array) -> Array:
    """The study's design: four blocks with a column per feature, and last the depth."""
    log_counts = np.log1p(shares * depths[:, None])
    log_depths = np.log1p(depths)[:, None]
    log_proportions = log_counts - log_depths
    return np.hstack([_clr(shares, depths), log_proportions, shares > 0, log_counts, log_depths])


def _log_shares(shares: Array, depths: Array) -> Array:
    return np.log(shares + ADDED_SHARE)


_VIEWS: dict[str, Callable[[Array, Array], Array]] = {
    "five": _five_views,
    "clr": _clr,
    "log-shares": _log_shares,
}


def view(name: str, shares: Array, depths: Array) -> Array:
    """Rounded to single precision, in which the libraries' trees compare values."""
    return _VIEWS[name](shares, depths).astype(np.float32).astype(float)
