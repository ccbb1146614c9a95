"""DESeq2's count outliers, by Cook's distance.

The constants are those of its `results`, `replaceOutliers`, `robustMethodOfMomentsDisp` and
`trimmedCellVariance`. A sample's replicates are the samples with its row of the design.
"""

import numpy as np
from scipy import special

from ...runtime.arrays import Array
from ...stats.compact_design import CompactDesign
from .glm import Fit

MIN_REPLICATES_TO_FLAG = 3
MIN_REPLICATES_TO_REPLACE = 7
COOKS_QUANTILE = 0.99  # Of F(coefficients, residual df).
MIN_LARGER_TO_EXCUSE = 3  # With two groups, a count that this many others exceed is no outlier.
REPLACEMENT_TRIM = 0.2
MIN_ROBUST_DISPERSION = 0.04  # So that counts a fifth from their mean are never far out.

# Up to so many replicates: the share trimmed from each end, and the factor that restores the
# variance. For normal data, that is about 1 over the trimmed mean of a chi-square with 1 df.
VARIANCE_TRIMS = ((3, 1 / 3, 2.04), (23, 1 / 4, 1.86), (np.inf, 1 / 8, 1.51))


def _trimmed_mean(values: Array, share: float) -> Array:
    """Equals `scipy.stats.trim_mean`, which is several times slower under NumPy 2."""
    cut = int(values.shape[1] * share)
    return np.sort(values, axis=1)[:, cut : values.shape[1] - cut].mean(axis=1)


def _trimmed_variance(values: Array) -> Array:
    n = values.shape[1]
    share, factor = next((share, factor) for most, share, factor in VARIANCE_TRIMS if n <= most)
    centre = _trimmed_mean(values, share)
    return factor * _trimmed_mean(np.square(values - centre[:, None]), share)


def _robust_dispersions(normalised: Array, design: CompactDesign) -> Array:
    """By moments, from the largest trimmed variance among replicates."""
    replicated = np.flatnonzero(np.bincount(design.row_of_sample) >= MIN_REPLICATES_TO_FLAG)
    variances = [
        _trimmed_variance(normalised.compress(design.row_of_sample == row, axis=1))
        for row in replicated
    ]
    mean = normalised.mean(axis=1)
    return np.maximum((np.max(variances, axis=0) - mean) / mean**2, MIN_ROBUST_DISPERSION)


def _cooks_distances(counts: Array, fit: Fit) -> Array:
    model = fit.model
    means = model.means(fit.coefficients)
    leverages = fit.leverages()
    dispersions = _robust_dispersions(counts / model.sizes, model.design)[:, None]
    squared_residuals = np.square(counts - means) / (means + dispersions * np.square(means))
    return squared_residuals * leverages / (np.square(1 - leverages) * model.design.width)


def find(counts: Array, fit: Fit, two_groups: bool) -> tuple[Array, Array]:
    """The features with an outlier that cannot be replaced, and the counts to replace."""
    design = fit.model.design
    replicates = np.bincount(design.row_of_sample)[design.row_of_sample]
    can_flag = replicates >= MIN_REPLICATES_TO_FLAG
    can_replace = replicates >= MIN_REPLICATES_TO_REPLACE
    if not can_flag.any():
        return np.zeros(len(counts), bool), np.zeros(counts.shape, bool)
    distances = _cooks_distances(counts, fit)
    outlying = distances > special.fdtri(design.width, fit.model.residual_df, COOKS_QUANTILE)
    flagged = np.any(outlying & can_flag & ~can_replace, axis=1)
    if two_groups:
        furthest = np.take_along_axis(counts, distances.argmax(axis=1)[:, None], axis=1)
        flagged &= np.sum(counts > furthest, axis=1) < MIN_LARGER_TO_EXCUSE
    return flagged, outlying & can_replace


def replace(counts: Array, to_replace: Array, size_factors: Array) -> Array:
    """A copy, with the feature's trimmed mean at the sample's size in place of each outlier."""
    changed = to_replace.any(axis=1)
    typical = _trimmed_mean(counts[changed] / size_factors, REPLACEMENT_TRIM)
    replacements = np.floor(typical[:, None] * size_factors)
    replaced = counts.copy()
    replaced[changed] = np.where(to_replace[changed], replacements, counts[changed])
    return replaced
