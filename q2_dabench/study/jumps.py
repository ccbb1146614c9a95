"""Whether the table jumps between the values of a number, as it does between batches.

This is the F test for lack of fit: the variance between the values that a cubic trend leaves, over
the variance within them. A ratio of F is also the most by which fitting only the trend understates
the variance of another term. Features are correlated, so their mean F is judged by permutation.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from .cohort import Cohort
from .options import Options

MAX_FEATURES = 200  # The most prevalent ones, which show a batch best.
TREND_TERMS = 4  # A cubic.
MIN_WITHIN_DF = 5  # The F distribution has no finite variance with fewer.
MIN_MEAN_F = 1.25  # Up to this, standard errors are at most 12% too small.
CLEAR_MEAN_F = 1.5  # Real days, weeks, months and body mass indices stay under 1.25.
PERMUTATIONS = 999  # A smooth quantity is taken for codes once in a thousand.


def _group_means(rows: Array, codes: Array) -> Array:
    weights = 1 / np.bincount(codes)[codes]
    return sparse.csr_matrix((weights, (codes, np.arange(len(codes))))) @ rows


def _independent_units(metadata: pd.DataFrame, values: Array, options: Options) -> Array:
    """Codes of the samples that count as one, since a subject's age would show its own jump."""
    units = np.arange(len(values))
    if options.subject is not None:
        units = pd.factorize(metadata[options.subject].astype(str))[0]
    if options.cluster is not None:
        clusters = pd.factorize(metadata[options.cluster].astype(str))[0]
        if pd.Series(values).groupby(clusters).nunique().max() == 1:
            units = clusters
    return np.unique(np.column_stack([units, values]), axis=0, return_inverse=True)[1].ravel()


def _prevalent_clr(cohort: Cohort) -> Array:
    """Samples by features."""
    data = cohort.data
    prevalent = np.argsort(-data.present.sum(axis=1), kind="stable")[:MAX_FEATURES]
    counts = data.counts[prevalent]
    one_read = 1 if data.are_reads else counts[counts > 0].min()
    logs = np.log(counts.T + one_read)
    return logs - logs.mean(axis=1, keepdims=True)


def _mean_f(residuals: Array, codes: Array, trend: Array) -> float:
    """`trend` has orthonormal columns, which are constant within each code."""
    sizes = np.bincount(codes)
    explained = sizes @ _group_means(residuals, codes) ** 2
    between = explained - np.sum((trend.T @ residuals) ** 2, axis=0)
    within = np.sum(residuals**2, axis=0) - explained
    varies = ~np.isclose(within, 0)
    if not varies.any():
        return 0.0
    between_df = len(sizes) - TREND_TERMS
    within_df = len(codes) - len(sizes)
    return float(np.mean(between[varies] / within[varies]) * within_df / between_df)


def table_jumps(cohort: Cohort, values: Array, options: Options, min_mean_f: float) -> bool:
    units = _independent_units(cohort.metadata, values, options)
    _, first_samples = np.unique(units, return_index=True)
    distinct, codes = np.unique(values[first_samples], return_inverse=True)
    if len(distinct) <= TREND_TERMS or len(codes) - len(distinct) < MIN_WITHIN_DF:
        return False
    clr = _group_means(_prevalent_clr(cohort), units)
    trend = np.linalg.qr(np.vander(codes / codes.max(), TREND_TERMS))[0]
    residuals = clr - trend @ (trend.T @ clr)
    observed = _mean_f(residuals, codes, trend)
    if observed < min_mean_f:
        return False
    random = stream(0, "jumps")  # How a column is read must not depend on `random_seed`.
    return all(
        _mean_f(random.permutation(residuals), codes, trend) < observed for _ in range(PERMUTATIONS)
    )
