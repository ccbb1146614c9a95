"""ANCOM-II's linear and mixed models of every pair's log-ratio."""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.threads import over_rows
from ..stats.mixed import Strata, membership, stratify
from ..study.design import Design
from .ancom_ii_ranks import symmetric


def _stratum_products(columns: Array, subjects: Array) -> tuple[Array, Array, Array]:
    """As `stratify`, but between all columns, so that any pair's moments can be read off."""
    per_subject = np.bincount(subjects)
    sums = membership(subjects) @ columns / np.sqrt(per_subject[:, None])
    sizes, how_many = np.unique(per_subject, return_counts=True)
    between = [sums[per_subject == size].T @ sums[per_subject == size] for size in sizes]
    products = np.stack([columns.T @ columns - sum(between), *between], axis=-1)
    return products, np.append(0, sizes), np.append(0, how_many)


def _nlme_df(strata: Strata, design: Design) -> Array:
    """Degrees of freedom at the level where the tested column varies."""
    assert design.subjects is not None
    first = np.unique(design.subjects, return_index=True)[1][design.subjects]
    within = np.any(design.matrix != design.matrix[first], axis=0)
    subjects, n = strata.subjects[:, 1:].sum(axis=1), strata.subjects @ strata.sizes
    return n - subjects - within.sum() if within[1] else subjects - np.sum(~within)


def _p_values(strata: Strata, design: Design) -> Array:
    ratio = np.zeros(len(strata.moments)) if design.subjects is None else strata.best_ratio()
    estimates = strata.fit(ratio).estimates(design.contrasts(design.matrix))
    if design.subjects is not None:
        estimates = estimates._replace(df=_nlme_df(strata, design))
    return estimates.p[0]


def model_p_values(logs: Array, design: Design) -> Array:
    """The tested column is adjusted for the covariates.

    The script enters it first in a sequential table, where it is not.
    """
    x, (m, n) = design.matrix, logs.shape
    p = x.shape[1]
    centred = logs - np.nanmean(logs, axis=1, keepdims=True)
    subjects = np.arange(n) if design.subjects is None else design.subjects
    products, sizes, how_many = _stratum_products(np.hstack([x, centred.T]), subjects)
    tops, bottoms = np.triu_indices(m, 1)

    def complete_pairs(rows: slice) -> Array:
        i, j = p + tops[rows], p + bottoms[rows]
        moments = np.empty((len(i), len(sizes), p + 1, p + 1))
        moments[..., :p, :p] = np.moveaxis(products[:p, :p], -1, 0)
        moments[..., p, :p] = moments[..., :p, p] = (products[i, :p] - products[j, :p]).swapaxes(
            1, 2
        )
        moments[..., p, p] = products[i, i] + products[j, j] - 2 * products[i, j]
        return _p_values(Strata(moments, sizes, np.tile(how_many, (len(i), 1))), design)

    values = np.concatenate([np.empty(0), *over_rows(complete_pairs, len(tops), 4 * p)])
    gaps = np.isnan(logs.sum(axis=1))
    with_outliers = np.flatnonzero(gaps[tops] | gaps[bottoms])

    def pairs_with_outliers(rows: slice) -> None:
        pairs = with_outliers[rows]
        ratios = centred[tops[pairs]] - centred[bottoms[pairs]]
        strata = stratify(np.nan_to_num(ratios), x, subjects, ~np.isnan(ratios))
        values[pairs] = _p_values(strata, design)

    over_rows(pairs_with_outliers, len(with_outliers), n)
    return symmetric(np.nan_to_num(values, nan=1), m)
