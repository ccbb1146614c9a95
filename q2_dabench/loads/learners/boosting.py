"""Gradient-boosted trees, by XGBoost."""

import json
from typing import Any, NamedTuple

import numpy as np
import xgboost

from ...runtime.arrays import Array
from ..predictors import Nodes, joined_trees
from .base import Learned, TrainingSet


class Boosting(NamedTuple):
    parameters: dict[str, Any]
    rounds: int
    patience: int = 0  # Stop after this many rounds without a gain. With 0, never.
    stopping_folds: int = 0  # One of this many folds is set aside to measure the gain.


STUDY_XGBOOST = Boosting(
    parameters={
        "max_depth": 5,
        "eta": 0.02,
        "min_child_weight": 10,
        "subsample": 0.7,
        "colsample_bytree": 0.5,
        "lambda": 10,
        "alpha": 0.1,
        "gamma": 0.01,
    },
    rounds=30_000,
    patience=300,
    stopping_folds=4,  # The study trains on 60% of its samples, and stops by another 20%.
)
# With a fixed number of rounds, no samples are spent on deciding when to stop.
QUICK_XGBOOST = Boosting(
    parameters={
        "max_depth": 4,
        "eta": 0.05,
        "min_child_weight": 5,
        "subsample": 0.7,
        "colsample_bytree": 0.2,
        "lambda": 10,
        "max_bin": 32,
    },
    rounds=200,
)
# The study's settings of scikit-learn's HistGradientBoostingRegressor, with that class's defaults.
# XGBoost grows the trees, because scikit-learn has no public way to read them.
HISTOGRAM_BOOSTING = Boosting(
    parameters={
        "max_depth": 6,
        "eta": 0.02,
        "grow_policy": "lossguide",
        "max_leaves": 31,
        "min_child_weight": 20,  # With squared errors, each sample weighs 1.
        "lambda": 0,
        "max_bin": 255,
    },
    rounds=4000,
    patience=50,
    stopping_folds=10,
)


def _boost(data: TrainingSet, boosting: Boosting) -> xgboost.Booster:
    fixed = {"tree_method": "hist", "base_score": 0, "seed": data.seed, "nthread": 1}
    parameters = boosting.parameters | fixed
    matrix = xgboost.DMatrix(data.x, data.y, nthread=1)
    if not boosting.patience:
        return xgboost.train(parameters, matrix, boosting.rounds)
    is_set_aside = data.folds(boosting.stopping_folds) == 0
    return xgboost.train(
        parameters,
        matrix.slice(np.flatnonzero(~is_set_aside)),
        boosting.rounds,
        evals=[(matrix.slice(np.flatnonzero(is_set_aside)), "stopping")],
        early_stopping_rounds=boosting.patience,
        verbose_eval=False,
    )


def _boosted_nodes(tree: dict[str, Any]) -> Nodes:
    conditions = np.array(tree["split_conditions"], np.float32)  # At a leaf, its output.
    just_below = np.nextafter(conditions, np.float32(-np.inf))  # XGBoost goes left if below.
    return Nodes(
        feature=np.array(tree["split_indices"]),
        threshold=just_below.astype(float),
        left=np.array(tree["left_children"]),
        right=np.array(tree["right_children"]),
        value=conditions.astype(float),
    )


def _boosted_trees(booster: xgboost.Booster) -> dict[str, Array]:
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    return joined_trees(map(_boosted_nodes, model["trees"]))


def quick_xgboost(data: TrainingSet) -> Learned:
    booster = _boost(data, QUICK_XGBOOST)
    return Learned("trees", _boosted_trees(booster), booster)


def study_xgboost(data: TrainingSet) -> Learned:
    booster = _boost(data, STUDY_XGBOOST)
    best = booster[: booster.best_iteration + 1]
    return Learned("trees", _boosted_trees(best), best)


def histogram_boosting(data: TrainingSet) -> Learned:
    """The rounds after the best one stay, as they do in scikit-learn."""
    return Learned("trees", _boosted_trees(_boost(data, HISTOGRAM_BOOSTING)))


def shap_values(booster: xgboost.Booster, x: Array) -> Array:
    with_intercept = booster.predict(xgboost.DMatrix(x, nthread=1), pred_contribs=True)
    return with_intercept[:, :-1]
