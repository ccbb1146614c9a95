"""The 40 data characteristics of Kohnert and Kreutz, under their names."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from ...runtime.arrays import Array
from ...runtime.randomness import stream
from ...stats.bimodality import bimodality
from ...stats.distances import bray_curtis_matrix
from ...stats.permanova import added_directions, count_reaching, double_centre, explained_squares
from ...stats.ranks import midranks
from ...stats.sparse import cell_quantiles, centred_products, nonzero_ranks, row_numbers
from ...study.checks import require_room_for_distances

NAMES = """P0 median q95 q99 median_lib_size mean_lib_size max_libSize min_libSize SD_lib_size
CV_lib_size range_lib_size mean_sample_richness nfeature nsamples mean_inverseSimpson mean_pilou
mean_brayCurtis corr_libsize_P0sample SD_smallRowMeans bimodality_corr_feature
bimodality_corr_sample mean_mean_log2cpm SD_mean_log2cpm median_median_log2cpm SD_median_log2cpm
mean_var_log2cpm SD_var_log2cpm mean_sample_means SD_mean_sample_means mean_corr_sample
SD_corr_sample mean_corr_feature SD_corr_feature coef_poly2_varlog2cpm_meanlog2cpm_linear
coef_poly2_varlog2cpm_meanlog2cpm_quadratic coef_poly1_meanlog2cpm_P0feature_slope
coef_hclust_features coef_hclust_samples Permanova_R2 Permanova_P-value""".split()  # noqa: SIM905
# The sizes in the authors' scripts.
CORRELATED_FEATURES = 100
CLUSTERED = 500  # Features, and samples.
PERMUTATIONS = 999
SMALL_MEAN_QUANTILE = 0.1

ROUNDING = 1e-12
NO_VARIANCE = 1e-9  # Far below the sum of squares of any ranks that differ.


def _mean(values: Array) -> float:
    return values.mean() if len(values) else np.nan


def _sd(values: Array) -> float:
    return values.std(ddof=1) if len(values) > 1 else np.nan


def _correlations(products: Array) -> Array:
    """As in R, a constant row has none, but with itself."""
    scale = np.sqrt(np.where(np.diag(products) > NO_VARIANCE, np.diag(products), np.nan))
    correlations = products / np.outer(scale, scale)
    np.fill_diagonal(correlations, 1)
    return correlations


def _spearman(rows: Array) -> Array:
    centred = midranks(rows) - (rows.shape[1] + 1) / 2
    return _correlations(centred @ centred.T)


def _of_cells_and_depths(counts: sparse.csr_matrix, depths: Array) -> dict[str, float]:
    m, n = counts.shape
    quantiles = cell_quantiles(counts, [0.5, 0.95, 0.99])
    return dict(zip(["median", "q95", "q99"], quantiles, strict=True)) | {
        "P0": 1 - counts.nnz / (m * n),
        "median_lib_size": np.median(depths),
        "mean_lib_size": depths.mean(),
        "max_libSize": depths.max(),
        "min_libSize": depths.min(),
        "SD_lib_size": _sd(depths),
        "CV_lib_size": _sd(depths) / depths.mean(),
        "range_lib_size": np.ptp(depths),
        "nfeature": np.sum(counts.getnnz(axis=1) > 0),
        "nsamples": n,
        "mean_sample_means": depths.mean() / m,
        "SD_mean_sample_means": _sd(depths) / m,
    }


def _of_diversity(counts: sparse.csr_matrix, depths: Array) -> dict[str, float]:
    n = len(depths)
    samples = counts.indices
    richness = counts.getnnz(axis=0)
    shares = counts.data / depths[samples]
    shannon = np.bincount(samples, -shares * np.log(shares))
    mixed = richness > 1  # One feature alone has no evenness.
    return {
        "mean_sample_richness": richness.mean(),
        "mean_inverseSimpson": np.mean(1 / np.bincount(samples, shares**2)),
        "mean_pilou": _mean(shannon[mixed] / np.log(richness[mixed])),
        "mean_brayCurtis": bray_curtis_matrix(counts, np.ones(n)).sum() / (n * (n - 1)),
        "corr_libsize_P0sample": _spearman(np.array([-richness, depths]))[0, 1],
    }


def _polynomial(x: Array, y: Array, degree: int) -> Array:
    """Coefficients from the constant up. Undefined with too few distinct x, rounding aside."""
    if len(np.unique(x.round(10))) <= degree:
        return np.full(degree + 1, np.nan)
    return np.linalg.lstsq(np.vander(x, degree + 1, increasing=True), y, rcond=None)[0]


def _of_log_cpm(counts: sparse.csr_matrix, depths: Array) -> dict[str, float]:
    """edgeR's log-CPM is log2(1e6 (count + prior) / (depth + 2 prior)), prior = depth / mean depth.

    So all zeros have one value, the `floor`, and what lies `above` it is as sparse as the table.
    """
    m, n = counts.shape
    floor = np.log2(1e6 / (depths.mean() + 2))
    above = counts.copy()
    above.data = np.log2(1 + counts.data * depths.mean() / depths[counts.indices])

    rows = row_numbers(counts)
    mean_above = np.bincount(rows, above.data, m) / n
    variances = np.maximum(np.bincount(rows, above.data**2, m) - n * mean_above**2, 0) / (n - 1)
    means = mean_above + floor

    occurrences = counts.getnnz(axis=1)
    common = occurrences >= n / 2  # The median of any other feature is the floor.
    medians = np.full(m, floor)
    medians[common] += np.median(above[common].toarray(), axis=1)

    small = means < np.quantile(means, SMALL_MEAN_QUANTILE) - ROUNDING
    _, linear, quadratic = _polynomial(means, variances, 2)
    _, slope_on_zeros = _polynomial(1 - occurrences / n, means, 1)
    return {
        "SD_smallRowMeans": _mean(variances[small]) / _mean(variances[~small]),
        "mean_mean_log2cpm": means.mean(),
        "SD_mean_log2cpm": _sd(means),
        "median_median_log2cpm": np.median(medians),
        "SD_median_log2cpm": _sd(medians - floor),
        "mean_var_log2cpm": variances.mean(),
        "SD_var_log2cpm": _sd(variances),
        "coef_poly2_varlog2cpm_meanlog2cpm_linear": linear,
        "coef_poly2_varlog2cpm_meanlog2cpm_quadratic": quadratic,
        "coef_poly1_meanlog2cpm_P0feature_slope": slope_on_zeros,
    }


def _spearman_of_samples(counts: sparse.csr_matrix) -> Array:
    """Ranks less that of the sample's zeros are sparse, and have the same correlations."""
    ranks = counts.T.tocsr()
    rank_of_zeros = (counts.shape[0] - ranks.getnnz(axis=1) + 1) / 2
    lowest, highest = nonzero_ranks(ranks)
    ranks.data = (lowest + highest) / 2 - rank_of_zeros[row_numbers(ranks)]
    return _correlations(centred_products(ranks.T.tocsr()))


