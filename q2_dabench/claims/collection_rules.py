"""Claims about a whole collection of data sets. Each gives its evidence, and whether it holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .evidence import DataSet, Unknown

USUALLY = 0.95


class Finding(NamedTuple):
    measure: str
    value: float
    holds: bool


def _shares(every: Sequence[DataSet], side: str) -> pd.DataFrame:
    """Data sets by the methods that ran on all of them, for a balanced analysis of variance."""
    rows = [getattr(data, side).counts / getattr(data, side).features for data in every]
    index = pd.MultiIndex.from_tuples([(data.template, data.replicate) for data in every])
    shares = pd.DataFrame(rows, index=index).dropna(axis=1)
    if shares.shape[1] < 2:
        raise Unknown
    return shares


def _anova(values: pd.DataFrame) -> tuple[float, float, float]:
    """Given the data set: the method's p, and its interaction with template's p and mean square."""
    (sets, methods), templates = values.shape, values.index.get_level_values(0).nunique()
    if not 1 < templates < sets:
        raise Unknown
    within = values.sub(values.mean(axis=1), axis=0)
    by_template = within.groupby(level=0).transform("mean")
    parts = [within.mean() * np.sqrt(sets), by_template - within.mean(), within - by_template]
    squares = np.array([np.sum(part.to_numpy() ** 2) for part in parts])
    df = (methods - 1) * np.array([1, templates - 1, sets - templates])
    of_method = squares[0] / df[0] / max(squares[1:].sum() / df[1:].sum(), 1e-24)
    of_interaction = squares[1] / df[1] / max(squares[2] / df[2], 1e-24)
    p = special.fdtrc(df[:2], [df[1:].sum(), df[2]], [of_method, of_interaction])
    return p[0], p[1], squares[1] / df[1]


def shares_vary(every: Sequence[DataSet], side: str) -> Finding:
    p = max(_anova(_shares(every, side))[:2])
    return Finding("larger p of method and interaction", p, p < 0.05)


def ranks_vary(every: Sequence[DataSet], side: str) -> Finding:
    p = _anova(_shares(every, side).rank(axis=1))[1]
    return Finding("p of the interaction", p, p < 0.05)


def ranks_vary_more_unfiltered(every: Sequence[DataSet]) -> Finding:
    squares = [_anova(_shares(every, side).rank(axis=1))[2] for side in ("unfiltered", "filtered")]
    gap = squares[0] - squares[1]
    return Finding("difference of mean squares", gap, gap > 0)


def _of_replicates(holds: Sequence[bool]) -> Finding:
    share = float(np.mean(holds))
    return Finding("share of replicates", share, share >= USUALLY)


def rank_sums_stand_out(every: Sequence[DataSet], side: str, sign: int, *methods: str) -> Finding:
    """Whether, summed over the templates, these rank above all others (or below, for sign -1)."""
    sums = sign * _shares(every, side).rank(axis=1).groupby(level=1).sum()
    if not set(methods) < set(sums.columns):
        raise Unknown
    own = list(methods)
    return _of_replicates(sums[own].min(axis=1) > sums.drop(columns=own).max(axis=1))


def leads_in_template(every: Sequence[DataSet], template: str | None, method: str) -> Finding:
    counts = [data.unfiltered.counts for data in every if data.template == template]
    if not counts or any(method not in own for own in counts):
        raise Unknown
    return _of_replicates([own[method] > own.drop(method).max() for own in counts])
