"""Tests that keep each sample's scale, pooled over the imputed loads by Rubin's rules."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ...methods.registry import Method
from ...runtime.arrays import Array
from ...runtime.randomness import stream
from ...runtime.threads import parallel_map
from ...stats.cauchy import cauchy_combination
from ...stats.linear import Estimates
from ...stats.pooling import rubins_rules
from ...stats.ranks import midranks
from ...stats.thinning import thin
from ...study.abundances import Abundances
from ...study.design import Design
from ..estimator.panel import PSEUDOCOUNT
from ..estimator.size_factors import as_reads, share_to_keep

EFFECT_UNITS = {
    "absolute-two-part": "log2 fold change",
    "absolute-log": "difference in log2(abundance + half a read)",
    "absolute-rank": "difference in mean rank, as a share of the samples",
}
TESTS = tuple(
    Method(name, __name__, "", "no other tool", unit) for name, unit in EFFECT_UNITS.items()
)
TWO_PART = 0  # The place in `TESTS` of the test whose effect is reported.
THINNINGS = 2  # Per imputation. Their variance tells the noise of thinning from that of the loads.
TINY_PREVALENCE = 1e-9  # Stands in for 0, as a divisor, where a feature is in no sample.


def _two_part(amounts: Array, design: Design) -> Array:
    """A response whose effect is the change in log2(prevalence x geometric mean where present).

    In group g, let a feature have the prevalence p_g, and the mean log2 amount m_g where present.
    The change to estimate is

        D = (m_2 - m_1) + log2(p_2 / p_1).

    A sample with the amount a gets the response

        y = (log2 a - c) / p + 1 / (L ln 2)    if a > 0, and otherwise y = 0,

    where c = (m_1 + m_2) / 2, p = (p_1 + p_2) / 2, and L = (p_2 - p_1) / ln(p_2 / p_1) is the
    logarithmic mean of the prevalences. A group's mean response is p_g ((m_g - c) / p + 1 /
    (L ln 2)). As m_2 - c = c - m_1 = (m_2 - m_1) / 2, the groups' first terms differ by m_2 - m_1,
    and by the definition of L their second terms differ by log2(p_2 / p_1). So the difference in
    mean response is D, and a linear model can adjust it for covariates and subjects.

    Half a sample is added to both prevalences in L, so that it is finite where a group lacks the
    feature. For a numeric column both groups are the whole study, and the slope is that of D to
    first order. Unlike a logarithm with a pseudocount, zeros do not shrink the effect.
    """
    present = amounts > 0
    logs = np.log2(np.where(present, amounts, 1))
    if design.is_numeric:
        in_group = np.ones((2, amounts.shape[1]))
    else:
        in_group = np.eye(2)[:, design.tested.values]
    group_sizes = in_group.sum(axis=1)

    occurrences = present @ in_group.T
    mean_logs = logs @ in_group.T / np.maximum(occurrences, 1)
    groups_with_feature = np.count_nonzero(occurrences, axis=1)
    centre = mean_logs.sum(axis=1) / np.maximum(groups_with_feature, 1)
    prevalences = occurrences / group_sizes
    inverse_prevalence = 2 / np.maximum(prevalences.sum(axis=1), TINY_PREVALENCE)
    amount_part = (logs - centre[:, None]) * inverse_prevalence[:, None]

    half_a_sample = 0.5 / group_sizes.min()
    p_1, p_2 = (prevalences + half_a_sample).T
    logarithmic_mean = p_1 * special.exprel(np.log(p_2 / p_1))  # Also where they are equal.
    presence_part = 1 / (np.log(2) * logarithmic_mean[:, None])
    return np.where(present, amount_part + presence_part, 0)


def stacked(estimates: list[Estimates]) -> Estimates:
    """With one more axis in front."""
    return Estimates(
        effect=np.array([estimate.effect for estimate in estimates]),
        se=np.array([estimate.se for estimate in estimates]),
        df=np.array([estimate.df for estimate in estimates]),
    )


def row_of(estimates: Estimates, row: int) -> Estimates:
    return Estimates(estimates.effect[row], estimates.se[row], estimates.df[row])


@dataclass(frozen=True)
class AbsoluteTests:
    """Of one contrast. Loads are those of the analysed features, in natural logarithms."""

    data: Abundances
    design: Design

    def given_loads(self, log_loads: Array, random: np.random.Generator) -> Estimates:
        """Tests by features, with the loads taken as known."""
        reads = as_reads(self.data)
        reads_per_cell = reads.sum(axis=0) / np.exp(log_loads - log_loads.mean())
        # Where loads are low, a read stands for fewer cells, and an unchanged rare taxon is found
        # more often. So the groups are thinned to the same reads per cell.
        share_kept = share_to_keep(reads_per_cell, self.design)
        thinned_per_cell = reads_per_cell * share_kept
        # Amounts are in the reads of a typical sample, the unit in which the pseudocount is small.
        typical = np.median(thinned_per_cell)
        amounts = thin(reads, share_kept, random) * (typical / thinned_per_cell)
        # A feature with no zeros is found equally often already, and thinning would add noise.
        has_no_zeros = self.data.present.all(axis=1, keepdims=True)
        unthinned = reads * (typical / reads_per_cell)
        responses = [
            _two_part(np.where(has_no_zeros, unthinned, amounts), self.design),
            np.log2(amounts + PSEUDOCOUNT),
            midranks(amounts) / len(log_loads),
        ]
        return stacked([row_of(self.design.estimate(response), 0) for response in responses])

    def pooled(self, draws: Array, model_df: float, seed: int) -> Estimates:
        """Over `draws` of the log loads. `model_df` is that of the model that they came from."""
        imputations = len(draws)

        def test_draw(number: int) -> Estimates:
            random = stream(seed, "matched reads per cell", number)
            return stacked([self.given_loads(draws[number], random) for _ in range(THINNINGS)])

        # Imputations by thinnings by tests by features.
        runs = stacked(parallel_map(test_draw, range(imputations)))
        # A feature that one thinning wipes out shows no effect in it.
        is_tested = np.isfinite(runs.effect * runs.se)
        effects = np.where(is_tested, runs.effect, 0)
        times_tested = is_tested.sum(axis=(0, 1))

        # The standard errors hold the noise of thinning already, so it must not count again.
        from_thinning = effects.var(axis=1, ddof=1).mean(axis=0) / THINNINGS
        between = np.maximum(effects.mean(axis=1).var(axis=0, ddof=1) - from_thinning, 0)
        if not np.ptp(draws, axis=0).any():  # Every load was measured.
            between = np.zeros_like(between)
        return rubins_rules(
            effects.mean(axis=(0, 1)),
            within=np.sum(runs.se**2, axis=(0, 1), where=is_tested) / times_tested,
            within_df=np.sum(runs.df, axis=(0, 1), where=is_tested) / times_tested,
            between=between,
            # It has the error of the load model's variance, and that of having few draws.
            between_df=1 / (1 / model_df + 1 / (imputations - 1)),
            imputations=imputations,
        )


class CombinedTest(NamedTuple):
    score: Array  # The t of the strongest test.
    p: Array


def combine_tests(estimates: Estimates) -> CombinedTest:
    """From tests by features. There is no evidence if the strongest opposes the reported effect."""
    t = np.nan_to_num(estimates.t)
    strongest = np.abs(t).argmax(axis=0)
    score = t[strongest, np.arange(t.shape[1])]
    is_opposed = score * estimates.effect[TWO_PART] < 0
    return CombinedTest(score, np.where(is_opposed, 1, cauchy_combination(estimates.p)))
