"""edgeR's tagwise dispersions, by weighted likelihood (McCarthy, Chen and Smyth 2012).

Each feature's dispersion maximises its log likelihood, plus PRIOR_DF / residual df times a
likelihood shared with other features. Both are known on a grid around the common dispersion.
"""

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, cache_if_small, per_row
from .negative_binomial import CountModel, LogLikelihood
from .optimise import spline_peak

# The defaults of edgeR's `estimateTagwiseDisp` and `estimateGLMTagwiseDisp`.
PRIOR_DF = 10
GRID = np.linspace(-6, 6, 11)  # Log2 of the tagwise over the common dispersion.


def moving_average(values: Array, by: Array, width: int) -> Array:
    """Each row's mean over the `width` rows around it in the order of `by`; fewer at the ends."""
    order = np.argsort(by, kind="stable")
    sums = np.cumsum(np.vstack([np.zeros_like(values[0]), values[order]]), axis=0)
    ends = np.arange(1, len(values) + 1) + width // 2
    starts = np.maximum(ends - width, 0)
    ends = np.minimum(ends, len(values))
    averages = (sums[ends] - sums[starts]) / (ends - starts)[:, None]
    return averages[np.argsort(order)]


def tagwise(common: float, likelihoods: Array, shared: Array, residual_df: int) -> Array:
    """The dispersions, from log likelihoods that are features by the points of GRID."""
    peak = spline_peak(likelihoods + PRIOR_DF / residual_df * shared)
    return common * 2 ** (GRID[0] + peak * (GRID[1] - GRID[0]))


class CoxReidProfile:
    """The adjusted profile likelihood of a dispersion (Cox and Reid 1987).

    It is the log likelihood at the best coefficients, less half the log determinant of their
    information. `coefficients` holds the latest fit, from which the next one starts.
    """

    def __init__(self, counts: Rows, model: CountModel, start: Array) -> None:
        self.counts = counts
        self.model = model
        self.coefficients = start
        self.likelihood = LogLikelihood(counts)

    def __call__(self, dispersion: float) -> Array:
        dispersions = np.full(len(self.counts), dispersion)
        self.coefficients = self.model.fit(self.counts, dispersions, self.coefficients)
        means = cache_if_small(self.model.mean_rows(self.coefficients))
        log_information = per_row(self.model.log_information, means, dispersions)
        return self.likelihood(means, dispersions) - log_information / 2

    def tagwise(self, common: float, neighbours: int | None = None) -> Array:
        """Dispersions shrunk towards all features, or the `neighbours` nearest in intercept."""
        likelihoods = np.column_stack([self(common * 2**point) for point in GRID])
        if neighbours is None:
            shared = likelihoods.mean(axis=0)
        else:
            shared = moving_average(likelihoods, self.coefficients[:, 0], neighbours)
        return tagwise(common, likelihoods, shared, self.model.residual_df)
