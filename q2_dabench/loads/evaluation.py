"""Scores an estimator on held-out samples, beside the mean load."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..results.load_tables import empty_load_table, metric_series, typed_table
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from .agreement import Agreement, bray_curtis, table_agreement
from .folds import FOLDS, at_most
from .inputs import Profiles
from .intervals import Uncertainty
from .scores import correlation, load_scores, r2
from .settings import BASELINE, DEPTH
from .training import CrossValidation, MeasuredSamples

# These two bound the time of the distances, which grows with samples squared times features.
MAX_ORDINATED_SAMPLES = 1000
MAX_ORDINATED_VALUES = 5_000_000
CURVE_SHARES = (0.125, 0.25, 0.5)
MIN_ON_CURVE = 12  # Training samples: three for each of the four folds that are trained on.


class _TrueTable(NamedTuple):
    """The part of the measured table with which an estimated one is compared."""

    samples: Array  # Their positions.
    shares: Array  # Of the most abundant features.
    distances: Array

    @classmethod
    def of(cls, measured: MeasuredSamples) -> "_TrueTable":
        random = stream(measured.seed, "ordination")
        samples = at_most(MAX_ORDINATED_SAMPLES, len(measured.log_loads), random)
        composition = measured.composition.take(samples)
        totals = composition.feature_totals
        features = min(np.count_nonzero(totals), MAX_ORDINATED_VALUES // len(samples))
        shares = composition.dense(np.argsort(-totals, kind="stable")[:features])
        return cls(samples, shares, bray_curtis(shares, np.exp(measured.log_loads[samples])))

    def agreement_with(self, loads: Array) -> Agreement:
        return table_agreement(self.distances, bray_curtis(self.shares, loads[self.samples]))


class _Assessment(NamedTuple):
    scores: dict[str, float]
    loads: pd.DataFrame  # Held out: `load`, `lower` and `upper`.
    agreement: Agreement


def _held_out_loads(measured: MeasuredSamples, predicted: Array) -> pd.DataFrame:
    """Each fold's correction and interval come from the errors in the other folds."""
    errors = measured.log_loads - predicted
    parts = [
        Uncertainty.of(errors[measured.folds != fold]).back_transform(log_loads)
        for fold, log_loads in pd.Series(predicted).groupby(measured.folds)
    ]
    return pd.concat(parts).sort_index()


def _assess(
    measured: MeasuredSamples, true_table: _TrueTable, predicted: Array, is_constant: bool = False
) -> _Assessment:
    """A constant differs between folds only by chance, so it ranks and scales nothing."""
    loads = _held_out_loads(measured, predicted)
    estimates = loads["load"].to_numpy()
    agreement = true_table.agreement_with(np.ones(len(loads)) if is_constant else estimates)
    true_loads = np.exp(measured.log_loads)
    is_covered = (loads["lower"] <= true_loads) & (true_loads <= loads["upper"])
    scores = load_scores(measured.log_loads, predicted, estimates) | {
        "coverage": is_covered.mean(),
        "procrustes_m2": agreement.procrustes_m2,
        "mantel": agreement.mantel,
        "samples": len(loads),
    }
    if is_constant:
        scores |= {"pearson": np.nan, "spearman": np.nan}
    return _Assessment(scores, loads, agreement)


def evaluate(
    measured: MeasuredSamples, sample_ids: Array, predictions: dict[str, Array]
) -> dict[str, Any]:
    """Fields of an `Evaluation`, from held-out log loads by estimator. The first is in use."""
    true_table = _TrueTable.of(measured)
    assessments = {
        estimator: _assess(measured, true_table, predicted)
        for estimator, predicted in predictions.items()
    }
    in_use = next(iter(assessments.values()))
    mean_load = measured.mean_of_other_folds()
    assessments[BASELINE] = _assess(measured, true_table, mean_load, is_constant=True)

    scores = pd.DataFrame([assessment.scores for assessment in assessments.values()])
    held_out = {
        "sample-id": sample_ids,
        "fold": measured.folds + 1,
        "load": np.exp(measured.log_loads),
        "predicted": in_use.loads["load"],
        "lower": in_use.loads["lower"],
        "upper": in_use.loads["upper"],
    }
    ordination = {
        "sample-id": sample_ids[true_table.samples],
        "true_pc1": in_use.agreement.true_points[:, 0],
        "true_pc2": in_use.agreement.true_points[:, 1],
        "estimated_pc1": in_use.agreement.estimated_points[:, 0],
        "estimated_pc2": in_use.agreement.estimated_points[:, 1],
    }
    return {
        "metrics": metric_series(in_use.scores),
        "scores": typed_table("scores", scores.assign(estimator=list(assessments))),
        "held_out": typed_table("held_out", held_out),
        "ordination": typed_table("ordination", ordination),
    }


def learning_curve(validation: CrossValidation, estimator: str) -> pd.DataFrame:
    """The same held-out samples, predicted from fewer measured subjects."""
    measured = validation.measured
    held_out_by_size = {len(measured.log_loads): validation.held_out}
    for share in CURVE_SHARES:
        among = measured.subsample(share)
        size = int(among.sum())
        fewest_trained_on = min(np.sum(among & (measured.folds != fold)) for fold in range(FOLDS))
        if fewest_trained_on >= MIN_ON_CURVE and size not in held_out_by_size:
            held_out_by_size[size] = measured.cross_validate(estimator, among).held_out
    sizes = sorted(held_out_by_size)
    columns = {
        "training_samples": np.array(sizes) * (FOLDS - 1) / FOLDS,
        "r2_log": [r2(measured.log_loads, held_out_by_size[size]) for size in sizes],
    }
    return typed_table("learning_curve", columns)


def importance(validation: CrossValidation, profiles: Profiles) -> pd.DataFrame:
    """XGBoost's SHAP values for held-out samples, and whether they rise with the feature."""
    if validation.fits[0].booster is None:
        return empty_load_table("importance")
    composition = validation.measured.composition
    used = np.unique(np.concatenate([fit.features for fit in validation.fits]))
    depth_column = len(used)
    shap = np.zeros((len(composition), len(used) + 1))
    for fold, fit in enumerate(validation.fits):
        in_fold = validation.measured.folds == fold
        of_fit = [*np.searchsorted(used, fit.features), depth_column]
        shap[np.ix_(in_fold, of_fit)] = fit.shap(composition.take(in_fold))
    ranks = pd.DataFrame(np.column_stack([composition.dense(used), composition.depths])).rank()
    columns = {
        "feature-id": [*profiles.table.features[used], DEPTH],
        "taxon": [*profiles.taxa[used], ""],
        "mean_abs_shap": np.abs(shap).mean(axis=0),
        "trend": list(map(correlation, ranks.to_numpy().T, shap.T)),
    }
    table = typed_table("importance", columns)
    return table.sort_values("mean_abs_shap", ascending=False, kind="stable", ignore_index=True)
