"""Scores of held-out predictions of a host variable, for many bootstrap draws at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..stats.mixed import membership
from ..stats.rank_tests import rank_sum
from ..stats.ranks import midranks

DRAWS_AT_ONCE = 500


@dataclass(frozen=True)
class Scorer:
    """Both arrays have a row per sample, and one column for a number or one per group."""

    targets: Array
    outputs: Array

    def _auc(self, weights: Array) -> Array:
        """Each group against the rest. Ties count half."""
        areas = []
        for is_member, output in zip(self.targets.T, self.outputs.T, strict=True):
            ties = membership(np.unique(output, return_inverse=True)[1])
            inside, outside = (ties @ (weights * own).T for own in (is_member, 1 - is_member))
            wins = np.sum(inside * (np.cumsum(outside, axis=0) - outside / 2), axis=0)
            areas.append(wins / (inside.sum(axis=0) * outside.sum(axis=0)))
        return np.array(areas)

    def scores(self, weights: Array) -> dict[str, Array]:
        """`weights` are draws by samples: how often each sample was drawn."""
        shares = weights / weights.sum(axis=1, keepdims=True)
        if self.targets.shape[1] == 1:
            y, errors = (
                self.targets[:, 0] - self.targets.mean(),
                (self.targets - self.outputs)[:, 0],
            )
            variance = shares @ y**2 - (shares @ y) ** 2
            r2 = 1 - shares @ errors**2 / np.where(variance > 1e-12 * y.var(), variance, np.nan)
            return {"r2": r2, "mae": shares @ np.abs(errors)}
        called = np.eye(self.targets.shape[1])[self.outputs.argmax(axis=1)]
        right, present = shares @ (called * self.targets), shares @ self.targets
        f1 = 2 * right / (present + shares @ called)
        return {
            "roc_auc": self._auc(weights).mean(axis=0),
            "accuracy": right.sum(axis=1),
            "macro_f1": f1.mean(axis=1),
            "weighted_f1": np.sum(f1 * present, axis=1),
        }


def merits(targets: Array, outputs: Array) -> Array:
    """Of a stack of outputs. Higher is better: minus the mean error, or the mean ROC area."""
    if targets.shape[1] == 1:
        return -np.abs(targets - outputs).mean(axis=(1, 2))
    areas = [
        (1 + rank_sum(midranks(outputs[:, :, group]), members > 0)[2]) / 2
        for group, members in enumerate(targets.T)
        if np.ptp(members)
    ]
    return np.mean(areas, axis=0) if areas else np.full(len(outputs), np.nan)


def paired_bootstrap(
    first: Scorer, second: Scorer, units: Array, draws: int, random: np.random.Generator
) -> pd.DataFrame:
    """Per metric, for first minus second: the percentile interval and a two-sided p-value."""
    count, parts = units.max() + 1, []
    for start in range(0, draws, DRAWS_AT_ONCE):
        size = min(DRAWS_AT_ONCE, draws - start)
        weights = random.multinomial(count, np.full(count, 1 / count), size)[:, units]
        parts.append(pd.DataFrame(first.scores(weights)) - pd.DataFrame(second.scores(weights)))
    differences = pd.concat(parts).round(12)  # Equal scores must tie, whatever the rounding.
    rarer_side = np.minimum((differences <= 0).sum(), (differences >= 0).sum())
    columns = {
        "lower": differences.quantile(0.025),
        "upper": differences.quantile(0.975),
        "p": np.minimum(2 * (rarer_side + 1) / (differences.count() + 1), 1),
    }
    return pd.DataFrame(columns)
