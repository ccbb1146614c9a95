"""One design's random-intercept model in diagonal form, so that a pair's fit inverts nothing.

Let Z hold the blocks' indicators, R remove the model matrix X, and M = Z'RZ have the eigenvalues
lambda. For a response with least-squares residuals e, let t be Z'e along M's eigenvectors. For a
contrast c, let g be Z'X (X'X)^-1 c along them. If r is the blocks' variance over the residual one,
and w = r / (1 + r lambda), then by Woodbury's identity

    RSS = e'e - sum w t^2,    effect = its least-squares value - sum w g t,
    variance = (c'(X'X)^-1 c + sum w g^2) RSS / (n - p),

and REML minimises D = (n - p) ln RSS + sum ln(1 + r lambda).

M is the diagonal of the blocks' sizes, less a matrix of rank p. So among the blocks of one size,
all but p directions have that size as their eigenvalue, and g = 0. Of those, only the sum of t^2
is needed.
"""

import math
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...stats.mixed import MAX_CORRELATION, membership
from ...stats.optimise import COARSE_POINTS

MAX_STEPS = 50  # Halving alone would meet the tolerance in under half as many.
TOLERANCE = 1e-7  # Of the correlation within a block, r / (1 + r).


class Spectrum(NamedTuple):
    """The single directions come first, and then one pool for each size."""

    eigenvalues: Array
    multiplicities: Array
    loadings: Array  # g, of the single directions.
    unscaled_variance: float  # Of the contrast, by least squares.
    df: int
    # Correlations at which the search starts, and the shared parts of D there.
    grid: Array
    grid_weights: Array
    grid_factors: Array  # RSS times this is exp(D / df).


class Responses(NamedTuple):
    """What a fit needs of each response. All of it is linear in the response."""

    effects: Array  # By least squares.
    singles: Array  # t, along the single directions.
    parts: list[Array]  # e, and then each pool's part of Z'e. Only their squares matter.


def diagonalise(
    y: Array, x: Array, contrast: Array, blocks: Array | None
) -> tuple[Spectrum, Responses]:
    """`y` is responses by samples. Without blocks there are no directions, and the fit is plain."""
    basis, triangle = np.linalg.qr(x)
    sample_weights = basis @ np.linalg.solve(triangle.T, contrast)
    residuals = y - y @ basis @ basis.T
    member = np.zeros((0, len(x))) if blocks is None else membership(blocks)
    sizes = member @ np.ones(len(x))
    basis_sums = member @ basis
    residual_sums = (member @ residuals.T).T

    spans = [np.zeros((len(sizes), 0))]
    pools = []
    pool_sizes = []
    pool_dimensions = []
    for size in np.unique(sizes):
        of_size = sizes == size
        touched, _ = np.linalg.qr(basis_sums[of_size])
        spans.append(np.zeros((len(sizes), touched.shape[1])))
        spans[-1][of_size] = touched
        if untouched := len(touched) - touched.shape[1]:
            sums = residual_sums[:, of_size]
            pools.append(sums - sums @ touched @ touched.T)
            pool_sizes.append(size)
            pool_dimensions.append(untouched)
    span = np.hstack(spans)
    explained = span.T @ basis_sums
    values, vectors = np.linalg.eigh(span.T * sizes @ span - explained @ explained.T)
    directions = span @ vectors

    eigenvalues = np.append(np.maximum(values, 0), pool_sizes)
    multiplicities = np.append(np.ones(len(values)), pool_dimensions)
    df = x.shape[0] - x.shape[1]
    grid = np.linspace(0, MAX_CORRELATION, COARSE_POINTS)
    ratios = (grid / (1 - grid))[:, None]
    spectrum = Spectrum(
        eigenvalues=eigenvalues,
        multiplicities=multiplicities,
        loadings=member @ sample_weights @ directions,
        unscaled_variance=sample_weights @ sample_weights,
        df=df,
        grid=grid,
        grid_weights=ratios / (1 + ratios * eigenvalues),
        grid_factors=np.exp(np.log1p(ratios * eigenvalues) @ multiplicities / df),
    )
    return spectrum, Responses(y @ sample_weights, residual_sums @ directions, [residuals, *pools])


@kernel
def _slope_and_curvature(
    correlation: float, total: float, squares: Array, spectrum: Spectrum
) -> tuple[float, float]:
    """Of D by the correlation. `total` is e'e, and `squares` are the t^2."""
    ratio = correlation / (1 - correlation)
    rss = total
    rss_slope = rss_curvature = slope = curvature = 0.0  # By the ratio.
    for k in range(len(squares)):
        damping = 1 / (1 + ratio * spectrum.eigenvalues[k])
        log_slope = spectrum.eigenvalues[k] * damping
        damped = squares[k] * damping
        rss -= ratio * damped
        rss_slope -= damped * damping
        rss_curvature += 2 * damped * damping * log_slope
        slope += spectrum.multiplicities[k] * log_slope
        curvature -= spectrum.multiplicities[k] * log_slope * log_slope
    slope += spectrum.df * rss_slope / rss
    curvature += spectrum.df * (rss_curvature / rss - (rss_slope / rss) ** 2)
    rate = (1 + ratio) ** 2  # Of the ratio by the correlation.
    return slope * rate, (curvature * rate + 2 * slope * (1 + ratio)) * rate


@kernel
def _best_ratio(total: float, squares: Array, spectrum: Spectrum) -> float:
    """The grid's best point, and then Newton steps, or halvings where those leave the bracket."""
    nearest = 0
    least = math.inf
    for point in range(len(spectrum.grid)):
        rss = total
        for k in range(len(squares)):
            rss -= spectrum.grid_weights[point, k] * squares[k]
        if rss * spectrum.grid_factors[point] < least:
            least = rss * spectrum.grid_factors[point]
            nearest = point
    low = spectrum.grid[max(nearest - 1, 0)]
    high = spectrum.grid[min(nearest + 1, len(spectrum.grid) - 1)]
    correlation = spectrum.grid[nearest]
    for _ in range(MAX_STEPS):
        slope, curvature = _slope_and_curvature(correlation, total, squares, spectrum)
        if slope > 0:
            high = correlation
        else:
            low = correlation
        previous = correlation
        correlation -= slope / curvature
        if not low <= correlation <= high:
            correlation = (low + high) / 2
        if abs(correlation - previous) < TOLERANCE:
            break
    return correlation / (1 - correlation)


@kernel
def t_statistics(effects: Array, singles: Array, part_squares: Array, spectrum: Spectrum) -> Array:
    """One per response. The arguments are as in `Responses`, with each part's sum of squares."""
    statistics = np.empty(len(effects))
    squares = np.empty(len(spectrum.eigenvalues))
    n_singles = singles.shape[1]
    for i in range(len(effects)):
        for k in range(len(squares)):
            squares[k] = singles[i, k] ** 2 if k < n_singles else part_squares[i, 1 + k - n_singles]
        rss = part_squares[i, 0]
        ratio = _best_ratio(rss, squares, spectrum) if len(squares) else 0.0
        effect = effects[i]
        unscaled = spectrum.unscaled_variance
        for k in range(len(squares)):
            weight = ratio / (1 + ratio * spectrum.eigenvalues[k])
            rss -= weight * squares[k]
            if k < n_singles:
                effect -= weight * spectrum.loadings[k] * singles[i, k]
                unscaled += weight * spectrum.loadings[k] ** 2
        statistics[i] = effect / math.sqrt(unscaled * rss / spectrum.df) if rss > 0 else math.nan
    return statistics
