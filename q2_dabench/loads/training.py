"""Fits an estimator to some of the measured samples, and predicts the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..runtime.threads import parallel_map
from .folds import FOLDS, assign_folds, renumbered
from .learners import ENSEMBLE, LEARNERS, Training, shap_values
from .predictors import Member, predict
from .settings import DEFAULT_ESTIMATOR
from .views import Composition, view


@dataclass(frozen=True)
class Fit:
    features: Array
    members: tuple[Member, ...]
    booster: Any  # XGBoost's own model, if it is a member.

    def predict(self, data: Composition) -> Array:
        return predict(self.members, data.dense(self.features), data.depths)

    def shap(self, data: Composition) -> Array:
        """Samples by features, each summed over its four views, and last the depth."""
        values = shap_values(self.booster, view("five", data.dense(self.features), data.depths))
        own = values[:, :-1].reshape(len(values), 4, -1).sum(axis=1)
        return np.column_stack([own, values[:, -1]])


@dataclass(frozen=True)
class Measured:
    """The samples that have a load. Units are subjects, or else the samples themselves."""

    data: Composition
    logs: Array
    units: Array
    seed: int

    def fit(self, estimator: str, chosen: Array | None = None) -> Fit:
        """Everything that is learned, the choice of features too, comes from the chosen samples."""
        chosen = np.ones(len(self.logs), bool) if chosen is None else chosen
        data, y, units = self.data.take(chosen), self.logs[chosen], renumbered(self.units[chosen])
        features, seed = data.common_features(), int(stream(self.seed, "learn").integers(2**31))
        shares, members, booster = data.dense(features), [], None
        for name, weight in (
            ENSEMBLE if estimator == DEFAULT_ESTIMATOR else {estimator: 1}
        ).items():
            seen, learn = LEARNERS[name]
            own = learn(Training(view(seen, shares, data.depths), y - y.mean(), units, seed))
            offset = float(y.mean() + own.offset)
            members.append(Member(name, seen, weight, own.kind, offset, own.arrays))
            booster = booster if own.booster is None else own.booster
        return Fit(features, tuple(members), booster)

    @property
    def folds(self) -> Array:
        return assign_folds(self.units, stream(self.seed, "load folds"))

    @property
    def unit_folds(self) -> Array:
        return self.folds[np.unique(self.units, return_index=True)[1]]

    def fold_fits(self, estimator: str, among: Array | bool = True) -> list[Fit]:
        return parallel_map(lambda k: self.fit(estimator, (self.folds != k) & among), range(FOLDS))

    def held_out(self, fits: list[Fit]) -> Array:
        logs = np.empty(len(self.logs))
        for k, fit in enumerate(fits):
            logs[self.folds == k] = fit.predict(self.data.take(self.folds == k))
        return logs

    def held_out_for(self, fits: list[Fit], data: Composition, units: Array) -> Array:
        """Predictions for other samples that are as blind as those for the measured ones.

        `units` are coded as ours, and -1 for a subject that has no measured sample.
        """
        folds = stream(self.seed, "unmeasured folds").integers(FOLDS, size=len(units))
        folds = np.where(units < 0, folds, self.unit_folds[units])
        return np.array([fit.predict(data) for fit in fits])[folds, np.arange(len(units))]

    def mean_of_other_folds(self) -> Array:
        return np.array([self.logs[self.folds != k].mean() for k in range(FOLDS)])[self.folds]

    def share_known(self, fits: list[Fit]) -> Array:
        """Per held-out sample, the share of its reads that are in the model's features."""
        shares = np.array([self.data.dense(fit.features).sum(axis=1) for fit in fits])
        return shares[self.folds, np.arange(len(self.logs))]

    def thinned(self, share: float) -> Array:
        """That share of every fold's units, or at least one. Smaller shares lie within larger."""
        unit_folds = self.unit_folds
        draws = pd.Series(stream(self.seed, "learning curve").random(len(unit_folds)))
        ranks = draws.groupby(unit_folds).rank().to_numpy()
        return (ranks <= np.ceil(share * np.bincount(unit_folds)[unit_folds]))[self.units]
