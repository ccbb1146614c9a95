"""How far the methods agree with each other (Nearing et al. 2022, Fig. 3)."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from ..results import ConsensusResult

TOP = 20  # The length of the ranked lists that the paper compared.


def _by_method(result: ConsensusResult, values: pd.Series) -> pd.DataFrame:
    """One row per feature and contrast. Every method that ran lists them in the same order."""
    groups = values.groupby(result.tests["method"], sort=False)
    return pd.DataFrame({method: column.to_numpy() for method, column in groups})


def calls(result: ConsensusResult) -> pd.DataFrame:
    return _by_method(result, result.tests["significant"])


def top_features(result: ConsensusResult) -> pd.DataFrame:
    """Each method's best twenty per contrast: by p or, without one, by its statistic."""
    tests = result.tests
    evidence = tests["p"].fillna(-tests["statistic"].abs()).where(tests["tested"])
    rank = evidence.groupby([tests["method"], tests["contrast"]]).rank(method="first")
    return _by_method(result, rank <= TOP)


def profiles(chosen: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Methods by n: how many of a method's features n methods chose, pooled over data sets."""
    methods = list(dict.fromkeys(method for frame in chosen for method in frame))
    counts = pd.DataFrame(0, index=methods, columns=range(1, len(methods) + 1))
    for frame in chosen:
        agreeing = frame.to_numpy().sum(axis=1)
        for method, is_chosen in frame.items():
            counts.loc[method] += np.bincount(agreeing[is_chosen], minlength=len(methods) + 1)[1:]
    return counts


def jaccard_distances(chosen: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Between the methods that called anything, with each data set weighing the same."""
    distances = []
    for frame in chosen:
        values = frame.to_numpy(dtype=float)
        both = pd.DataFrame(values.T @ values, index=frame.columns, columns=frame.columns)
        sizes = values.sum(axis=0)
        either = sizes + sizes[:, None] - both
        distances.append(1 - both / either)
    mean = pd.concat(distances).groupby(level=0, sort=False).mean()
    active = [method for method in mean.index if mean.loc[method, method] == 0]
    mean = mean.loc[active, active]
    while mean.isna().any(axis=None):  # Methods that never ran on the same data set.
        worst = mean.isna().sum().idxmax()
        mean = mean.drop(index=worst, columns=worst)
    return mean


def _profile_table(of_calls: pd.DataFrame, of_top: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (method, agreeing, of_calls.loc[method, agreeing], of_top.loc[method, agreeing])
        for method, agreeing in product(of_calls.index, of_calls.columns)
    ]
    counts = dict.fromkeys(["agreeing", "calls", "top"], "int64")
    return pd.DataFrame(rows, columns=["method", *counts]).astype(counts)


def _distance_table(distances: pd.DataFrame) -> pd.DataFrame:
    rows = [(*pair, distances.loc[pair]) for pair in product(distances.index, repeat=2)]
    table = pd.DataFrame(rows, columns=["method", "other", "distance"])
    return table.astype({"distance": float}).reset_index(drop=True)


def overlap_tables(results: Sequence[ConsensusResult]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The profiles of calls and of the top twenty, and the Jaccard distances, as long tables."""
    called = [calls(result) for result in results]
    top = [top_features(result) for result in results]
    overlap = _profile_table(profiles(called), profiles(top))
    return overlap, _distance_table(jaccard_distances(called))
