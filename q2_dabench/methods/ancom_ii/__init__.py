"""ANCOM-II: counts, for each feature, the others against which its log-ratio differs.

Paper: Kaul, Mandal, Davidov and Peddada (2017), doi:10.3389/fmicb.2017.02114.
Original: `feature_table_pre_process` and `ANCOM` of the script ANCOM 2.1.

Model. For each pair of the m features, with counts y,

    ln((y_i + 1) / (y_j + 1)) ~ column + covariates + (1 | subject)

is tested for the column: by the rank-sum test for plain groups (`ranks`), and otherwise by a linear
or mixed model (`models`). W_i counts the p_ij that Benjamini and Hochberg's rule rejects among the
m of feature i, where p_ii = 1. A feature is called if W_i > 0.9 (m - 1). There is no p or q.

Departures:
- True ratios are ranked, so ties do not depend on the rounding of logarithms.
- The exact test runs only for the pairs that could change a W (`screen`).
- The tested column is adjusted for the covariates. The script enters it first in a sequential
  table, where it is not.
- An interaction is tested as the script would test the product, adjusted for both columns.
- The effect is the CLR difference of counts plus 1. The script's is kept as `script_effect`.
- Outliers are assigned to their own samples, whatever the samples' order.
- A table with too many pairs is skipped (`limit`).
"""

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import Rows, cache_if_small, derive, per_row
from ...study.abundances import Abundances
from ...study.design import Design
from ...study.options import Options
from ..outcome import NotApplicable, Outcome
from .limit import require_feasible
from .models import model_p_values
from .pairs import bands, rejections
from .screen import rank_p_values
from .zeros import find_outliers, structural_zeros

# The script's settings in Nearing et al. (2022).
MAX_ZERO_SHARE = 0.9
MIN_READS = 1000
CALLING_SHARE = 0.9

MIN_IN_GROUP = 2  # For a variance in each of two groups.


def prepare(data: Abundances) -> Abundances:
    return data  # Every pair's ranks would not fit in memory.


def _without_outliers(counts: Array, design: Design) -> Rows:
    """From here on, NaN marks an outlier."""
    outliers = find_outliers(counts, design.in_second_group)
    return cache_if_small(derive(lambda rows, out: np.where(out, np.nan, rows), counts, outliers))


def _zero_share(counts: Array) -> Array:
    return np.sum(counts == 0, axis=1) / np.sum(~np.isnan(counts), axis=1)


def _published_filters(counts: Rows, design: Design) -> tuple[Array, Array]:
    """The features, and then the samples, that the script keeps."""
    features = per_row(_zero_share, counts) < MAX_ZERO_SHARE
    samples = np.nansum(counts[features], axis=0) >= MIN_READS
    if features.sum() < 2:
        raise NotApplicable("Its own filter leaves under two features with under 90% zeros.")
    cell_sizes = np.bincount(design.cells[samples], minlength=design.cells.max() + 1)
    numbers = sum(not factor.levels for factor in design.factors)
    if cell_sizes.min() < MIN_IN_GROUP * 2**numbers:  # A number's two ends count as two groups.
        raise NotApplicable(f"Its own filter leaves too few samples with {MIN_READS} reads.")
    return features, samples


def _w_statistic(counts: Array, design: Design, alpha: float) -> Array:
    """`counts` include the pseudocount."""

    def p_values(band: slice) -> Array:
        if design.is_plain:
            return rank_p_values(counts, design.in_second_group, alpha, band)
        return model_p_values(np.log(counts), design, band)

    w = np.empty(len(counts))
    for band in bands(len(counts)):
        w[band] = rejections(p_values(band), alpha)
    return w


def _clr_effect(logs: Array, structural: Array, design: Design) -> Array:
    """A structural zero gets the plain log difference, which points away from the empty group."""
    effect = design.estimate(logs - logs.mean(axis=0)).effect[0]
    if structural.any():
        effect[structural] = design.estimate(logs[structural]).effect[0]
    return effect


def _script_effect(counts: Array, design: Design) -> Array:
    """What the script plots. It is unadjusted, and zeros get a CLR of 0, which can reverse it."""
    present = counts > 0
    logs = np.log(np.maximum(counts, 1))
    clr = np.where(present, logs - logs.mean(axis=0, where=present), 0)
    return Design(design.tested, modifier=design.modifier).estimate(clr).effect[0]


def test(data: Abundances, design: Design, options: Options) -> Outcome:
    # That a group lacks a feature is a main effect, and says nothing of an interaction.
    compares_groups = not design.is_numeric and design.modifier is None
    classify_zeros = options.ancom_structural_zeros and compares_groups
    table = _without_outliers(data.counts, design) if classify_zeros else data.counts
    features, samples = _published_filters(table, design)
    design = design.take(samples)
    require_feasible(int(features.sum()), design)

    def filtered(values: Rows) -> Array:
        return values[features].compress(samples, axis=1)

    counts = filtered(table)
    structural = np.zeros(len(counts), bool)
    if classify_zeros:
        structural = structural_zeros(counts, design.in_second_group)
    compared = counts[~structural] + 1
    w = np.full(len(counts), np.inf)  # A structural zero is called without a test.
    w[~structural] = _w_statistic(compared, design, options.alpha)

    note = f"Its own filter drops {np.sum(~samples)} samples under {MIN_READS} reads."
    outcome = Outcome(
        effect=_clr_effect(filtered(data.log_counts), structural, design),
        statistic=w,
        p=np.full(len(w), np.nan),
        q=np.full(len(w), np.nan),
        significant=w > CALLING_SHARE * (len(compared) - 1),
        tested=np.ones(len(w), bool),
        extras={"script_effect": _script_effect(filtered(data.counts), design)},
        samples=int(samples.sum()),
        note="" if samples.all() else note,
    )
    return outcome.to_all_features(features)
