"""The methods' behaviour over many data sets (Nearing et al., Figs. 1 to 3)."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..results import CONSENSUS, ComparisonResult, ConsensusResult
from ..results.record import run_record
from ..study.errors import InputError
from ..study.options import Options
from .combination import names_of
from .overlap import overlap_tables

MIN_TO_CORRELATE = 4


def _characteristics(result: ConsensusResult) -> dict[str, float]:
    depths = result.samples["depth"] * (1 if result.run["are_reads"] else np.nan)
    return {
        "samples": len(depths),
        "median_depth": depths.quantile(0.5),
        "depth_range": depths.max() - depths.min(),
        "depth_variation": depths.std() / depths.mean(),
    } | {name: result.run[name] for name in ("sparsity", "richness", "rare_share", "r2")}


def _behaviour(features: pd.DataFrame, called: Any) -> dict[str, float]:
    """What one method calls. A "true" feature is one that separates the groups on its own."""
    chosen = features[called]
    row = {
        "calls": len(chosen),
        "percent_called": 100 * called.mean(),
        "median_share": chosen["mean_share"].quantile(0.5),
        "median_prevalence": chosen["prevalence"].quantile(0.5),
    }
    for scale in ("relative", "clr"):
        aurocs = features[f"auroc_{scale}"]
        row[f"auroc_{scale}"] = aurocs[called].mean()
        for cut in (70, 90):
            true = aurocs.to_numpy() > cut / 100
            hits = np.sum(true & called) if aurocs.notna().any() else np.nan
            row[f"precision_{scale}_{cut}"] = hits / called.sum()
            row[f"recall_{scale}_{cut}"] = hits / true.sum()
            row[f"f1_{scale}_{cut}"] = 2 * hits / (called.sum() + true.sum())
    return row


def _correlations(datasets: pd.DataFrame, methods: pd.DataFrame) -> pd.DataFrame:
    rows, characteristics = [], datasets.set_index("dataset")
    for (method, own), name in product(methods.groupby("method", sort=False), characteristics):
        pairs = own.join(characteristics[name], on="dataset")[["percent_called", name]].dropna()
        usable = len(pairs) >= MIN_TO_CORRELATE and pairs.nunique().min() > 1
        rows.append(
            (method, name, *(stats.spearmanr(pairs.to_numpy()) if usable else [np.nan] * 2))
        )
    return pd.DataFrame(rows, columns=["method", "characteristic", "rho", "p"])


def compare(results: Sequence[ConsensusResult], names: Sequence[str] | None) -> ComparisonResult:
    if not results:
        raise InputError("`results` is empty. Give at least one consensus result.")
    datasets, methods = [], []
    for name, result in zip(names_of(results, names), results, strict=True):
        datasets.append({"dataset": name} | _characteristics(result))
        # Every method lists the features and contrasts in the order of `features`.
        lists = [*result.tests.groupby("method", sort=False), (CONSENSUS, result.features)]
        with np.errstate(invalid="ignore"):
            methods += [
                {"dataset": name, "method": method}
                | _behaviour(result.features, rows["significant"].to_numpy())
                for method, rows in lists
            ]
    described, behaviour = pd.DataFrame(datasets), pd.DataFrame(methods)
    notes = []
    if len(results) < 10:
        notes.append(
            f"Correlations need {MIN_TO_CORRELATE} data sets, and say little with under ten."
        )
    run = run_record(Options(), notes=notes)
    return ComparisonResult(
        described, behaviour, _correlations(described, behaviour), *overlap_tables(results), run
    )
