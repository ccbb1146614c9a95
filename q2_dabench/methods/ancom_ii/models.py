"""ANCOM-II's linear and mixed models of every pair's log-ratio.

A log-ratio is the difference of two features' logs. So its cross-products, which are all that a fit
needs (see `stats.mixed`), follow from those of the features, without forming it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.threads import over_rows
from ...stats.mixed import Strata, membership, stratify
from ...study.design import Design
from .pairs import fill_band

# A ratio is constant if it keeps less than this share of its top's sum of squares: the rounding of
# a difference of sums over some thousands of samples.
CONSTANT_RATIO = 1e-12


class _Factors(NamedTuple):
    """As `Strata`, with each stratum as rows whose products are the moments of any two columns."""

    parts: list[Array]
    sizes: Array
    subjects: Array


def _factorise(columns: Array, subjects: Array) -> _Factors:
    per_subject = np.bincount(subjects)
    sums = membership(subjects) @ columns
    sizes, how_many = np.unique(per_subject, return_counts=True)
    deviations = columns - (sums / per_subject[:, None])[subjects]
    within = deviations[per_subject[subjects] > 1]
    between = [sums[per_subject == size] / np.sqrt(size) for size in sizes]
    return _Factors([within, *between], np.append(0, sizes), np.append(0, how_many))


def _nlme_df(strata: Strata, design: Design) -> Array:
    """Degrees of freedom at the level where the tested column varies."""
    assert design.blocks is not None
    _, first_of_subject = np.unique(design.blocks, return_index=True)
    varies_within = np.any(design.matrix != design.matrix[first_of_subject[design.blocks]], 0)
    if varies_within[design.tested_columns.start]:
        return strata.n_samples - strata.n_subjects - varies_within.sum()
    return strata.n_subjects - np.sum(~varies_within)


def _p_values(strata: Strata, design: Design) -> Array:
    contrasts = design.contrasts(design.matrix)
    if design.blocks is None:
        return strata.fit(np.zeros(len(strata.moments))).estimates(contrasts).p[0]
    estimates = strata.fit(strata.best_ratio()).estimates(contrasts)
    return estimates._replace(df=_nlme_df(strata, design)).p[0]


class _PairModels:
    """Cross-products are by column, then stratum. The columns are the design's, then the logs."""

    def __init__(self, logs: Array, design: Design) -> None:
        n, self.terms = design.matrix.shape
        self.design = design
        self.subjects = np.arange(n) if design.blocks is None else design.blocks
        self.centred = logs - np.nanmean(logs, axis=1, keepdims=True)
        self.has_outliers = np.isnan(logs.sum(axis=1))
        self.factors = _factorise(np.hstack([design.matrix, self.centred.T]), self.subjects)
        parts = self.factors.parts
        self.with_x = np.stack([part.T @ part[:, : self.terms] for part in parts], axis=1)
        self.squares = np.column_stack([np.einsum("sc,sc->c", part, part) for part in parts])

    def _from_moments(self, i: Array, j: Array, products: Array) -> Array:
        """The p of column i less column j, given their cross-products."""
        y = self.terms  # The response comes after the design's columns.
        moments = np.empty((len(i), len(self.factors.sizes), y + 1, y + 1))
        moments[..., :y, :y] = self.with_x[:y].swapaxes(0, 1)
        moments[..., y, :y] = moments[..., :y, y] = self.with_x[i] - self.with_x[j]
        moments[..., y, y] = self.squares[i] + self.squares[j] - 2 * products
        constant = moments[..., y, y].sum(axis=1) <= CONSTANT_RATIO * self.squares[i].sum(axis=1)
        strata = Strata(moments, self.factors.sizes, np.tile(self.factors.subjects, (len(i), 1)))
        return np.where(constant, 1, _p_values(strata, self.design))

    def _complete_pairs(self, tops: Array, bottoms: Array) -> Array:
        """`tops` ascend."""
        i = self.terms + tops
        j = self.terms + bottoms
        span = slice(i[0], i[-1] + 1)
        products = np.stack([part[:, span].T @ part for part in self.factors.parts], axis=-1)

        def block(rows: slice) -> Array:
            return self._from_moments(i[rows], j[rows], products[i[rows] - span.start, j[rows]])

        width = 4 * self.terms  # Roughly the numbers held for a pair.
        return np.concatenate(over_rows(block, len(tops), width))

    def _pairs_with_outliers(self, tops: Array, bottoms: Array, rows: slice) -> Array:
        ratios = self.centred[tops[rows]] - self.centred[bottoms[rows]]
        seen = ~np.isnan(ratios)
        strata = stratify(np.nan_to_num(ratios), self.design.matrix, self.subjects, seen)
        return _p_values(strata, self.design)

    def test(self, tops: Array, bottoms: Array) -> list[Array]:
        p = self._complete_pairs(tops, bottoms)
        refit = self.has_outliers[tops] | self.has_outliers[bottoms]
        if refit.any():
            block = partial(self._pairs_with_outliers, tops[refit], bottoms[refit])
            p[refit] = np.concatenate(over_rows(block, int(refit.sum()), len(self.subjects)))
        return [np.nan_to_num(p, nan=1)]


def model_p_values(logs: Array, design: Design, band: slice) -> Array:
    """A band's p-values for the tested column, adjusted for the covariates."""
    p = np.ones((band.stop - band.start, len(logs)))
    fill_band(band, [p], _PairModels(logs, design).test)
    return p
