"""ANCOM-II's linear and mixed models of every pair's log-ratio.

A log-ratio is the difference of two features' logs. So all that a fit needs of it (see `spectrum`)
follows from the features and their cross-products, without forming it.
"""

from functools import partial

import numpy as np

from ...runtime.arrays import Array
from ...runtime.threads import over_rows
from ...stats.mixed import stratify
from ...stats.pvalues import student_p
from ...study.design import Design
from .pairs import fill_band
from .spectrum import diagonalise, t_statistics

# A ratio has no residuals if it keeps less than this share of its top's sum of squares: the
# rounding of a difference of sums over some thousands of samples.
CONSTANT_RATIO = 1e-12


def _nlme_df(samples: Array | int, blocks: Array | int, design: Design) -> Array:
    """Degrees of freedom at the level where the tested term varies."""
    assert design.blocks is not None
    _, first_of_block = np.unique(design.blocks, return_index=True)
    varies_within = np.any(design.matrix != design.matrix[first_of_block[design.blocks]], 0)
    if varies_within[design.tested_columns.start]:
        return samples - blocks - varies_within.sum()
    return blocks - np.sum(~varies_within)


class _PairModels:
    def __init__(self, logs: Array, design: Design) -> None:
        x = design.matrix
        self.design = design
        self.contrasts = design.contrasts(x)
        self.centred = logs - np.nanmean(logs, axis=1, keepdims=True)
        self.has_outliers = np.isnan(logs.sum(axis=1))
        self.totals = np.einsum("fs,fs->f", self.centred, self.centred)
        self.spectrum, self.features = diagonalise(
            np.nan_to_num(self.centred), x, self.contrasts[0], design.blocks
        )
        parts = self.features.parts
        self.squares = np.column_stack([np.einsum("fs,fs->f", part, part) for part in parts])
        self.df: Array | int = self.spectrum.df
        if design.blocks is not None:
            self.df = _nlme_df(len(x), design.blocks.max() + 1, design)

    def _complete_pairs(self, tops: Array, bottoms: Array) -> Array:
        """`tops` ascend."""
        features = self.features
        span = slice(tops[0], tops[-1] + 1)
        products = np.stack([part[span] @ part.T for part in features.parts], axis=-1)

        def block(rows: slice) -> Array:
            i = tops[rows]
            j = bottoms[rows]
            effects = features.effects[i] - features.effects[j]
            singles = features.singles.take(i, axis=0) - features.singles.take(j, axis=0)
            squares = self.squares.take(i, axis=0) + self.squares.take(j, axis=0)
            squares -= 2 * products[i - span.start, j]
            t = t_statistics(effects, singles, squares, self.spectrum)
            is_constant = squares[:, 0] <= CONSTANT_RATIO * self.totals[i]
            return np.where(is_constant, 1, student_p(t, self.df))

        return np.concatenate(over_rows(block, len(tops), len(self.spectrum.eigenvalues) + 1))

    def _pairs_with_outliers(self, tops: Array, bottoms: Array, rows: slice) -> Array:
        """Each lacks other samples, so they share no design."""
        design = self.design
        ratios = self.centred[tops[rows]] - self.centred[bottoms[rows]]
        seen = ~np.isnan(ratios)
        blocks = np.arange(seen.shape[1]) if design.blocks is None else design.blocks
        strata = stratify(np.nan_to_num(ratios), design.matrix, blocks, seen)
        if design.blocks is None:
            return strata.fit(np.zeros(len(ratios))).estimates(self.contrasts).p[0]
        estimates = strata.fit(strata.best_ratio()).estimates(self.contrasts)
        return estimates._replace(df=_nlme_df(strata.n_samples, strata.n_subjects, design)).p[0]

    def test(self, tops: Array, bottoms: Array) -> list[Array]:
        p = self._complete_pairs(tops, bottoms)
        refit = self.has_outliers[tops] | self.has_outliers[bottoms]
        if refit.any():
            block = partial(self._pairs_with_outliers, tops[refit], bottoms[refit])
            p[refit] = np.concatenate(over_rows(block, int(refit.sum()), self.centred.shape[1]))
        return [np.nan_to_num(p, nan=1)]


def model_p_values(logs: Array, design: Design, band: slice) -> Array:
    """A band's p-values for the tested term, adjusted for the others."""
    p = np.ones((band.stop - band.start, len(logs)))
    fill_band(band, [p], _PairModels(logs, design).test)
    return p
