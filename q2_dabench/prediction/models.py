"""The study's models of a host variable. All that is learned comes from the training fold.

Groups are balanced by weights, so that no training sample is thrown away.
"""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.class_weight import compute_sample_weight

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from .scores import merits
from .target import INNER_FOLDS, Target

MAX_PERMUTED = 30  # Per fold, the features most related to the variable in its training samples.
# A small fold is shuffled several times, to give about this many predictions per feature.
PERMUTED_PREDICTIONS = 300
MAX_REPEATS = 10


def _tuned(model: BaseEstimator, grid: dict[str, list[float]], target: Target) -> GridSearchCV:
    return GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("model", model)]),
        {f"model__{name}": values for name, values in grid.items()},
        scoring="neg_mean_absolute_error" if target.is_numeric else "balanced_accuracy",
        cv=PredefinedSplit(target.folds(INNER_FOLDS)),
    )


def _fit_trees(name: str, model: BaseEstimator, x: Array, target: Target) -> BaseEstimator:
    seed = int(stream(target.seed, name).integers(2**31))
    weights = None if target.is_numeric else compute_sample_weight("balanced", target.values)
    model.set_params(max_features="sqrt", random_state=seed)
    return model.fit(x, target.values, sample_weight=weights)


def _random_forest(x: Array, target: Target) -> BaseEstimator:
    kind = RandomForestRegressor if target.is_numeric else RandomForestClassifier
    return _fit_trees("random-forest", kind(n_estimators=300, max_depth=20), x, target)


def _gradient_boosting(x: Array, target: Target) -> BaseEstimator:
    kind = GradientBoostingRegressor if target.is_numeric else GradientBoostingClassifier
    model = kind(n_estimators=500, learning_rate=0.05, max_depth=3)
    return _fit_trees("gradient-boosting", model, x, target)


def _svm(x: Array, target: Target) -> BaseEstimator:
    features = x.shape[1]
    # A tie goes to the first values, which are the usual ones for standardised features.
    grid = {"C": [1, 0.1, 10, 100], "gamma": [1 / features, 0.2 / features]}
    if target.is_numeric:
        tuned = _tuned(SVR(), grid, target)
        model = TransformedTargetRegressor(tuned, transformer=StandardScaler())
    else:
        model = _tuned(SVC(class_weight="balanced"), grid, target)
    return model.fit(x, target.values)


def _logistic_regression(x: Array, target: Target) -> BaseEstimator:
    model = LogisticRegression(class_weight="balanced", max_iter=2000)
    return _tuned(model, {"C": [0.01, 0.1, 1, 10]}, target).fit(x, target.values)


FITTERS = {
    "random-forest": _random_forest,
    "gradient-boosting": _gradient_boosting,
    "svm": _svm,
    "logistic-regression": _logistic_regression,
}


def outputs(model: BaseEstimator, x: Array, target: Target) -> Array:
    """With the columns of `target`. The predicted group is the one with the highest value."""
    if target.is_numeric:
        return model.predict(x)[:, None]
    if hasattr(model, "predict_proba"):
        return model.predict_proba(x)
    margins = model.decision_function(x)
    return margins if margins.ndim > 1 else np.column_stack([-margins, margins])


def most_related(x: Array, target: Target) -> Array:
    """The features with the largest sum of squared correlations with the target's columns."""
    standard_x = StandardScaler().fit_transform(x)
    standard_target = StandardScaler().fit_transform(target.columns)
    strength = np.square(standard_x.T @ standard_target).sum(axis=1)
    return np.argsort(-strength, kind="stable")[:MAX_PERMUTED]


def permutation_importance(
    model: BaseEstimator, x: Array, target: Target, features: Array
) -> Array:
    """How much worse held-out samples are predicted once a feature is shuffled among them.

    scikit-learn's function would shuffle every feature, and call the model once for each.
    """
    random = stream(target.seed, "importance")
    repeats = int(np.clip(PERMUTED_PREDICTIONS // len(x), 1, MAX_REPEATS))
    shuffled = np.tile(x, (len(features), repeats, 1, 1))
    for copies, feature in zip(shuffled, features, strict=True):
        copies[:, :, feature] = random.permuted(copies[:, :, feature], axis=1)
    rows = np.vstack([x, shuffled.reshape(-1, x.shape[1])])
    by_copy = outputs(model, rows, target).reshape(-1, *target.columns.shape)
    intact, *after_shuffling = merits(target.columns, by_copy)
    return intact - np.reshape(after_shuffling, (len(features), repeats)).mean(axis=1)
