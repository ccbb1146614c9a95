"""What the learners see of a table. Arrays here are samples by features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..study.errors import InputError
from ..study.table import Table
from .settings import MAX_FEATURES

SMALLEST_SHARE, ADDED_SHARE = 1e-6, 1e-4


@dataclass(frozen=True)
class Composition:
    """Shares of each whole sample, sparse until features are chosen."""

    shares: sparse.csr_matrix
    depths: Array

    @classmethod
    def of(cls, table: Table) -> "Composition":
        shares = table.values.T.tocsr().copy()
        shares.data /= np.repeat(table.depths, np.diff(shares.indptr))
        return cls(shares, table.depths)

    def take(self, samples: Array) -> "Composition":
        return Composition(self.shares[samples], self.depths[samples])

    def common_features(self, min_prevalence: float = 0.1) -> Array:
        samples = len(self.depths)
        needed = max(int(np.ceil(min_prevalence * samples - 1e-9)), 1)
        common = np.flatnonzero(self.shares.getnnz(axis=0) >= needed)
        if not len(common):
            raise InputError(
                f"No feature is present in {needed} of the {samples} training samples, so there is "
                "nothing to learn from. Collapse the features with `taxonomy` and `level`."
            )
        totals = np.asarray(self.shares.sum(axis=0)).ravel()[common]
        return np.sort(common[np.argsort(-totals, kind="stable")[:MAX_FEATURES]])

    def dense(self, features: Array) -> Array:
        return self.shares[:, features].toarray()


def _clr(shares: Array, depths: Array) -> Array:
    logs = np.log(np.maximum(shares, SMALLEST_SHARE))
    return logs - logs.mean(axis=1, keepdims=True)


def _five_views(shares: Array, depths: Array) -> Array:
    """The study's design: four blocks with a column per feature, and last the depth."""
    log_counts, log_depths = np.log1p(shares * depths[:, None]), np.log1p(depths)[:, None]
    blocks = [_clr(shares, depths), log_counts - log_depths, shares > 0, log_counts, log_depths]
    return np.hstack(blocks)


_VIEWS: dict[str, Callable[[Array, Array], Array]] = {
    "five": _five_views,
    "clr": _clr,
    "log-shares": lambda shares, depths: np.log(shares + ADDED_SHARE),
}


def view(name: str, shares: Array, depths: Array) -> Array:
    """Rounded to single precision, in which the libraries' trees compare values."""
    return _VIEWS[name](shares, depths).astype(np.float32).astype(float)
