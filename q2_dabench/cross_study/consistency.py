"""Whether a method's calls recur across studies more than by chance (Nearing et al., Table 2)."""

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..study.errors import InputError, listing

KEYS = ["study", "method", "feature-id"]
DRAWS, PREVALENCE_BINS = 999, 5


def _check(calls: pd.DataFrame) -> None:
    if absent := [name for name in (*KEYS, "significant") if name not in calls]:
        raise InputError(f"`calls` lacks the columns {listing(absent)}.")
    if calls["study"].nunique() < 2:
        raise InputError(
            f"`calls` has only the study {listing(calls['study'].unique())}. Give two or more."
        )
    if calls.duplicated(KEYS).any():
        raise InputError(
            f"`calls` has several rows for {listing(calls[calls.duplicated(KEYS)].iloc[0][KEYS])}."
        )
    values = calls["significant"].dropna()
    if len(strays := values[~values.isin([True, False])].unique()):
        raise InputError(f"`significant` must be True, False or empty, not {listing(strays)}.")


def _wide(rows: pd.DataFrame, values: pd.Series) -> Array:
    """Features by studies, NaN where a study did not test the feature."""
    features, studies = (pd.factorize(rows[key], sort=True)[0] for key in ("feature-id", "study"))
    wide = np.full((features.max() + 1, studies.max() + 1), np.nan)
    wide[features, studies] = values.to_numpy(float)
    return wide


def _rates_by_prevalence(called: Array, prevalence: Array) -> Array:
    """Each taxon's chance is the call rate of similarly prevalent taxa in its study."""
    bins = np.ceil(pd.DataFrame(prevalence).rank(pct=True).to_numpy() * PREVALENCE_BINS)
    rates = np.zeros(called.shape)
    for members in (bins == number for number in range(1, PREVALENCE_BINS + 1)):
        rates += (
            members * np.sum(members & (called == 1), axis=0) / np.maximum(members.sum(axis=0), 1)
        )
    return rates


def _against_chance(
    rates: Array, observed: float, random: np.random.Generator
) -> tuple[float, float]:
    """The expected mean overlap, and the share of random draws that reach the observed one."""
    if np.isnan(observed):
        return np.nan, np.nan
    expected = rates.sum() / np.sum(1 - np.prod(1 - rates, axis=1))
    calls, features = np.zeros((2, DRAWS))
    for block in np.array_split(rates, len(rates) // 500 + 1):
        drawn = random.random((rates.shape[1], DRAWS, len(block)), np.float32) < block.T[:, None]
        calls += drawn.sum(axis=(0, 2))
        features += drawn.any(axis=0).sum(axis=1)
    # Ties count, so the lowest possible overlap has p = 1. The paper's script left them out.
    reached = np.sum(calls >= observed * features - 1e-9, where=(features > 0) | (observed == 1))
    return expected, (1 + reached) / (1 + DRAWS)


def _one_method(
    rows: pd.DataFrame, random: np.random.Generator
) -> tuple[dict[str, float], list[tuple]]:
    called = _wide(rows, rows["significant"])
    overlap = np.sum(called == 1, axis=1)
    observed = overlap.sum() / np.count_nonzero(overlap)
    rates = np.where(np.isnan(called), 0, np.nanmean(called, axis=0))
    expected, p = _against_chance(rates, observed, random)
    summary = {
        "significant_features": np.count_nonzero(overlap),
        "max_overlap": overlap.max(),
        "mean_expected": expected,
        "mean_observed": observed,
        "fold_difference": observed / expected,
        "p": p,
    } | dict.fromkeys(["direction_agreement", "mean_expected_matched", "p_matched"], np.nan)
    if "direction" in rows:
        signs = np.where(called == 1, _wide(rows, rows["direction"]), 0)
        up, down = np.sum(signs > 0, axis=1), np.sum(signs < 0, axis=1)
        summary["direction_agreement"] = 1 - 2 * (up @ down) / (overlap @ (overlap - 1))
    if "prevalence" in rows:
        matched = _rates_by_prevalence(called, _wide(rows, rows["prevalence"]))
        summary["mean_expected_matched"], summary["p_matched"] = _against_chance(
            matched, observed, random
        )

    chances = np.eye(1, rates.shape[1] + 1).repeat(len(rates), axis=0)
    for rate in rates.T[..., None]:
        chances = chances * (1 - rate) + np.roll(chances, 1, axis=1) * rate
    sizes = range(1, rates.shape[1] + 1)
    return summary, [(n, np.sum(overlap == n), chances[:, n].sum()) for n in sizes]


def consistency_tables(calls: pd.DataFrame, random_seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 2, and the observed and expected number of features called in n studies (Fig. 5)."""
    _check(calls)
    summaries, overlaps = [], []
    with np.errstate(invalid="ignore", divide="ignore"):
        for method, rows in calls.dropna(subset="significant").groupby("method", sort=False):
            summary, overlap = _one_method(rows, stream(random_seed, f"consistency {method}"))
            summaries.append({"method": method} | summary)
            overlaps += [(method, *row) for row in overlap]
    table = pd.DataFrame(summaries).sort_values(
        ["fold_difference", "method"], ascending=[False, True]
    )
    overlap_table = pd.DataFrame(overlaps, columns=["method", "studies", "features", "expected"])
    return table.reset_index(drop=True), overlap_table
