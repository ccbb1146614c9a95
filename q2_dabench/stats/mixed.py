"""Linear models with a random intercept per subject, by REML, for all features at once.

Subjects with equally many samples get the same weight, so the data reduce to one cross-product
matrix within subjects and one per subject size. `ratio` is the subjects' variance over the
residual variance. The moments of subjects of size s get the weight 1 / (1 + ratio s), and minus
twice the restricted log likelihood is, but for a constant,

    (n - p) ln RSS + sum over subjects of ln(1 + ratio s) + ln det(X'WX).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, per_row
from ..runtime.compiled import kernel
from .linear import ALIASED, PERFECT_FIT, Estimates, LinearFit, solve_moments
from .optimise import minimise_each
from .special import add_log

MAX_CORRELATION = 1 - 1e-7  # Within a subject. At 1 the ratio is infinite.
# Central differences in theta take steps of this share of theta + THETA_OFFSET, so never of 0.
RELATIVE_STEP = 1e-3
THETA_OFFSET = 0.1
MIN_CURVATURE = 1e-8  # A flatter deviance says nothing about theta.


@kernel
def profiled_deviance(pooled: Array, n: float, logs: float, squares: Array) -> float:
    """From the lower triangle of [x, y]'W[x, y], which is overwritten, and `logs`, ln det(V).

    `squares` is scratch space for the diagonal.
    """
    q = len(pooled)
    y = q - 1
    df = n
    for j in range(q):
        squares[j] = pooled[j, j]
    # Eliminating x leaves the residual sum of squares. The pivots multiply to det(X'WX).
    product = 1.0
    for k in range(y):
        if pooled[k, k] > ALIASED * squares[k]:
            logs, product = add_log(logs, product, pooled[k, k])
            df -= 1
            for j in range(k + 1, q):
                multiplier = pooled[j, k] / pooled[k, k]
                for i in range(k + 1, j + 1):
                    pooled[j, i] -= multiplier * pooled[i, k]
    rss = 0.0 if pooled[y, y] < PERFECT_FIT * squares[y] else pooled[y, y]
    return df * np.log(rss) + logs + math.log(product)


@kernel
def _fill_deviances(
    moments: Array, sizes: Array, subjects: Array, ratio: Array, out: Array
) -> None:
    """`Strata.fit` without the inverse, for the search. It uses lower triangles only."""
    features, strata, q, _ = moments.shape
    pooled = np.empty((q, q))
    squares = np.empty(q)
    for f in range(features):
        n = logs = 0.0
        for s in range(strata):
            inflation = 1 + ratio[f] * sizes[s]
            if sizes[s] * subjects[f, s] > 0:
                n += subjects[f, s] * sizes[s]
                logs += subjects[f, s] * math.log(inflation)
            weight = 1 / inflation
            for j in range(q):
                for k in range(j + 1):
                    pooled[j, k] = (pooled[j, k] if s else 0.0) + weight * moments[f, s, j, k]
        out[f] = profiled_deviance(pooled, n, logs, squares)


@dataclass(frozen=True)
class Strata:
    """Cross-products of [x, y]: features, then strata. Stratum 0 is within subjects."""

    moments: Array
    sizes: Array  # Samples per subject in each stratum; 0 for the first.
    subjects: Array  # Features by strata.

    @property
    def n_samples(self) -> Array:
        return self.subjects @ self.sizes

    @property
    def n_subjects(self) -> Array:
        return self.subjects[:, 1:].sum(axis=1)

    def fit(self, ratio: Array) -> LinearFit:
        weights = 1 / (1 + ratio[:, None] * self.sizes)
        features, strata, q, _ = self.moments.shape
        flat = self.moments.reshape(features, strata, q * q)
        pooled = (weights[:, None] @ flat).reshape(features, q, q)
        return solve_moments(
            gram=pooled[:, :-1, :-1],
            cross=pooled[:, :-1, -1],
            total=pooled[:, -1, -1],
            n=self.n_samples,
        )

    def deviance(self, ratio: Array) -> Array:
        """Minus twice the restricted log likelihood, with the residual variance profiled out."""
        deviances = np.empty(len(ratio))
        moments, sizes, subjects, ratio = (
            np.ascontiguousarray(part, dtype=float)
            for part in (self.moments, self.sizes, self.subjects, ratio)
        )
        _fill_deviances(moments, sizes, subjects, ratio, deviances)
        return deviances

    def best_ratio(self, lowest_correlation: float = 0, highest: float = MAX_CORRELATION) -> Array:
        """The REML estimate, sought as the correlation within a subject, which is bounded."""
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
    """Add all products to stratum 0, and those of each subject's sums to its size's stratum.

    `order` lists the samples by subject, and `ends` says where each subject's stop.
    """
    q = x.shape[1] + 1
    z = np.empty(q)  # One sample's weighted [x, y].
    sums = np.zeros(q)
    for f in range(len(y)):
        start = 0
        for end in ends:
            seen = 0
            for position in range(start, end):
                i = order[position]
                if weights[f, i] > 0:
                    seen += 1
                    root = math.sqrt(weights[f, i])
                    for j in range(q):
                        z[j] = root * (x[i, j] if j < q - 1 else y[f, i])
                        sums[j] += z[j]
                        for k in range(j + 1):
                            moments[f, 0, j, k] += z[j] * z[k]
            start = end
            stratum = stratum_of[seen]
            subjects[f, stratum] += 1
            if seen:
                for j in range(q - 1, -1, -1):
                    mean = sums[j] / seen
                    for k in range(j + 1):
                        moments[f, stratum, j, k] += mean * sums[k]
                    sums[j] = 0.0


def _stratum_sizes(subjects: Array, weights: Rows | None) -> Array:
    """0, and each number of samples that some subject has for some feature."""
    sizes = np.union1d(np.bincount(subjects), 0)
    if weights is None:
        return sizes
    member = membership(subjects)

    def sizes_seen(rows: Array) -> Array:
        if rows.all():
            return sizes
        return np.flatnonzero(np.bincount((member @ (rows > 0).T).astype(int).ravel()))

    return np.union1d(sizes, per_row(sizes_seen, weights))


def stratify(y: Rows, x: Array, subjects: Array, weights: Rows | None = None) -> Strata:
    """Reduce the data. `weights` are precisions; zero leaves a value out."""
    x = np.ascontiguousarray(x, dtype=float)
    q = x.shape[1] + 1
    sizes = _stratum_sizes(subjects, weights)
    stratum_of = sizes.searchsorted(np.arange(sizes[-1] + 1))
    order = np.argsort(subjects, kind="stable")
    ends = np.cumsum(np.bincount(subjects))

    def reduce(y: Array, weights: Array | None = None) -> tuple[Array, Array]:
        y = np.ascontiguousarray(y, dtype=float)
        weights = np.ones(y.shape) if weights is None else np.ascontiguousarray(weights, float)
        moments = np.zeros((len(y), len(sizes), q, q))
        counts = np.zeros((len(y), len(sizes)))
        _reduce_rows(y, weights, x, order, ends, stratum_of, moments, counts)
        moments[:, 0] -= moments[:, 1:].sum(axis=1)  # Within is total less between.
        upper_triangle = np.tril(moments, -1).swapaxes(2, 3)
        return moments + upper_triangle, counts

    moments, counts = per_row(reduce, y) if weights is None else per_row(reduce, y, weights)
    return Strata(moments, sizes.astype(float), counts)


def satterthwaite(strata: Strata, contrasts: Array) -> Estimates:
    """Estimates with lmerTest's degrees of freedom, df = 2 / Var(ln se^2).

    With theta the root of the ratio, D the deviance and Var(theta) = 2 / D'', the delta method
    gives 1 / df = 1 / (n - p) + (d ln se^2 / d theta)^2 / D''.
    """
    theta = np.sqrt(strata.best_ratio())
    step = RELATIVE_STEP * (theta + THETA_OFFSET)
    ratios = [(theta + k * step) ** 2 for k in (-1, 0, 1)]
    below, at, above = (strata.fit(ratio).estimates(contrasts) for ratio in ratios)
    deviance_below, deviance_at, deviance_above = (strata.deviance(ratio) for ratio in ratios)
    curvature = (deviance_below - 2 * deviance_at + deviance_above) / step**2
    slope = np.log(above.se / below.se) / step
    from_theta = np.where(curvature > MIN_CURVATURE, slope**2 / curvature, 0)
    df = 1 / (1 / at.df + from_theta)
    # lme4 refuses a feature whose subjects cannot be told from its residuals.
    identified = (strata.n_subjects > 1) & (strata.n_subjects < strata.n_samples)
    return Estimates(np.where(identified, at.effect, np.nan), at.se, df)
