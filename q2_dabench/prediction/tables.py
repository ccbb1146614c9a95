"""The tables of `compare_representations`. Dictionaries are keyed by model and representation."""

import numpy as np
import pandas as pd

from ..loads.folds import FOLDS
from ..loads.inputs import Profiles
from ..loads.settings import REPRESENTATIONS
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..runtime.threads import parallel_map
from ..stats.pvalues import benjamini_hochberg
from ..study.columns import Variable
from .models import Task
from .scores import Scorer, paired_bootstrap


def _stacked(parts: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(parts, names=["model", "representation", None])
    return table.reset_index(["model", "representation"]).reset_index(drop=True)


def scores(scorers: dict[tuple[str, str], Scorer], baseline: Scorer) -> pd.DataFrame:
    everyone = np.ones((1, len(baseline.targets)))
    rows = [
        (*key, metric, score[0])
        for key, scorer in (scorers | {("baseline", "none"): baseline}).items()
        for metric, score in scorer.scores(everyone).items()
    ]
    return pd.DataFrame(rows, columns=["model", "representation", "metric", "score"])


def differences(
    scorers: dict[tuple[str, str], Scorer],
    scores: pd.DataFrame,
    task: Task,
    draws: int,
    alpha: float,
) -> pd.DataFrame:
    def compare(model: str) -> pd.DataFrame:
        pair = [scorers[model, representation] for representation in REPRESENTATIONS]
        own = scores[scores["model"] == model].pivot(
            index="metric", columns="representation", values="score"
        )
        own = own.assign(difference=(own["absolute"] - own["relative"]).round(12))
        spread = paired_bootstrap(
            pair[0], pair[1], task.units, draws, stream(task.seed, "bootstrap")
        )
        return own.loc[spread.index].join(spread).rename_axis(index="metric", columns=None)

    models = list(dict.fromkeys(model for model, _ in scorers))
    table = pd.concat(parallel_map(compare, models), keys=models, names=["model"]).reset_index()
    q = table.groupby("metric")["p"].transform(lambda p: benjamini_hochberg(p.to_numpy()))
    return table.assign(q=q, significant=q < alpha)


def predictions(
    scorers: dict[tuple[str, str], Scorer], variable: Variable, samples: Array, task: Task
) -> pd.DataFrame:
    """Values are text, as they may be labels."""

    def text(outputs: Array) -> list[str]:
        if variable.levels:
            return [variable.levels[code] for code in outputs.argmax(axis=1)]
        return [repr(value) for value in outputs[:, 0].tolist()]

    shared = {"sample-id": samples, "fold": task.folds(FOLDS) + 1, "value": text(task.targets)}
    return _stacked(
        {
            key: pd.DataFrame(shared | {"predicted": text(own.outputs)})
            for key, own in scorers.items()
        }
    )


def importance(losses: dict[tuple[str, str], pd.Series], profiles: Profiles) -> pd.DataFrame:
    names = pd.DataFrame({"feature-id": profiles.table.features, "taxon": profiles.taxa})
    return _stacked(
        {key: names.loc[own.index].assign(importance=own) for key, own in losses.items()}
    )
