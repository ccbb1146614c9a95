"""ANCOM-II: counts, for each feature, the others against which its log-ratio differs."""

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import Rows, cache_if_small, derive, per_row
from ...stats.rank_tests import EXACT_BELOW
from ...study.abundances import Abundances
from ...study.design import Design
from ...study.options import Options
from ..outcome import NotApplicable, Outcome
from .models import model_p_values
from .pairs import bands, rejections
from .ranks import rank_p_values
from .zeros import find_outliers, structural_zeros

MAX_ZEROS, MIN_READS, CALLING_SHARE = 0.9, 1000, 0.9
# Features squared, times a pair's cost in ranked samples. The limit is about an hour on one core.
MAX_WORK, PAIR_COST, MIXED_MODEL_COST = 5e11, 100, 800


def prepare(data: Abundances) -> Abundances:
    return data  # Every pair's ranks would not fit in memory.


def _own_filters(counts: Rows, design: Design) -> tuple[Array, Array]:
    features = per_row(lambda y: np.sum(y == 0, 1) / np.sum(~np.isnan(y), 1) < MAX_ZEROS, counts)
    samples = np.nansum(counts[features], axis=0) >= MIN_READS
    if features.sum() < 2:
        raise NotApplicable("Its own filter leaves under two features with under 90% zeros.")
    left = design.tested.values[samples]
    if len(left) < 4 or not design.is_numeric and np.bincount(left, minlength=2).min() < 2:
        raise NotApplicable(f"Its own filter leaves too few samples with {MIN_READS} reads.")
    return features, samples


def _require_feasible(features: int, design: Design) -> None:
    n = len(design.matrix)
    cost = (PAIR_COST if design.subjects is None else MIXED_MODEL_COST) + n / 20
    if design.is_plain:
        exact = np.bincount(design.tested.values).max() < EXACT_BELOW
        cost = PAIR_COST + n + exact * n**3 / 150  # As measured, with the pairs that are screened.
    most = int(np.sqrt(MAX_WORK / cost))
    if features > most:
        raise NotApplicable(
            f"It tests every pair of the {features:,} features that pass its filter, which would "
            f"take hours. With these samples its limit is {most:,} features. Raise "
            "`min_prevalence`, or choose a `level`."
        )


def test(data: Abundances, design: Design, options: Options) -> Outcome:
    table: Rows = data.counts
    by_group = options.ancom_structural_zeros and not design.is_numeric
    if by_group:
        outliers = find_outliers(data.counts, design.in_second_group)
        table = cache_if_small(
            derive(lambda rows, out: np.where(out, np.nan, rows), table, outliers)
        )
    features, samples = _own_filters(table, design)
    design = design.take(samples)
    _require_feasible(int(features.sum()), design)
    counts = table[features].compress(samples, axis=1)
    structural = (
        structural_zeros(counts, design.in_second_group)
        if by_group
        else np.zeros(len(counts), bool)
    )

    w = np.full(len(counts), np.inf)
    compared = counts[~structural] + 1
    found = [np.zeros(0)]
    for band in bands(len(compared)):
        if design.is_plain:
            p = rank_p_values(compared, design.in_second_group, options.alpha, band)
        else:
            p = model_p_values(np.log(compared), design, band)
        found.append(rejections(p, options.alpha))
        del p
    w[~structural] = np.concatenate(found)

    # The script's own effect gives zeros a CLR of 0, which can reverse its sign.
    logs = data.log_counts[features].compress(samples, axis=1)
    effect = design.estimate(logs - logs.mean(axis=0)).effect[0]
    if structural.any():
        effect[structural] = design.estimate(logs[structural]).effect[0]
    zeroed = np.log(np.maximum(data.counts[np.ix_(features, samples)], 1))
    seen = data.present[np.ix_(features, samples)]
    zeroed = (zeroed - zeroed.mean(axis=0, where=seen)) * seen
    plotted = Design(design.tested).estimate(zeroed).effect[0]
    no_p = np.full(len(w), np.nan)
    called = w > CALLING_SHARE * (len(compared) - 1)
    note = f"Its own filter drops {np.sum(~samples)} samples under {MIN_READS} reads."
    return Outcome(
        effect, w, no_p, no_p, called, np.ones(len(w), bool), {"script_effect": plotted},
        samples=int(samples.sum()), note="" if samples.all() else note,
    ).to_all_features(features)  # fmt: skip
