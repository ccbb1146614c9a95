"""The tables of `compare_representations`."""

import numpy as np
import pandas as pd

from ..loads.inputs import Profiles
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..runtime.threads import parallel_map
from ..stats.pvalues import benjamini_hochberg
from .cross_validation import HeldOut, Trial
from .scores import DECIMALS, Scorer, paired_bootstrap
from .target import Target

BASELINE = Trial("baseline", "none")


def _stacked(parts: dict[Trial, pd.DataFrame]) -> pd.DataFrame:
    """One table, whose first columns name the trial."""
    table = pd.concat(parts, names=[*Trial._fields, None])
    return table.reset_index(list(Trial._fields)).reset_index(drop=True)


def _observed_scores(scorer: Scorer) -> pd.Series:
    each_once = np.ones((1, len(scorer.truth)))
    return pd.DataFrame(scorer.scores(each_once)).iloc[0].rename_axis("metric")


def scores(trials: dict[Trial, HeldOut], baseline: Scorer) -> pd.DataFrame:
    scorers = {trial: held_out.scorer for trial, held_out in trials.items()} | {BASELINE: baseline}
    parts = {
        trial: _observed_scores(scorer).reset_index(name="score")
        for trial, scorer in scorers.items()
    }
    return _stacked(parts)


def differences(
    trials: dict[Trial, HeldOut], target: Target, draws: int, alpha: float
) -> pd.DataFrame:
    """Absolute minus relative. Each metric's q is over the models."""

    def compare(model: str) -> pd.DataFrame:
        absolute = trials[Trial(model, "absolute")].scorer
        relative = trials[Trial(model, "relative")].scorer
        observed = pd.DataFrame(
            {"absolute": _observed_scores(absolute), "relative": _observed_scores(relative)}
        )
        observed["difference"] = (observed["absolute"] - observed["relative"]).round(DECIMALS)
        random = stream(target.seed, "bootstrap")
        return observed.join(paired_bootstrap(absolute, relative, target.units, draws, random))

    models = list(dict.fromkeys(trial.model for trial in trials))
    by_model = parallel_map(compare, models)
    table = pd.concat(by_model, keys=models, names=["model", "metric"]).reset_index()
    q = table.groupby("metric")["p"].transform(lambda p: benjamini_hochberg(p.to_numpy()))
    return table.assign(q=q, significant=q < alpha)


def predictions(
    trials: dict[Trial, HeldOut], target: Target, levels: tuple[str, ...], samples: Array
) -> pd.DataFrame:
    """Values are text, as they may be labels."""

    def as_text(columns: Array) -> list[str]:
        if target.is_numeric:
            return [repr(value) for value in columns[:, 0].tolist()]
        return [levels[code] for code in columns.argmax(axis=1)]

    known = {"sample-id": samples, "fold": target.folds() + 1, "value": as_text(target.columns)}
    parts = {
        trial: pd.DataFrame(known | {"predicted": as_text(held_out.scorer.outputs)})
        for trial, held_out in trials.items()
    }
    return _stacked(parts)


def importance(trials: dict[Trial, HeldOut], profiles: Profiles) -> pd.DataFrame:
    names = pd.DataFrame({"feature-id": profiles.table.features, "taxon": profiles.taxa})
    parts = {
        trial: names.loc[held_out.importance.index].assign(importance=held_out.importance)
        for trial, held_out in trials.items()
    }
    return _stacked(parts)
