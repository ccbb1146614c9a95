"""Linear models with a random intercept per subject, by REML, for all features at once.

Subjects with equally many samples get the same weight, so the data reduce to one cross-product
matrix within subjects and one per subject size. `ratio` is the subjects' variance over the
residual variance.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, per_row
from ..runtime.compiled import kernel
from .linear import ALIASED, Estimates, LinearFit, solve_moments
from .optimise import minimise_each
from .special import add_log


@kernel
def _fill_deviances(
    moments: Array, sizes: Array, subjects: Array, ratio: Array, out: Array
) -> None:
    features, strata, q, _ = moments.shape
    m, squares = np.empty((q, q)), np.empty(q)
    for f in range(features):
        df = logs = 0.0
        for s in range(strata):
            inflation = 1 + ratio[f] * sizes[s]
            if sizes[s] * subjects[f, s] > 0:
                df += subjects[f, s] * sizes[s]
                logs += subjects[f, s] * math.log(inflation)
            weight = 1 / inflation
            for j in range(q):
                for k in range(j + 1):
                    m[j, k] = (m[j, k] if s else 0.0) + weight * moments[f, s, j, k]
        for j in range(q):
            squares[j] = m[j, j]
        # Eliminating x leaves the residual sum of squares. Aliasing is as in `solve_moments`.
        product = 1.0
        for k in range(q - 1):
            if m[k, k] > ALIASED * squares[k]:
                logs, product = add_log(logs, product, m[k, k])
                df -= 1
                for j in range(k + 1, q):
                    multiplier = m[j, k] / m[k, k]
                    for i in range(k + 1, j + 1):
                        m[j, i] -= multiplier * m[i, k]
        rss = 0.0 if m[q - 1, q - 1] < 1e-13 * squares[q - 1] else m[q - 1, q - 1]
        out[f] = df * np.log(rss) + logs + math.log(product)


@dataclass(frozen=True)
class Strata:
    """Cross-products of [x, y]: features, then strata. Stratum 0 is within subjects."""

    moments: Array
    sizes: Array  # Samples per subject in each stratum; 0 for the first.
    subjects: Array  # Features by strata.

    def fit(self, ratio: Array) -> LinearFit:
        weights = 1 / (1 + ratio[:, None] * self.sizes)
        features, strata, q, _ = self.moments.shape
        m = (weights[:, None] @ self.moments.reshape(features, strata, q * q)).reshape(-1, q, q)
        n = self.subjects @ self.sizes
        return solve_moments(m[:, :-1, :-1], m[:, :-1, -1], m[:, -1, -1], n)

    def deviance(self, ratio: Array) -> Array:
        """Minus twice the restricted log likelihood, with the residual variance profiled out."""
        deviances = np.empty(len(ratio))
        moments, sizes, subjects, ratio = (
            np.ascontiguousarray(part, dtype=float)
            for part in (self.moments, self.sizes, self.subjects, ratio)
        )
        _fill_deviances(moments, sizes, subjects, ratio, deviances)
        return deviances

    def best_ratio(self, lowest_correlation: float = 0, highest: float = 1 - 1e-7) -> Array:
        correlation = minimise_each(
            lambda r: self.deviance(r / (1 - r)), lowest_correlation, highest, len(self.moments)
        )
        return correlation / (1 - correlation)


def membership(subjects: Array) -> sparse.csr_matrix:
    """Subjects by samples."""
    return sparse.csr_matrix((np.ones(len(subjects)), (subjects, np.arange(len(subjects)))))


@kernel
def _reduce_rows(
    y: Array,
    weights: Array,
    x: Array,
    order: Array,
    ends: Array,
    stratum_of: Array,
    moments: Array,
    subjects: Array,
) -> None:
    """`order` lists the samples by subject, and `ends` says where each subject's stop."""
    q = x.shape[1] + 1
    z, sums = np.empty(q), np.zeros(q)
    for f in range(len(y)):
        start = 0
        for end in ends:
            seen = 0
            for position in range(start, end):
                i = order[position]
                if weights[f, i] > 0:
                    seen, root = seen + 1, math.sqrt(weights[f, i])
                    for j in range(q):
                        z[j] = root * (x[i, j] if j < q - 1 else y[f, i])
                        sums[j] += z[j]
                        for k in range(j + 1):
                            moments[f, 0, j, k] += z[j] * z[k]
            start, stratum = end, stratum_of[seen]
            subjects[f, stratum] += 1
            if seen:
                for j in range(q - 1, -1, -1):
                    mean = sums[j] / seen
                    for k in range(j + 1):
                        moments[f, stratum, j, k] += mean * sums[k]
                    sums[j] = 0.0


def stratify(y: Rows, x: Array, subjects: Array, weights: Rows | None = None) -> Strata:
    """Reduce the data. `weights` are precisions; zero leaves a value out."""
    per_subject, q = np.bincount(subjects), x.shape[1] + 1
    sizes, member = np.union1d(per_subject, 0), membership(subjects)

    def sizes_seen(weights: Array) -> Array:
        return sizes[:0] if weights.all() else np.unique(member @ (weights > 0).T).astype(int)

    if weights is not None:
        sizes = np.union1d(sizes, per_row(sizes_seen, weights))
    shared = (
        np.ascontiguousarray(x, dtype=float),
        np.argsort(subjects, kind="stable"),
        np.cumsum(per_subject),
        sizes.searchsorted(np.arange(sizes[-1] + 1)),
    )

    def reduce(y: Array, weights: Array | None = None) -> tuple[Array, Array]:
        moments, counts = np.zeros((len(y), len(sizes), q, q)), np.zeros((len(y), len(sizes)))
        weights = (
            np.ones(y.shape) if weights is None else np.ascontiguousarray(weights, dtype=float)
        )
        _reduce_rows(np.ascontiguousarray(y, dtype=float), weights, *shared, moments, counts)
        moments[:, 0] -= moments[:, 1:].sum(axis=1)
        return moments + np.tril(moments, -1).swapaxes(2, 3), counts

    moments, counts = per_row(reduce, y) if weights is None else per_row(reduce, y, weights)
    return Strata(moments, sizes.astype(float), counts)


def satterthwaite(strata: Strata, contrasts: Array) -> Estimates:
    """Estimates with lmerTest's degrees of freedom, from the observed information."""
    theta = np.sqrt(strata.best_ratio())
    step = 1e-3 * (theta + 0.1)
    ratios = [(theta + k * step) ** 2 for k in (-1, 0, 1)]
    below, at, above = (strata.fit(ratio).estimates(contrasts) for ratio in ratios)
    lower, middle, upper = (strata.deviance(ratio) for ratio in ratios)
    curvature = (lower - 2 * middle + upper) / step**2
    slope = np.log(above.se / below.se) / step
    from_ratio = np.where(curvature > 1e-8, slope**2 / curvature, 0)
    # lme4 refuses a feature whose subjects cannot be told from its residuals.
    subjects, n = strata.subjects[:, 1:].sum(axis=1), strata.subjects @ strata.sizes
    effect = np.where((subjects > 1) & (subjects < n), at.effect, np.nan)
    return Estimates(effect, at.se, 1 / (1 / at.df + from_ratio))
