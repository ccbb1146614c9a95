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
CORRELATED_FEATURES, CLUSTERED, PERMUTATIONS = 100, 500, 999


def _mean(values: Array) -> float:
    return values.mean() if len(values) else np.nan


def _sd(values: Array) -> float:
    return values.std(ddof=1) if len(values) > 1 else np.nan


def _correlations(products: Array) -> Array:
    """As in R, a constant row has none, but with itself."""
    scale = np.sqrt(np.where(np.diag(products) > 1e-9, np.diag(products), np.nan))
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
    samples, richness, n = counts.indices, counts.getnnz(axis=0), len(depths)
    shares = counts.data / depths[samples]
    shannon, mixed = np.bincount(samples, -shares * np.log(shares)), richness > 1
    return {
        "mean_sample_richness": richness.mean(),
        "mean_inverseSimpson": np.mean(1 / np.bincount(samples, shares**2)),
        "mean_pilou": _mean(shannon[mixed] / np.log(richness[mixed])),
        "mean_brayCurtis": bray_curtis_matrix(counts, np.ones(n)).sum() / (n * (n - 1)),
        "corr_libsize_P0sample": _spearman(np.array([-richness, depths]))[0, 1],
    }


def _polynomial(x: Array, y: Array, degree: int) -> Array:
    """Coefficients from the constant up. They are undefined with too few distinct points."""
    if len(np.unique(x.round(10))) <= degree:
        return np.full(degree + 1, np.nan)
    return np.linalg.lstsq(np.vander(x, degree + 1, increasing=True), y, rcond=None)[0]


def _of_log_cpm(counts: sparse.csr_matrix, depths: Array) -> dict[str, float]:
    """edgeR's prior count grows with depth, so all zeros have one log-CPM: the `floor`."""
    (m, n), rows, occurrences = counts.shape, row_numbers(counts), counts.getnnz(axis=1)
    floor, above = np.log2(1e6 / (depths.mean() + 2)), counts.copy()
    above.data = np.log2(1 + counts.data * depths.mean() / depths[counts.indices])
    means, medians = np.bincount(rows, above.data, m) / n, np.zeros(m)
    variances = np.maximum(np.bincount(rows, above.data**2, m) - n * means**2, 0) / (n - 1)
    medians[occurrences >= n / 2] = np.median(above[occurrences >= n / 2].toarray(), axis=1)
    means, medians = means + floor, medians + floor
    small = means < np.quantile(means, 0.1) - 1e-12
    trend = _polynomial(means, variances, 2)
    return {
        "SD_smallRowMeans": _mean(variances[small]) / _mean(variances[~small]),
        "mean_mean_log2cpm": means.mean(),
        "SD_mean_log2cpm": _sd(means),
        "median_median_log2cpm": np.median(medians),
        "SD_median_log2cpm": _sd(medians - floor),
        "mean_var_log2cpm": variances.mean(),
        "SD_var_log2cpm": _sd(variances),
        "coef_poly2_varlog2cpm_meanlog2cpm_linear": trend[1],
        "coef_poly2_varlog2cpm_meanlog2cpm_quadratic": trend[2],
        "coef_poly1_meanlog2cpm_P0feature_slope": _polynomial(1 - occurrences / n, means, 1)[1],
    }


def _of_correlations(counts: sparse.csr_matrix, seed: int) -> dict[str, float]:
    m, ranks = counts.shape[0], counts.T.tocsr()
    of_zeros = (m - ranks.getnnz(axis=1) + 1) / 2
    ranks.data = np.mean(nonzero_ranks(ranks), axis=0) - of_zeros[row_numbers(ranks)]
    chosen = stream(seed, "correlated features").permutation(m)[:CORRELATED_FEATURES]
    matrices = {
        "sample": _correlations(centred_products(ranks.T.tocsr())),
        "feature": _spearman(counts[chosen].toarray()),
    }
    found = {}
    for kind, matrix in matrices.items():
        entries = matrix[~np.isnan(matrix)]
        found[f"mean_corr_{kind}"], found[f"SD_corr_{kind}"] = _mean(entries), _sd(entries)
        found[f"bimodality_corr_{kind}"] = bimodality(entries)
    return found


def _agglomerative_coefficient(points: Array) -> float:
    merges = linkage(pdist(np.ascontiguousarray(points)), "complete")
    leaves = np.sum(merges[:, :2] < len(points), axis=1)
    return 1 - leaves @ merges[:, 2] / len(points) / merges[-1, 2]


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
    products, n = centred_products(counts.log1p()), len(groups)
    labels = stream(seed, "permanova").permuted(np.tile(groups, (PERMUTATIONS, 1)), axis=1)
    labels, between = np.vstack([groups, labels]), -products.sum() / n
    for code, size in enumerate(np.bincount(groups)):
        members = 1.0 * (labels == code)
        between = between + np.sum(members @ products * members, axis=1) / size
    r2 = between / (np.trace(products) - products.sum() / n)
    return {"Permanova_R2": r2[0], "Permanova_P-value": np.mean(~(r2 < r2[0] - 1e-9))}


def characteristics(counts: sparse.csr_matrix, groups: Array, seed: int) -> pd.Series:
    """Of a table in sorted order, with no empty sample."""
    require_room_for_distances(counts.shape[1])
    depths = np.asarray(counts.sum(axis=0)).ravel()
    found = _of_cells_and_depths(counts, depths) | _of_diversity(counts, depths)
    found |= _of_log_cpm(counts, depths) | _of_correlations(counts, seed)
    found |= _of_clusters(counts, seed) | _of_groups(counts, groups, seed)
    return pd.Series([found[name] for name in NAMES], NAMES, float)
