"""How close predicted loads are to the measured ones."""

import numpy as np
from scipy import stats

from ..runtime.arrays import Array
from ..study.errors import InputError

CHANCE = 0.05


def r2(true: Array, predicted: Array) -> float:
    return float(1 - np.mean((true - predicted) ** 2) / true.var()) if np.ptp(true) else np.nan


def correlation(x: Array, y: Array) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else np.nan


def load_scores(logs: Array, predicted: Array, corrected: Array) -> dict[str, float]:
    """`predicted` is in logarithms, and `corrected` is back-transformed."""
    scores = {}
    spaces = {
        "log": (logs, predicted),
        "raw": (np.exp(logs), corrected),
        "raw_uncorrected": (np.exp(logs), np.exp(predicted)),
    }
    for space, (true, estimate) in spaces.items():
        scores[f"r2_{space}"] = r2(true, estimate)
        scores[f"mae_{space}"] = float(np.mean(np.abs(true - estimate)))
        scores[f"rmse_{space}"] = float(np.sqrt(np.mean((true - estimate) ** 2)))
    return scores | {
        "pearson": correlation(logs, predicted),
        "spearman": correlation(stats.rankdata(logs), stats.rankdata(predicted)),
        "median_log10_error": float(np.median(np.abs(np.log(corrected) - logs)) / np.log(10)),
    }


def lack_of_skill(metrics: dict[str, float]) -> str:
    """Why a model with these scores must not predict. Empty if it may."""
    score, r, samples = metrics["r2_log"], metrics["pearson"], metrics["samples"]
    if np.isnan(score):
        return "the measured loads are all equal, so there is nothing to learn"
    if score <= 0:
        return f"its held-out R2 is {score:.3f}, so it is no better than the mean load"
    p = stats.beta.sf((r + 1) / 2, samples / 2 - 1, samples / 2 - 1)
    if not p < CHANCE:
        return (
            f"its held-out R2 of {score:.3f} could be chance in {samples:.0f} samples (p = {p:.2f})"
        )
    return ""


def require_skill(metrics: dict[str, float]) -> None:
    if reason := lack_of_skill(metrics):
        raise InputError(
            f"The load model has no held-out skill, and predicts nothing: {reason}. Check that the "
            "loads belong to these samples, measure more of them, or try another `level`. "
            "The consensus can use the measured loads alone, through its `load_column`."
        )
