"""ANCOM-II's linear and mixed models of every pair's log-ratio."""

import numpy as np

from ...runtime.arrays import Array
from ...runtime.threads import over_rows
from ...stats.mixed import Strata, membership, stratify
from ...study.design import Design
from .pairs import fill_band


def _stratum_parts(columns: Array, subjects: Array) -> tuple[list[Array], Array, Array]:
    """As `stratify`, but each stratum as rows whose products are the moments of any two columns."""
    per_subject = np.bincount(subjects)
    sums = membership(subjects) @ columns
    sizes, how_many = np.unique(per_subject, return_counts=True)
    within = (columns - (sums / per_subject[:, None])[subjects])[per_subject[subjects] > 1]
    between = [sums[per_subject == size] / np.sqrt(size) for size in sizes]
    return [within, *between], np.append(0, sizes), np.append(0, how_many)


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


def model_p_values(logs: Array, design: Design, band: slice) -> Array:
    """A band's p-values. The tested column is adjusted for the covariates.

    The script enters it first in a sequential table, where it is not.
    """
    x, (m, n) = design.matrix, logs.shape
    p = x.shape[1]
    centred = logs - np.nanmean(logs, axis=1, keepdims=True)
    subjects = np.arange(n) if design.subjects is None else design.subjects
    parts, sizes, how_many = _stratum_parts(np.hstack([x, centred.T]), subjects)
    with_x = np.stack([part.T @ part[:, :p] for part in parts], axis=1)
    squares = np.column_stack([np.einsum("sc,sc->c", part, part) for part in parts])
    gaps = np.isnan(logs.sum(axis=1))

    def test(tops: Array, bottoms: Array) -> tuple[Array]:
        first, last = p + tops[0], p + tops[-1]
        products = np.stack([part[:, first : last + 1].T @ part for part in parts], axis=-1)

        def complete_pairs(rows: slice) -> Array:
            i, j = p + tops[rows], p + bottoms[rows]
            moments = np.empty((len(i), len(sizes), p + 1, p + 1))
            moments[..., :p, :p] = with_x[:p].swapaxes(0, 1)
            moments[..., p, :p] = moments[..., :p, p] = with_x[i] - with_x[j]
            moments[..., p, p] = squares[i] + squares[j] - 2 * products[i - first, j]
            # What is left of two features in constant ratio is rounding.
            constant = moments[..., p, p].sum(axis=1) <= 1e-12 * squares[i].sum(axis=1)
            strata = Strata(moments, sizes, np.tile(how_many, (len(i), 1)))
            return np.where(constant, 1, _p_values(strata, design))

        def pairs_with_outliers(rows: slice) -> None:
            pairs = with_outliers[rows]
            ratios = centred[tops[pairs]] - centred[bottoms[pairs]]
            strata = stratify(np.nan_to_num(ratios), x, subjects, ~np.isnan(ratios))
            values[pairs] = _p_values(strata, design)

        values = np.concatenate(over_rows(complete_pairs, len(tops), 4 * p))
        with_outliers = np.flatnonzero(gaps[tops] | gaps[bottoms])
        if len(with_outliers):
            over_rows(pairs_with_outliers, len(with_outliers), n)
        return (np.nan_to_num(values, nan=1),)

    p_values = np.ones((band.stop - band.start, m))
    fill_band(band, [p_values], test)
    return p_values
