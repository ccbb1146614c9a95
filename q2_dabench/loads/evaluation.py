"""Judges an estimator on held-out samples, beside the mean load."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..results.load_tables import COLUMNS, frame, metric_series
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from .agreement import bray_curtis, table_agreement
from .folds import FOLDS
from .intervals import Spread
from .scores import correlation, load_scores, r2
from .settings import BASELINE, DEPTH
from .training import Fit, Measured
from .views import Composition

MAX_ORDINATED, MAX_CELLS = 1000, 5_000_000
CURVE_SHARES = (0.125, 0.25, 0.5)
MIN_ON_CURVE = 12


def _cross_calibrated(logs: Array, predicted: Array, folds: Array) -> Array:
    """Each fold's correction and interval come from the errors in the other folds."""
    loads = np.empty((len(logs), 3))
    for own in (folds == k for k in range(FOLDS)):
        loads[own] = Spread.of((logs - predicted)[~own]).loads(predicted[own])
    return loads


def _ordinated(data: Composition, seed: int) -> tuple[Array, Array]:
    """The samples whose tables are compared, and their shares of the most abundant features."""
    chosen = np.sort(stream(seed, "ordination").permutation(len(data.depths))[:MAX_ORDINATED])
    totals = np.asarray(data.shares[chosen].sum(axis=0)).ravel()
    most = min(np.count_nonzero(totals), MAX_CELLS // len(chosen))
    return chosen, data.take(chosen).dense(np.argsort(-totals, kind="stable")[:most])


def judge(measured: Measured, samples: Array, predictions: dict[str, Array]) -> dict[str, Any]:
    """Scores and tables for held-out log loads. The first entry is the estimator in use."""
    logs, folds = measured.logs, measured.folds
    chosen, shares = _ordinated(measured.data, measured.seed)
    true = bray_curtis(shares, np.exp(logs[chosen]))
    rows: list[dict[str, Any]] = []
    for name, predicted in (predictions | {BASELINE: measured.mean_of_other_folds()}).items():
        loads = _cross_calibrated(logs, predicted, folds)
        scaled_by = np.ones(len(chosen)) if name == BASELINE else loads[chosen, 0]
        agreement, axes = table_agreement(true, bray_curtis(shares, scaled_by))
        covered = (loads[:, 1] <= np.exp(logs)) & (np.exp(logs) <= loads[:, 2])
        scores = load_scores(logs, predicted, loads[:, 0]) | agreement
        scores |= {"coverage": covered.mean(), "samples": float(len(logs))}
        if name == BASELINE:  # A constant ranks nothing.
            scores |= {"pearson": np.nan, "spearman": np.nan}
        if not rows:
            tables = {
                "metrics": metric_series(scores),
                "held_out": frame("held_out", samples, folds + 1.0, np.exp(logs), *loads.T),
                "ordination": frame("ordination", samples[chosen], *axes.T),
            }
        rows.append({"estimator": name} | scores)
    return tables | {"scores": pd.DataFrame(rows)[list(COLUMNS["scores"])]}


def learning_curve(measured: Measured, estimator: str, predicted: Array) -> pd.DataFrame:
    """The same held-out samples, predicted from fewer measured subjects."""
    points = {len(predicted): predicted}
    for among in map(measured.thinned, CURVE_SHARES):
        smallest = min(np.sum(among & (measured.folds != k)) for k in range(FOLDS))
        if smallest >= MIN_ON_CURVE and among.sum() not in points:
            points[among.sum()] = measured.held_out(measured.fold_fits(estimator, among))
    sizes = sorted(points)
    scores = [r2(measured.logs, points[size]) for size in sizes]
    return frame("learning_curve", np.array(sizes) * (FOLDS - 1) / FOLDS, scores)


def importance(
    measured: Measured, fits: Sequence[Fit], features: Array, taxa: Array
) -> pd.DataFrame:
    """XGBoost's SHAP values for held-out samples, and whether they rise with the feature."""
    used = np.unique(np.concatenate([fit.features for fit in fits]))
    shap = np.zeros((len(measured.logs), len(used) + 1))
    for k, fit in enumerate(fits):
        own, columns = measured.folds == k, [*np.searchsorted(used, fit.features), -1]
        shap[np.ix_(own, columns)] = fit.shap(measured.data.take(own))
    values = pd.DataFrame(np.column_stack([measured.data.dense(used), measured.data.depths])).rank()
    trends = [correlation(*pair) for pair in zip(values.to_numpy().T, shap.T, strict=True)]
    names = [*features[used], DEPTH], [*taxa[used], ""]
    table = frame("importance", *names, np.abs(shap).mean(axis=0), trends)
    return table.sort_values("mean_abs_shap", ascending=False, kind="stable", ignore_index=True)
