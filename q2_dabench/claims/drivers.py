"""Which data characteristics go with a claim's outcome. Exploratory: replicates are related."""

import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS

from ..results.simulation import KEYS, REAL
from .judging import MIN_DATA_SETS

MIN_OF_A_KIND = 5


def _with_intercept(x: pd.DataFrame, names: Any) -> Any:
    return np.column_stack([np.ones(len(x)), x[list(names)]])


def _can_be_modelled(y: pd.Series) -> bool:
    return len(y) >= MIN_DATA_SETS and min(y.sum(), (~y).sum()) >= MIN_OF_A_KIND


def _standardised(x: pd.DataFrame) -> pd.DataFrame:
    x = x.dropna(axis=1).loc[:, lambda own: own.std() > 1e-9]
    return (x - x.mean()) / x.std()


def forward_selection(x: pd.DataFrame, y: pd.Series) -> list[tuple[str, float, float]]:
    """On ranks, add the term with the smallest p while that is under 0.05: its slope and p."""
    x, ranks = _standardised(x.round(9).rank()), (y - y.mean()) / y.std()
    chosen: list[str] = []
    found: list[tuple[str, float, float]] = []
    while len(chosen) < min(x.shape[1], len(y) // 10):
        fits = {
            name: OLS(ranks.to_numpy(), _with_intercept(x, [*chosen, name])).fit()
            for name in x
            if name not in chosen
        }
        p = {name: fit.pvalues[-1] for name, fit in fits.items() if fit.df_model > len(chosen)}
        if not p or p[best := min(p, key=p.__getitem__)] >= 0.05:
            break
        chosen.append(best)
        found.append((best, fits[best].params[-1], p[best]))
        if fits[best].rsquared > 1 - 1e-9:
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
    """A tree of depth 3 with rpart's least node sizes: each leaf's rule, size and share true."""
    sizes = {"min_samples_split": 20, "min_samples_leaf": 7}
    tree = (
        DecisionTreeClassifier(max_depth=3, ccp_alpha=0.01, random_state=0, **sizes).fit(x, y).tree_
    )

    def walk(node: int, path: list[str]) -> Iterator[tuple[str, int, float]]:
        if tree.children_left[node] < 0:
            counts = tree.value[node, 0]
            yield " and ".join(path) or "all", tree.n_node_samples[node], counts[1] / counts.sum()
            return
        name, cut = x.columns[tree.feature[node]], tree.threshold[node]
        yield from walk(tree.children_left[node], [*path, f"{name} ≤ {cut:.3g}"])
        yield from walk(tree.children_right[node], [*path, f"{name} > {cut:.3g}"])

    return walk(0, [])


def _frame(rows: list[tuple[Any, ...]], **types: Any) -> pd.DataFrame:
    types = {"source": object, "claim": object} | types
    return pd.DataFrame(rows, columns=list(types)).astype(types).reset_index(drop=True)


def find_drivers(
    outcomes: pd.DataFrame, values: pd.DataFrame, scaled: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Mismatches, predictors and trees. `values` and `scaled` are indexed by data set."""
    real = outcomes[outcomes["source"] == REAL].set_index(["template", "claim"])["holds"]
    mismatches, predictors, leaves = [], [], []
    for key, own in outcomes.groupby(["source", "claim"], sort=False):
        holds = own.set_index(KEYS)["holds"]
        if _can_be_modelled(holds):
            odds = stepwise_logistic(scaled.loc[holds.index], holds)
            predictors += [(*key, *term) for term in odds.items()]
            if len(odds):
                leaves += [
                    (*key, *leaf)
                    for leaf in tree_leaves(values.loc[holds.index, odds.index], holds)
                ]
        paired = holds[[(template, key[1]) in real.index for template, *_ in holds.index]]
        templates = paired.index.get_level_values("template")
        differs = paired != real[[(template, key[1]) for template in templates]].to_numpy()
        if _can_be_modelled(differs):
            targets = scaled.loc[[(template, REAL, 0) for template in templates]].to_numpy()
            gaps = (scaled.loc[paired.index] - targets).abs()
            mismatches += [(*key, *term) for term in forward_selection(gaps, differs)]
    return (
        _frame(mismatches, characteristic=object, slope=float, p=float),
        _frame(predictors, characteristic=object, log_odds=float),
        _frame(leaves, rule=object, judged="int64", share=float),
    )
