"""Linear models with a random intercept per cluster and per subject within it, by REML.

The model is lme4's `(1 | cluster / subject)`. `nested_search` has its deviance. The clusters may be
left out, for a caller that refits one level many times, each from the last fit's variances.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.blocks import Rows
from ..runtime.threads import over_rows
from .linear import Estimates, LinearFit, solve_moments
from .mixed import MIN_CURVATURE, RELATIVE_STEP, THETA_OFFSET, Strata, membership, stratify
from .nested_search import FLAT, Reduced, fill_fits, fill_subject_sums, improve_ratios

# Steps in the two thetas, for central differences: along each, and along their diagonal.
ABOVE = np.array([[1, 0], [0, 1], [1, 1]])
SAME_SE = 1e-6  # Relative. Rounding stays below this, and a variance that matters goes far above.


@dataclass(frozen=True)
class Nesting:
    subjects: Array  # Codes, per sample.
    cluster_of: Array  # Codes, per subject. Empty without clusters.

    @classmethod
    def of(cls, subjects: Array, clusters: Array | None) -> "Nesting":
        """From codes per sample, which count from 0."""
        _, first_samples = np.unique(subjects, return_index=True)
        cluster_of = np.empty(0) if clusters is None else clusters[first_samples]
        return cls(subjects.astype(np.int64), cluster_of.astype(np.int64))

    @property
    def has_clusters(self) -> bool:
        return len(self.cluster_of) > 0

    @cached_property
    def in_subject(self) -> sparse.csr_matrix:
        """Subjects by samples."""
        return membership(self.subjects)

    @cached_property
    def in_cluster(self) -> sparse.csr_matrix:
        """Clusters by subjects."""
        return membership(self.cluster_of)

    @cached_property
    def largest(self) -> Array:
        """The samples of the largest subject and of the largest cluster."""
        sizes = np.bincount(self.subjects)
        cluster_sizes = self.in_cluster @ sizes if self.has_clusters else sizes
        return np.array([sizes.max(), cluster_sizes.max()], float)

    def intercepts(self, ratios: Array, sizes: Array, residual_sums: Array) -> Array:
        """Each subject's predicted intercept, with its cluster's (BLUP): subjects by features.

        `sizes` and `residual_sums`, of what the fixed effects leave, have that shape too.
        """
        a, b = ratios.T
        weights = 1 / (1 + a * sizes)
        if not self.has_clusters:
            return a * weights * residual_sums
        t = self.in_cluster @ (weights * sizes)
        u = self.in_cluster @ (weights * residual_sums)
        of_cluster = (b * u / (1 + b * t))[self.cluster_of]
        return of_cluster + a * weights * (residual_sums - sizes * of_cluster)


def _reduce(y: Array, seen: Array, x: Array, nesting: Nesting, strata: Strata) -> Reduced:
    sums = np.zeros((len(y), len(nesting.cluster_of), x.shape[1] + 2))
    if nesting.has_clusters:
        y = np.ascontiguousarray(y, dtype=float)
        fill_subject_sums(y, np.ascontiguousarray(seen, bool), x, nesting.subjects, sums)
    moments = np.ascontiguousarray(strata.moments)
    return Reduced(
        moments, strata.sizes, strata.subjects, sums, nesting.cluster_of, nesting.largest
    )


def _theta_steps(ratios: Array) -> Array:
    return RELATIVE_STEP * (np.sqrt(ratios) + THETA_OFFSET)


def _points_around(ratios: Array, has_clusters: bool) -> Array:
    """Features by points by levels: the estimate; `ABOVE` it; below it; far along each level."""
    theta = np.sqrt(ratios)[:, None]
    steps = ABOVE * _theta_steps(ratios)[:, None]
    far = theta + np.eye(2) * (theta + 1)
    points = np.square(np.concatenate([theta, theta + steps, theta - steps, far], axis=1))
    if not has_clusters:
        points[:, :, 1] = 0
    return points


def _around(values: Array) -> list[Array]:
    """Split an array whose first axis is that of `_points_around`."""
    return np.split(values, np.cumsum([1, len(ABOVE), len(ABOVE)]))


@dataclass(frozen=True)
class NestedFit:
    """One row per feature."""

    ratios: Array  # The subjects' and the clusters' variance over the residual variance.
    moments: Array  # [x, y]'W[x, y], by point. The first point is `ratios`.
    deviances: Array  # By point.
    n_samples: Array
    is_identified: Array  # lme4 refuses a level with one unit, or with a unit per sample.

    def _at(self, point: int) -> LinearFit:
        moments = self.moments[:, point]
        return solve_moments(
            moments[:, :-1, :-1], moments[:, :-1, -1], moments[:, -1, -1], self.n_samples
        )

    @cached_property
    def fixed(self) -> LinearFit:
        """Generalised least squares at the estimated variances."""
        return self._at(0)

    def _inverse_df_of_theta(self, log_variances: Array) -> Array:
        """g' H^-1 g: g is the slope of ln se^2 in theta, and H the deviance's Hessian."""
        steps = _theta_steps(self.ratios).T
        at, above, below, _ = _around(self.deviances.T)
        inner, outer, diagonal = above - 2 * at + below
        cross = (diagonal - inner - outer) / 2
        hessian = np.array([[inner, cross], [cross, outer]]) / (steps * steps[:, None])
        finite = np.nan_to_num(np.moveaxis(hessian, -1, 0), posinf=0, neginf=0)
        curvatures, directions = np.linalg.eigh(finite)

        _, above, below, _ = _around(log_variances)
        slopes = (above - below)[: len(steps)] / (2 * steps[:, None])
        along = np.einsum("lcf,fld->cfd", slopes, directions)
        return np.sum(along**2 / np.where(curvatures > MIN_CURVATURE, curvatures, np.inf), axis=2)

    def _is_arbitrary(self, log_variances: Array) -> Array:
        """Whether the se depends on a variance that the data say nothing about.

        So it is with one cluster a group: their difference is all taken for the group's effect.
        """
        at, _, _, far = _around(self.deviances.T)
        is_flat = np.abs(far - at) < FLAT
        at, _, _, far = _around(log_variances)
        matters = np.abs(far - at) > SAME_SE
        return np.any(is_flat[:, None] & matters, axis=0)

    def estimates(self, contrasts: Array) -> Estimates:
        """With lmerTest's degrees of freedom: `mixed.satterthwaite`, for two thetas."""
        by_point = [self._at(point).estimates(contrasts) for point in range(self.moments.shape[1])]
        log_variances = 2 * np.log([estimates.se for estimates in by_point])
        at = by_point[0]
        df = 1 / (1 / at.df + self._inverse_df_of_theta(log_variances))
        is_known = self.is_identified & ~self._is_arbitrary(log_variances)
        return Estimates(np.where(is_known, at.effect, np.nan), at.se, df)


