"""Which data characteristics go with a claim's outcome. Exploratory: replicates are related."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS

from ..results.simulation import KEYS, REAL
from ..runtime.arrays import Array
from .collection_rules import SIGNIFICANCE
from .judging import MIN_DATA_SETS

MIN_OF_A_KIND = 5  # True outcomes, and false ones.
DATA_SETS_PER_TERM = 10  # The usual rule of thumb against overfitting a regression.
DIGITS = 9  # Beyond these, values differ by rounding only.
ROUNDING = 10.0**-DIGITS
# The node sizes are the defaults of R's rpart. Pruning drops splits that gain under 0.01 in Gini.
TREE = {"max_depth": 3, "min_samples_split": 20, "min_samples_leaf": 7, "ccp_alpha": 0.01}


class Drivers(NamedTuple):
    mismatches: pd.DataFrame
    predictors: pd.DataFrame
    trees: pd.DataFrame


def _with_intercept(x: pd.DataFrame, names: Sequence[str]) -> Array:
    return np.column_stack([np.ones(len(x)), x[list(names)]])


def _can_be_modelled(y: pd.Series) -> bool:
    return len(y) >= MIN_DATA_SETS and min(y.sum(), (~y).sum()) >= MIN_OF_A_KIND


def _standardised(x: pd.DataFrame) -> pd.DataFrame:
    x = x.dropna(axis=1)
    x = x.loc[:, x.std() > ROUNDING]
    return (x - x.mean()) / x.std()


def forward_selection(x: pd.DataFrame, y: pd.Series) -> list[tuple[str, float, float]]:
    """On ranks, add the term with the smallest p while that is under 0.05: its slope and p."""
    x = _standardised(x.round(DIGITS).rank())
    ranks = (y - y.mean()) / y.std()  # Two values standardise as their ranks do.
    chosen: list[str] = []
    found: list[tuple[str, float, float]] = []
    while len(chosen) < min(x.shape[1], len(y) // DATA_SETS_PER_TERM):
        fits = {
            name: OLS(ranks.to_numpy(), _with_intercept(x, [*chosen, name])).fit()
            for name in x
            if name not in chosen
        }
        p = {name: fit.pvalues[-1] for name, fit in fits.items() if fit.df_model > len(chosen)}
        best = min(p, key=p.__getitem__, default=None)
        if best is None or p[best] >= SIGNIFICANCE:
            break
        chosen.append(best)
        found.append((best, fits[best].params[-1], p[best]))
        if fits[best].rsquared > 1 - ROUNDING:
            break
    return found


def stepwise_logistic(x: pd.DataFrame, y: pd.Series) -> pd.Series:
    """Add the best term and drop any that is spare, while the BIC falls. Log odds per SD."""
    x = _standardised(x)

    @cache
    def fit(names: tuple[str, ...]) -> Any:
        model = Logit(y.to_numpy(float), _with_intercept(x, names), check_rank=False)
        model.raise_on_perfect_prediction = False
        return model.fit(method="lbfgs", maxiter=100, disp=False, skip_hessian=True)

    def bic(names: tuple[str, ...]) -> float:
        return np.nan_to_num(fit(names).bic, nan=np.inf)

    chosen: tuple[str, ...] = ()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A term that separates the outcomes is a finding.
        while True:
            wider = [(*chosen, name) for name in x if name not in chosen]
            narrower = [tuple(name for name in chosen if name != spare) for spare in chosen]
            best = min([chosen, *wider, *narrower], key=bic)
            if best == chosen:
                return pd.Series(fit(chosen).params[1:], chosen, float)
            chosen = best


def tree_leaves(x: pd.DataFrame, y: pd.Series) -> Iterator[tuple[str, int, float]]:
    """Each leaf's rule, size and share true."""
    tree = DecisionTreeClassifier(random_state=0, **TREE).fit(x, y).tree_

    def walk(node: int, path: list[str]) -> Iterator[tuple[str, int, float]]:
        if tree.children_left[node] < 0:
            counts = tree.value[node, 0]
            yield " and ".join(path) or "all", tree.n_node_samples[node], counts[1] / counts.sum()
            return
        name = x.columns[tree.feature[node]]
        cut = tree.threshold[node]
        yield from walk(tree.children_left[node], [*path, f"{name} ≤ {cut:.3g}"])
        yield from walk(tree.children_right[node], [*path, f"{name} > {cut:.3g}"])

    return walk(0, [])


def _frame(rows: list[tuple[Any, ...]], **types: Any) -> pd.DataFrame:
    types = {"source": object, "claim": object} | types
    return pd.DataFrame(rows, columns=list(types)).astype(types).reset_index(drop=True)


def _mismatch_terms(
    holds: pd.Series, in_template: pd.Series, scaled: pd.DataFrame
) -> list[tuple[str, float, float]]:
    """Which gaps to its template go with a replicate's outcome being unlike the template's."""
    paired = holds[holds.index.isin(in_template.index, level="template")]
    templates = paired.index.get_level_values("template")
    differs = paired != in_template[templates].to_numpy()
    if not _can_be_modelled(differs):
        return []
    targets = scaled.loc[[(template, REAL, 0) for template in templates]].to_numpy()
    return forward_selection((scaled.loc[paired.index] - targets).abs(), differs)


def find_drivers(outcomes: pd.DataFrame, values: pd.DataFrame, scaled: pd.DataFrame) -> Drivers:
    """`values` and `scaled` hold the characteristics, indexed by data set."""
    real = outcomes[outcomes["source"] == REAL].set_index("template")
    mismatches = []
    predictors = []
    leaves = []
    for (source, claim), rows in outcomes.groupby(["source", "claim"], sort=False):
        holds = rows.set_index(KEYS)["holds"]
        if _can_be_modelled(holds):
            odds = stepwise_logistic(scaled.loc[holds.index], holds)
            predictors += [(source, claim, *term) for term in odds.items()]
            if len(odds):
                chosen = values.loc[holds.index, odds.index]
                leaves += [(source, claim, *leaf) for leaf in tree_leaves(chosen, holds)]
        in_template = real.loc[real["claim"] == claim, "holds"]
        terms = _mismatch_terms(holds, in_template, scaled)
        mismatches += [(source, claim, *term) for term in terms]
    return Drivers(
        mismatches=_frame(mismatches, characteristic=object, slope=float, p=float),
        predictors=_frame(predictors, characteristic=object, log_odds=float),
        trees=_frame(leaves, rule=object, judged="int64", share=float),
    )
