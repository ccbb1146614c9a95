"""How close predicted loads are to the measured ones."""

from collections.abc import Mapping

import numpy as np
from scipy import stats
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score

from ..runtime.arrays import Array
from ..study.errors import InputError

MAX_CHANCE = 0.05  # The one-sided p below which a model's correlation counts as skill.


def r2(true: Array, predicted: Array) -> float:
    return float(r2_score(true, predicted)) if np.ptp(true) else np.nan


def correlation(x: Array, y: Array) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else np.nan


def rank_correlation(x: Array, y: Array) -> float:
    return correlation(stats.rankdata(x), stats.rankdata(y))


def load_scores(
    log_loads: Array, predicted_logs: Array, predicted_loads: Array
) -> dict[str, float]:
    """`predicted_loads` have the correction of the back-transform."""
    scales = {
        "log": (log_loads, predicted_logs),
        "raw": (np.exp(log_loads), predicted_loads),
        "raw_uncorrected": (np.exp(log_loads), np.exp(predicted_logs)),
    }
    scores = {}
    for scale, (true, predicted) in scales.items():
        scores[f"r2_{scale}"] = r2(true, predicted)
        scores[f"mae_{scale}"] = float(mean_absolute_error(true, predicted))
        scores[f"rmse_{scale}"] = float(np.sqrt(mean_squared_error(true, predicted)))
    log_errors = np.abs(np.log(predicted_loads) - log_loads)
    return scores | {
        "pearson": correlation(log_loads, predicted_logs),
        "spearman": rank_correlation(log_loads, predicted_logs),
        "median_log10_error": float(np.median(log_errors) / np.log(10)),
    }


def chance_of_correlation(r: float, samples: float) -> float:
    """The one-sided p of `scipy.stats.pearsonr`, from the two figures that a model stores.

    Under the null, (r + 1) / 2 follows a beta distribution with both shapes n / 2 - 1.
    """
    shape = samples / 2 - 1
    return float(stats.beta.sf((r + 1) / 2, shape, shape))


def why_no_skill(metrics: Mapping[str, float]) -> str:
    """Why a model with these scores must not predict. Empty if it may."""
    score = metrics["r2_log"]
    samples = metrics["samples"]
    if np.isnan(score):
        return "the measured loads are all equal, so there is nothing to learn"
    if score <= 0:
        return f"its held-out R2 is {score:.3f}, so it is no better than the mean load"
    p = chance_of_correlation(metrics["pearson"], samples)
    if not p < MAX_CHANCE:
        return (
            f"its held-out R2 of {score:.3f} could be chance in {samples:.0f} samples (p = {p:.2f})"
        )
    return ""


def require_skill(metrics: Mapping[str, float]) -> None:
    if reason := why_no_skill(metrics):
        raise InputError(
            f"The load model has no held-out skill, and predicts nothing: {reason}. Check that the "
            "loads belong to these samples, measure more of them, or try another `level`. "
            "The consensus can use the measured loads alone, through its `load_column`."
        )
