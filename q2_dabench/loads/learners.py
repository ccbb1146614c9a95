"""Fits each learner to centred log loads, and turns it into plain arrays."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xgboost
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.linear_model import ElasticNetCV, RidgeCV
from sklearn.model_selection import PredefinedSplit
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from .folds import assign_folds
from .predictors import LEAF, gaussian_kernel, joined_trees

STUDY_XGBOOST = {
    "max_depth": 5, "eta": 0.02, "min_child_weight": 10, "subsample": 0.7,
    "colsample_bytree": 0.5, "lambda": 10, "alpha": 0.1, "gamma": 0.01,
}  # fmt: skip
STUDY_ROUNDS, STUDY_PATIENCE = 30_000, 300
# With a fixed number of rounds, no samples are spent on deciding when to stop.
QUICK_XGBOOST = {
    "max_depth": 4, "eta": 0.05, "min_child_weight": 5, "subsample": 0.7,
    "colsample_bytree": 0.2, "lambda": 10, "max_bin": 32,
}  # fmt: skip
QUICK_ROUNDS = 200
KERNEL_PENALTIES = (0.015, 0.05, 0.15, 0.5, 1.5, 5)
MAX_KERNEL_POINTS = 2000


class Training(NamedTuple):
    x: Array
    y: Array
    units: Array
    seed: int

    def folds(self, count: int) -> Array:
        return assign_folds(self.units, stream(self.seed, "inner folds"), count)


class Fitted(NamedTuple):
    kind: str
    arrays: dict[str, Array]
    offset: float = 0.0
    booster: Any = None


def _boosted_tree(tree: dict[str, Any]) -> list[Array]:
    values = np.array(tree["split_conditions"], np.float32)  # At a leaf, its output.
    below = np.nextafter(values, np.float32(-np.inf))  # XGBoost goes left if strictly below.
    children = [np.array(tree[side]) for side in ("left_children", "right_children")]
    return [np.array(tree["split_indices"]), below.astype(float), *children, values.astype(float)]


def _xgboost(data: Training, as_in_study: bool) -> Fitted:
    shared = {"tree_method": "hist", "base_score": 0, "seed": data.seed, "nthread": 1}
    matrix = xgboost.DMatrix(data.x, data.y, nthread=1)
    if as_in_study:
        stopping = data.folds(4) == 0  # As 20 of the study's 60 + 20 parts.
        booster = xgboost.train(
            STUDY_XGBOOST | shared,
            matrix.slice(np.flatnonzero(~stopping)),
            STUDY_ROUNDS,
            evals=[(matrix.slice(np.flatnonzero(stopping)), "stopping")],
            early_stopping_rounds=STUDY_PATIENCE,
            verbose_eval=False,
        )
        booster = booster[: booster.best_iteration + 1]
    else:
        booster = xgboost.train(QUICK_XGBOOST | shared, matrix, QUICK_ROUNDS)
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    return Fitted("trees", joined_trees(map(_boosted_tree, trees)), booster=booster)


def shap_values(booster: Any, x: Array) -> Array:
    return booster.predict(xgboost.DMatrix(x, nthread=1), pred_contribs=True)[:, :-1]


def _forest(data: Training, kind: Any, **settings: Any) -> Fitted:
    forest = kind(random_state=data.seed, **settings).fit(data.x, data.y)
    trees = [
        (tree.feature, tree.threshold, tree.children_left, tree.children_right, tree.value[:, 0, 0])
        for tree in (estimator.tree_ for estimator in forest)
    ]
    return Fitted("trees", joined_trees(trees, 1 / len(trees)))


def _histogram_boosting(data: Training) -> Fitted:
    model = HistGradientBoostingRegressor(
        learning_rate=0.02, max_depth=6, max_iter=4000, early_stopping=True, n_iter_no_change=50,
        random_state=data.seed,
    )  # fmt: skip
    with threadpool_limits(1, "openmp"):  # OpenMP keeps a limit per thread.
        model.fit(data.x, data.y)
    trees = [
        (
            nodes["feature_idx"].astype(int),
            nodes["num_threshold"],
            np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int)),
            nodes["right"].astype(int),
            nodes["value"],
        )
        for nodes in (tree.nodes for (tree,) in model._predictors)  # It has no public view.
    ]
    return Fitted("trees", joined_trees(trees), model._baseline_prediction.item())


def _kernel_ridge(data: Training) -> Fitted:
    """The penalty that best predicts each subject from the others, which has a closed form."""
    chosen = np.sort(stream(data.seed, "kernel").permutation(len(data.y))[:MAX_KERNEL_POINTS])
    x, y, units = data.x[chosen], data.y[chosen], data.units[chosen]
    width = 4 * x.var(axis=0).sum() + 1e-9  # Twice the mean squared distance between samples.
    values, vectors = np.linalg.eigh(gaussian_kernel(x, x, width))
    repeated = [np.flatnonzero(units == unit) for unit in np.flatnonzero(np.bincount(units) > 1)]

    def fit(penalty: float) -> tuple[float, Array]:
        root = vectors / np.sqrt(values + penalty)
        weights = root @ (root.T @ y)
        errors = weights / np.square(root).sum(axis=1)
        for own in repeated:
            errors[own] = np.linalg.solve(root[own] @ root[own].T, weights[own])
        return errors @ errors, weights

    weights = min(map(fit, KERNEL_PENALTIES), key=lambda candidate: candidate[0])[1]
    return Fitted("kernel", {"points": x, "weights": weights, "width": np.array(width)})


def _standardised(data: Training, fit: Callable[[Training], list[tuple[Array, Array]]]) -> Fitted:
    """Fit layers of weights and biases to standardised inputs. The first absorbs the scaling."""
    scaler = StandardScaler().fit(data.x)
    layers = fit(data._replace(x=scaler.transform(data.x)))
    first = layers[0][0] / scaler.scale_[:, None]
    layers[0] = first, layers[0][1] - scaler.mean_ @ first
    arrays: dict[str, Array] = {}
    for k, (weights, bias) in enumerate(layers):
        arrays |= {f"weights{k}": weights, f"bias{k}": bias}
    return Fitted("layers", arrays)


def _perceptron(data: Training) -> list[tuple[Array, Array]]:
    """The study's layer sizes. scikit-learn has no batch normalisation or dropout."""
    model = MLPRegressor(
        hidden_layer_sizes=(256, 128, 64), alpha=1e-3, early_stopping=True, n_iter_no_change=100,
        validation_fraction=0.2, max_iter=2000, random_state=data.seed,
    ).fit(data.x, data.y)  # fmt: skip
    return list(zip(model.coefs_, model.intercepts_, strict=True))


