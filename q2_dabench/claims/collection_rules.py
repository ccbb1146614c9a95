"""Claims about a whole collection of data sets. Each gives its evidence, and whether it holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .evidence import FILTERED, UNFILTERED, DataSet, Unknown

USUALLY = 0.95  # The share of data sets that Kohnert and Kreutz ask of a claim.
SIGNIFICANCE = 0.05
SMALLEST_ERROR = 1e-24  # Replicates that agree exactly leave no error to divide by.


class Finding(NamedTuple):
    measure: str
    value: float
    holds: bool


class Anova(NamedTuple):
    method_p: float
    interaction_p: float  # Of method and template.
    interaction_mean_square: float


def _shares(collection: Sequence[DataSet], filtering: str) -> pd.DataFrame:
    """Data sets by the methods that ran on all of them, for a balanced analysis of variance."""
    rows = [data.calls(filtering).counts / data.calls(filtering).features for data in collection]
    index = pd.MultiIndex.from_tuples([(data.template, data.replicate) for data in collection])
    shares = pd.DataFrame(rows, index=index).dropna(axis=1)
    if shares.shape[1] < 2:
        raise Unknown
    return shares


def _ranks(collection: Sequence[DataSet], filtering: str) -> pd.DataFrame:
    return _shares(collection, filtering).rank(axis=1)


def _sum_of_squares(values: pd.DataFrame | pd.Series) -> float:
    return np.sum(values.to_numpy() ** 2)


def _f_test(squares: float, df: int, error_squares: float, error_df: int) -> float:
    f = squares / df / max(error_squares / error_df, SMALLEST_ERROR)
    return special.fdtrc(df, error_df, f)


def _anova(values: pd.DataFrame) -> Anova:
    """Sequential F tests in value ~ data set + method + method:template."""
    data_sets, methods = values.shape
    templates = values.index.get_level_values(0).nunique()
    if not 1 < templates < data_sets:
        raise Unknown
    within = values.sub(values.mean(axis=1), axis=0)
    by_template = within.groupby(level=0).transform("mean")
    method = _sum_of_squares(within.mean() * np.sqrt(data_sets))
    interaction = _sum_of_squares(by_template - within.mean())
    error = _sum_of_squares(within - by_template)
    method_df = methods - 1
    interaction_df = method_df * (templates - 1)
    error_df = method_df * (data_sets - templates)
    return Anova(
        method_p=_f_test(method, method_df, interaction + error, interaction_df + error_df),
        interaction_p=_f_test(interaction, interaction_df, error, error_df),
        interaction_mean_square=interaction / interaction_df,
    )


def shares_vary(collection: Sequence[DataSet], filtering: str) -> Finding:
    anova = _anova(_shares(collection, filtering))
    p = max(anova.method_p, anova.interaction_p)
    return Finding("larger p of method and interaction", p, p < SIGNIFICANCE)


def ranks_vary(collection: Sequence[DataSet], filtering: str) -> Finding:
    p = _anova(_ranks(collection, filtering)).interaction_p
    return Finding("p of the interaction", p, p < SIGNIFICANCE)


def ranks_vary_more_unfiltered(collection: Sequence[DataSet]) -> Finding:
    unfiltered = _anova(_ranks(collection, UNFILTERED))
    filtered = _anova(_ranks(collection, FILTERED))
    gap = unfiltered.interaction_mean_square - filtered.interaction_mean_square
    return Finding("difference of mean squares", gap, gap > 0)


def _of_replicates(holds: Sequence[bool]) -> Finding:
    share = float(np.mean(holds))
    return Finding("share of replicates", share, share >= USUALLY)


def _lead(scores: pd.DataFrame, methods: Sequence[str]) -> Finding:
    """Whether, summed over the templates, each of these scores above all other methods."""
    sums = scores.groupby(level=1).sum()
    if not set(methods) < set(sums.columns):
        raise Unknown
    named = list(methods)
    return _of_replicates(sums[named].min(axis=1) > sums.drop(columns=named).max(axis=1))


def rank_highest(collection: Sequence[DataSet], filtering: str, *methods: str) -> Finding:
    return _lead(_ranks(collection, filtering), methods)


def rank_lowest(collection: Sequence[DataSet], filtering: str, *methods: str) -> Finding:
    return _lead(-_ranks(collection, filtering), methods)


def leads_in_template(collection: Sequence[DataSet], template: str | None, method: str) -> Finding:
    replicates = [data.unfiltered.counts for data in collection if data.template == template]
    if not replicates or any(method not in counts for counts in replicates):
        raise Unknown
    return _of_replicates([counts[method] > counts.drop(method).max() for counts in replicates])
