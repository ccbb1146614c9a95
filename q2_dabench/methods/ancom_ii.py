"""ANCOM-II: counts, for each feature, the others against which its log-ratio differs."""

import numpy as np

from ..runtime.arrays import Array
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .ancom_ii_models import model_p_values
from .ancom_ii_ranks import rank_p_values, rejections
from .ancom_ii_zeros import find_outliers, structural_zeros
from .outcome import NotApplicable, Outcome

MOST_ZEROS, FEWEST_READS, CALLING_SHARE = 0.9, 1000, 0.9


def prepare(data: Abundances) -> Abundances:
    return data  # Every pair's ranks would not fit in memory.


def _own_filters(counts: Array, design: Design) -> tuple[Array, Array]:
    features = np.sum(counts == 0, axis=1) / np.sum(~np.isnan(counts), axis=1) < MOST_ZEROS
    samples = np.nansum(counts[features], axis=0) >= FEWEST_READS
    if features.sum() < 2:
        raise NotApplicable("Its own filter leaves under two features with under 90% zeros.")
    left = design.tested.values[samples]
    if len(left) < 4 or not design.is_numeric and np.bincount(left, minlength=2).min() < 2:
        raise NotApplicable(f"Its own filter leaves too few samples with {FEWEST_READS} reads.")
    return features, samples


def test(data: Abundances, design: Design, options: Options) -> Outcome:
    counts, by_group = data.counts, options.ancom_structural_zeros and not design.is_numeric
    if by_group:
        counts = np.where(find_outliers(counts, design.second), np.nan, counts)
    features, samples = _own_filters(counts, design)
    counts, design = counts[np.ix_(features, samples)], design.take(samples)
    structural = (
        structural_zeros(counts, design.second) if by_group else np.zeros(len(counts), bool)
    )

    w = np.full(len(counts), np.inf)
    compared = counts[~structural] + 1
    if design.is_plain:
        p = rank_p_values(compared, design.second, options.alpha)
    else:
        p = model_p_values(np.log(compared), design)
    w[~structural] = rejections(p, options.alpha)

    # The script's own effect gives zeros a CLR of 0, which can reverse its sign.
    logs = data.log_counts[np.ix_(features, samples)]
    effect = design.estimate(logs - logs.mean(axis=0)).effect[0]
    if structural.any():
        effect[structural] = design.estimate(logs[structural]).effect[0]
    zeroed = np.log(np.maximum(data.counts[np.ix_(features, samples)], 1))
    seen = data.present[np.ix_(features, samples)]
    zeroed = (zeroed - zeroed.mean(axis=0, where=seen)) * seen
    plotted = Design(design.tested).estimate(zeroed).effect[0]
    no_p = np.full(len(w), np.nan)
    called = w > CALLING_SHARE * (len(compared) - 1)
    note = f"Its own filter drops {np.sum(~samples)} samples under {FEWEST_READS} reads."
    return Outcome(
        effect, w, no_p, no_p, called, np.ones(len(w), bool), {"script_effect": plotted},
        samples=int(samples.sum()), note="" if samples.all() else note,
    ).spread(features)  # fmt: skip