def _of_correlations(counts: sparse.csr_matrix, seed: int) -> dict[str, float]:
    chosen = stream(seed, "correlated features").permutation(counts.shape[0])[:CORRELATED_FEATURES]
    matrices = {
        "sample": _spearman_of_samples(counts),
        "feature": _spearman(counts[chosen].toarray()),
    }
    found = {}
    for kind, matrix in matrices.items():
        entries = matrix[~np.isnan(matrix)]
        found[f"mean_corr_{kind}"] = _mean(entries)
        found[f"SD_corr_{kind}"] = _sd(entries)
        found[f"bimodality_corr_{kind}"] = bimodality(entries)
    return found


def _agglomerative_coefficient(points: Array) -> float:
    """The mean over points of 1 - (height of its first merge / height of the last merge)."""
    merges = linkage(pdist(np.ascontiguousarray(points)), "complete")
    heights = merges[:, 2]
    single_points = np.sum(merges[:, :2] < len(points), axis=1)
    return 1 - single_points @ heights / len(points) / heights[-1]


def _of_clusters(counts: sparse.csr_matrix, seed: int) -> dict[str, float]:
    features = np.argsort(-(counts @ np.ones(counts.shape[1])), kind="stable")[:CLUSTERED]
    samples = stream(seed, "clustered samples").permutation(counts.shape[1])[:CLUSTERED]
    block = counts[np.sort(features)][:, np.sort(samples)].toarray()
    return {
        "coef_hclust_features": _agglomerative_coefficient(block),
        "coef_hclust_samples": _agglomerative_coefficient(block.T),
    }


def _of_groups(counts: sparse.csr_matrix, groups: Array, seed: int) -> dict[str, float]:
    """One-way PERMANOVA on the Aitchison distance."""
    gower = double_centre(centred_products(counts.log1p()))
    n = len(groups)
    indicators = np.eye(groups.max() + 1)[groups]
    directions = added_directions(indicators[:, 1:], np.ones((n, 1)))
    orders = stream(seed, "permanova").permuted(np.tile(np.arange(n), (PERMUTATIONS, 1)), axis=1)
    # A block of labellings at a time, each led by the real one: many groups take much memory.
    reaching = 0
    for block in np.array_split(orders, len(directions)):
        labellings = directions[:, np.vstack([np.arange(n), block])].swapaxes(0, 1)
        reaching += count_reaching(gower, labellings)
    return {
        "Permanova_R2": float(explained_squares(gower, directions) / np.trace(gower)),
        "Permanova_P-value": (1 + reaching) / (1 + PERMUTATIONS),
    }


def characteristics(counts: sparse.csr_matrix, groups: Array, seed: int) -> pd.Series:
    """Of a table in sorted order, with no empty sample."""
    require_room_for_distances(counts.shape[1])
    depths = np.asarray(counts.sum(axis=0)).ravel()
    found = _of_cells_and_depths(counts, depths) | _of_diversity(counts, depths)
    found |= _of_log_cpm(counts, depths) | _of_correlations(counts, seed)
    found |= _of_clusters(counts, seed) | _of_groups(counts, groups, seed)
    return pd.Series([found[name] for name in NAMES], NAMES, float)
