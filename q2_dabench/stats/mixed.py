"""Linear models with a random intercept per subject, by REML, for all features at once.

Subjects with equally many samples get the same weight, so the data reduce to one cross-product
matrix within subjects and one per subject size. `ratio` is the subjects' variance over the
residual variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.threads import over_rows
from .linear import Estimates, LinearFit, solve_moments
from .optimise import minimise_each


@dataclass(frozen=True)
class Strata:
    """Cross-products of [x, y]: features, then strata. Stratum 0 is within subjects."""

    moments: Array
    sizes: Array  # Samples per subject in each stratum; 0 for the first.
    subjects: Array  # Features by strata.

    def fit(self, ratio: Array) -> LinearFit:
        weights = 1 / (1 + ratio[:, None] * self.sizes)
        features, strata, q, _ = self.moments.shape
        m = (weights[:, None] @ self.moments.reshape(features, strata, -1)).reshape(-1, q, q)
        n = self.subjects @ self.sizes
        return solve_moments(m[:, :-1, :-1], m[:, :-1, -1], m[:, -1, -1], n)

    def deviance(self, ratio: Array) -> Array:
        """Minus twice the restricted log likelihood, with the residual variance profiled out."""
        fit = self.fit(ratio)
        between = np.sum(self.subjects * np.log1p(ratio[:, None] * self.sizes), axis=1)
        return fit.df * np.log(fit.rss) + fit.log_determinant + between

    def best_ratio(self, lowest_correlation: float = 0, highest: float = 1 - 1e-7) -> Array:
        correlation = minimise_each(
            lambda r: self.deviance(r / (1 - r)), lowest_correlation, highest, len(self.moments)
        )
        return correlation / (1 - correlation)


def membership(subjects: Array) -> sparse.csr_matrix:
    """Subjects by samples."""
    return sparse.csr_matrix((np.ones(len(subjects)), (subjects, np.arange(len(subjects)))))


def stratify(y: Array, x: Array, subjects: Array, weights: Array | None = None) -> Strata:
    """Reduce the data. `weights` are precisions; zero leaves a value out."""
    member = membership(subjects)
    root = np.ones(y.shape) if weights is None else np.sqrt(weights, dtype=float)
    seen = (member @ (root > 0).T).T
    sizes = np.union1d(seen, 0)
    q = x.shape[1] + 1

    def reduce(rows: slice) -> tuple[Array, Array]:
        z = np.empty((len(x), rows.stop - rows.start, q))
        z[:, :, :-1], z[:, :, -1] = x[:, None] * root[rows].T[:, :, None], (y[rows] * root[rows]).T
        sums = (member @ z.reshape(len(x), -1)).reshape(-1, *z.shape[1:]).swapaxes(0, 1)
        outer = sums[..., None] * (sums / np.maximum(seen[rows], 1)[..., None])[..., None, :]
        belongs = (seen[rows, None, :] == sizes[:, None]).astype(float)
        moments = (belongs @ outer.reshape(*outer.shape[:2], -1)).reshape(-1, len(sizes), q, q)
        moments[:, 0] = z.transpose(1, 2, 0) @ z.swapaxes(0, 1) - moments[:, 1:].sum(axis=1)
        return moments, belongs.sum(axis=2)

    moments, counts = zip(*over_rows(reduce, *y.shape), strict=True)
    return Strata(np.concatenate(moments), sizes, np.concatenate(counts))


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
