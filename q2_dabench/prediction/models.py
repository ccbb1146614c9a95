"""The study's models of a host variable. All that is learned comes from the training fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from ..loads.folds import assign_folds, renumbered
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from .scores import merits

INNER_FOLDS = 3
MAX_PERMUTED = 30  # Per fold, the features most related to the variable in its training samples.


@dataclass(frozen=True)
class Task:
    """`y` holds numbers if `classes` is 0, and otherwise the codes of groups."""

    y: Array
    classes: int
    units: Array
    seed: int

    def take(self, chosen: Array) -> "Task":
        return Task(self.y[chosen], self.classes, renumbered(self.units[chosen]), self.seed)

    def folds(self, count: int) -> Array:
        random = stream(self.seed, "phenotype folds", count)
        return assign_folds(self.units, random, count, self.y if self.classes else None)

    @property
    def targets(self) -> Array:
        """One column for a number, or one per group."""
        return np.eye(self.classes)[self.y] if self.classes else self.y[:, None]


def _tuned(model: Any, grid: dict[str, list[float]], task: Task) -> Any:
    return GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("model", model)]),
        {f"model__{name}": values for name, values in grid.items()},
        scoring="balanced_accuracy" if task.classes else "neg_mean_absolute_error",
        cv=PredefinedSplit(task.folds(INNER_FOLDS)),
    )


def fit(name: str, x: Array, task: Task) -> Any:
    """Groups are balanced by weights, so that no training sample is thrown away."""
    trees = {"max_features": "sqrt", "random_state": int(stream(task.seed, name).integers(2**31))}
    weights = compute_sample_weight("balanced", task.y) if task.classes else None
    if name == "random-forest":
        kind = ensemble.RandomForestClassifier if task.classes else ensemble.RandomForestRegressor
        return kind(300, max_depth=20, **trees).fit(x, task.y, weights)
    if name == "gradient-boosting":
        kind = (
            ensemble.GradientBoostingClassifier
            if task.classes
            else ensemble.GradientBoostingRegressor
        )
        return kind(n_estimators=500, learning_rate=0.05, max_depth=3, **trees).fit(
            x, task.y, weights
        )
    if name == "logistic-regression":
        model = LogisticRegression(class_weight="balanced", max_iter=2000)
        return _tuned(model, {"C": [0.01, 0.1, 1, 10]}, task).fit(x, task.y)
    grid = {"C": [1, 0.1, 10, 100], "gamma": [1 / x.shape[1], 0.2 / x.shape[1]]}
    if task.classes:
        return _tuned(svm.SVC(class_weight="balanced"), grid, task).fit(x, task.y)
    scaled = TransformedTargetRegressor(_tuned(svm.SVR(), grid, task), transformer=StandardScaler())
    return scaled.fit(x, task.y)


def outputs(model: Any, x: Array, classes: int) -> Array:
    """Shaped like `Task.targets`. The predicted group is the one with the highest value."""
    if not classes:
        return model.predict(x)[:, None]
    if hasattr(model, "predict_proba"):
        return model.predict_proba(x)
    margins = model.decision_function(x)
    return margins if margins.ndim > 1 else np.column_stack([-margins, margins])


def most_related(x: Array, task: Task) -> Array:
    targets = StandardScaler().fit_transform(task.targets)
    strength = np.square(StandardScaler().fit_transform(x).T @ targets).sum(axis=1)
    return np.argsort(-strength, kind="stable")[:MAX_PERMUTED]


def permutation_importance(model: Any, x: Array, task: Task, features: Array) -> Array:
    """How much worse held-out samples are predicted once a feature is shuffled among them."""
    random, repeats = stream(task.seed, "importance"), int(np.clip(300 // len(x), 1, 10))
    copies = np.tile(x, (len(features), repeats, 1, 1))
    for own, feature in zip(copies, features, strict=True):
        own[:, :, feature] = random.permuted(own[:, :, feature], axis=1)
    stacked = np.vstack([x, copies.reshape(-1, x.shape[1])])
    blocks = outputs(model, stacked, task.classes).reshape(-1, len(x), max(task.classes, 1))
    merit = merits(task.targets, blocks)
    return merit[0] - merit[1:].reshape(len(features), repeats).mean(axis=1)
