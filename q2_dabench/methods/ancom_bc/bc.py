"""ANCOM-BC: log counts, less each sample's offset and the bias that all features share."""

import numpy as np

from ...runtime.blocks import Rows, column_means, derive, per_row
from ...stats.linear import least_squares
from ...stats.pvalues import normal_p
from ...study.abundances import Abundances
from ...study.design import Design
from ...study.options import Options
from ..outcome import Outcome, from_p
from .bias import ROUNDING, corrected, sandwich


def prepare(data: Abundances) -> Rows:
    return data.log_counts


def test(logs: Rows, design: Design, options: Options) -> Outcome:
    x = design.matrix
    # With no missing values, the alternating fit is done after one round.
    coefficients = least_squares(logs, x).coefficients
    residuals = derive(lambda rows, own: rows - own @ x.T, logs, coefficients)
    offsets = column_means(residuals)
    covariance = per_row(lambda rows: sandwich(np.square(rows - offsets), x), residuals)
    effect, variance, _ = corrected(coefficients, covariance, design.contrasts(x))
    se = np.sqrt(np.where(variance > ROUNDING, variance, np.nan))
    return from_p(effect, effect / se, normal_p(effect / se), options.alpha, se=se)