def _elastic_net(data: Training, l1_ratio: float) -> list[tuple[Array, Array]]:
    folds = PredefinedSplit(data.folds(3))
    model = ElasticNetCV(l1_ratio=l1_ratio, eps=0.02, tol=1e-3, max_iter=5000, cv=folds)
    model.fit(data.x, data.y)
    return [(model.coef_[:, None], np.array([model.intercept_]))]


def _ridge(data: Training, on_components: bool = False) -> list[tuple[Array, Array]]:
    axes = np.eye(data.x.shape[1])
    if on_components:
        axes = PCA(0.9, svd_solver="full").fit(data.x).components_.T
    folds = PredefinedSplit(data.folds(3))
    model = RidgeCV(np.logspace(0, 4, 9), scoring="neg_mean_squared_error", cv=folds)
    model.fit(data.x @ axes, data.y)
    return [(axes @ model.coef_[:, None], np.array([model.intercept_]))]


_extra_trees = partial(
    _forest, kind=ExtraTreesRegressor, n_estimators=100, min_samples_leaf=3, max_features=0.3
)
_random_forest = partial(
    _forest, kind=RandomForestRegressor, n_estimators=1200, max_depth=20, min_samples_split=20,
    max_features=0.2,
)  # fmt: skip

# Each learner's view of the table, and how it is fitted.
LEARNERS: dict[str, tuple[str, Callable[[Training], Fitted]]] = {
    "quick-xgboost": ("five", partial(_xgboost, as_in_study=False)),
    "kernel-ridge": ("log-shares", _kernel_ridge),
    "extra-trees": ("log-shares", _extra_trees),
    "xgboost": ("five", partial(_xgboost, as_in_study=True)),
    "random-forest": ("log-shares", _random_forest),
    "hist-gradient-boosting": ("log-shares", _histogram_boosting),
    "mlp": ("clr", partial(_standardised, fit=_perceptron)),
    "lasso": ("log-shares", partial(_standardised, fit=partial(_elastic_net, l1_ratio=1))),
    "elastic-net": ("log-shares", partial(_standardised, fit=partial(_elastic_net, l1_ratio=0.5))),
    "ridge": ("log-shares", partial(_standardised, fit=_ridge)),
    "pca-regression": (
        "log-shares",
        partial(_standardised, fit=partial(_ridge, on_components=True)),
    ),
}
ENSEMBLE = {"quick-xgboost": 0.4, "kernel-ridge": 0.4, "extra-trees": 0.2}