def fit_nested(
    y: Rows,
    x: Array,
    nesting: Nesting,
    seen: Rows | None = None,
    start: Array | None = None,
    with_df: bool = True,
) -> NestedFit:
    """Fit each row of `y` where it is `seen`. `start` is the `ratios` of a similar fit.

    `with_df` also evaluates the points around the estimate, which `estimates` needs.
    """
    x = np.ascontiguousarray(x, dtype=float)
    q = x.shape[1] + 1
    strata = stratify(y, x, nesting.subjects, seen)
    ratios = np.full((len(y), 2), np.nan) if start is None else start.copy()

    def fit_rows(rows: slice) -> tuple[Array, ...]:
        values = y[rows]
        mask = np.ones(values.shape, bool) if seen is None else seen[rows]
        block = Strata(strata.moments[rows], strata.sizes, strata.subjects[rows])
        data = _reduce(values, mask, x, nesting, block)
        best = ratios[rows]
        improve_ratios(data, best)
        points = _points_around(best, nesting.has_clusters) if with_df else best[:, None].copy()
        deviances = np.empty(points.shape[:2])
        moments = np.empty((*deviances.shape, q, q))
        fill_fits(data, points, moments, deviances)
        outermost_units = block.n_subjects
        if nesting.has_clusters:
            outermost_units = np.count_nonzero(nesting.in_cluster @ data.sums[:, :, q].T, axis=0)
        return best, moments, deviances, outermost_units

    blocks = over_rows(fit_rows, *y.shape)
    best, moments, deviances, units = map(np.concatenate, zip(*blocks, strict=True))
    is_identified = (units > 1) & (strata.n_subjects < strata.n_samples)
    return NestedFit(best, moments, deviances, strata.n_samples, is_identified)
