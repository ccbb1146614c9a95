"""Whether a method's calls recur across studies more than by chance (Nearing et al., Table 2).

A taxon's overlap is the number of studies that call it. The statistic is the mean overlap of the
taxa that are called at all. By chance, each study calls each taxon it tested independently, at the
study's call rate.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..study.errors import InputError, listing

KEYS = ["study", "method", "feature-id"]
DRAWS = 999  # The smallest p is 0.001.
PREVALENCE_BINS = 5
TAXA_AT_ONCE = 500  # Bounds the memory of the draws, at 2 MB a study.
ROUNDING = 1e-9


class Chance(NamedTuple):
    expected: float  # The mean overlap.
    p: float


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
    features, _ = pd.factorize(rows["feature-id"], sort=True)
    studies, _ = pd.factorize(rows["study"], sort=True)
    wide = np.full((features.max() + 1, studies.max() + 1), np.nan)
    wide[features, studies] = values.to_numpy(float)
    return wide


def _rates_by_prevalence(called: Array, prevalence: Array) -> Array:
    """Each taxon's chance is the call rate of similarly prevalent taxa in its study."""
    bins = np.ceil(pd.DataFrame(prevalence).rank(pct=True).to_numpy() * PREVALENCE_BINS)
    rates = np.zeros(called.shape)
    for number in range(1, PREVALENCE_BINS + 1):
        members = bins == number
        rate = np.sum(members & (called == 1), axis=0) / np.maximum(members.sum(axis=0), 1)
        rates = np.where(members, rate, rates)
    return rates


def _against_chance(rates: Array, observed: float, random: np.random.Generator) -> Chance:
    """The expected mean overlap, and the share of random draws that reach the observed one."""
    if np.isnan(observed):
        return Chance(np.nan, np.nan)
    called_anywhere = 1 - np.prod(1 - rates, axis=1)
    expected = rates.sum() / called_anywhere.sum()
    calls = np.zeros(DRAWS)
    taxa_called = np.zeros(DRAWS)
    for block in np.array_split(rates, len(rates) // TAXA_AT_ONCE + 1):
        drawn = random.random((rates.shape[1], DRAWS, len(block)), np.float32) < block.T[:, None]
        calls += drawn.sum(axis=(0, 2))
        taxa_called += drawn.any(axis=0).sum(axis=1)
    # Ties count, so the lowest possible overlap has p = 1. The paper's script left them out.
    reaches = calls >= observed * taxa_called - ROUNDING
    counted = (taxa_called > 0) | (observed == 1)
    return Chance(expected, (1 + np.sum(reaches & counted)) / (1 + DRAWS))


def _direction_agreement(called: Array, directions: Array) -> float:
    """Of all pairs of calls of one taxon, the share that have the same direction."""
    signs = np.where(called == 1, directions, 0)
    overlap = np.sum(called == 1, axis=1)
    opposed_pairs = np.sum(signs > 0, axis=1) @ np.sum(signs < 0, axis=1)
    pairs = overlap @ (overlap - 1) / 2
    return 1 - opposed_pairs / pairs


def _overlap_chances(rates: Array) -> Array:
    """Taxa by n: the chance that exactly n studies call it. Each study in turn adds one or none."""
    chances = np.zeros((len(rates), rates.shape[1] + 1))
    chances[:, 0] = 1
    for rate in rates.T[..., None]:
        chances = chances * (1 - rate) + np.roll(chances, 1, axis=1) * rate
    return chances


def _one_method(
    rows: pd.DataFrame, random: np.random.Generator
) -> tuple[dict[str, float], list[tuple[int, int, float]]]:
    """Its row of Table 2 and, for each n, how many taxa n studies call: observed and expected."""
    called = _wide(rows, rows["significant"])
    overlap = np.sum(called == 1, axis=1)
    observed = overlap.sum() / np.count_nonzero(overlap)
    rates = np.where(np.isnan(called), 0, np.nanmean(called, axis=0))
    chance = _against_chance(rates, observed, random)
    agreement = np.nan
    if "direction" in rows:
        agreement = _direction_agreement(called, _wide(rows, rows["direction"]))
    matched = Chance(np.nan, np.nan)
    if "prevalence" in rows:
        matched_rates = _rates_by_prevalence(called, _wide(rows, rows["prevalence"]))
        matched = _against_chance(matched_rates, observed, random)
    summary = {
        "significant_features": np.count_nonzero(overlap),
        "max_overlap": overlap.max(),
        "mean_expected": chance.expected,
        "mean_observed": observed,
        "fold_difference": observed / chance.expected,
        "p": chance.p,
        "direction_agreement": agreement,
        "mean_expected_matched": matched.expected,
        "p_matched": matched.p,
    }
    chances = _overlap_chances(rates)
    sizes = range(1, rates.shape[1] + 1)
    return summary, [(n, np.sum(overlap == n), chances[:, n].sum()) for n in sizes]


def consistency_tables(calls: pd.DataFrame, random_seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 2, and the observed and expected number of features called in n studies (Fig. 5)."""
    _check(calls)
    summaries = []
    overlaps = []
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
