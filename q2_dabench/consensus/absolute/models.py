"""Tests that keep each sample's scale, pooled over the imputed loads by Rubin's rules."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...methods.registry import Method
from ...runtime.arrays import Array
from ...runtime.randomness import stream
from ...runtime.threads import parallel_map
from ...stats.linear import Estimates
from ...stats.ranks import midranks
from ...stats.thinning import thin
from ...study.abundances import Abundances
from ...study.design import Design
from ..estimator.size_factors import PSEUDOCOUNT, as_reads, share_to_keep

TESTS = tuple(
    Method(name, __name__, "", "no other tool", unit)
    for name, unit in {
        "absolute-two-part": "log2 fold change",  # The first gives the reported effect.
        "absolute-log": "difference in log2(abundance + half a read)",
        "absolute-rank": "difference in mean rank, as a share of the samples",
    }.items()
)
THINNINGS = 2  # Per imputation. Their spread tells the noise of thinning from that of the loads.


def _two_part(amounts: Array, design: Design) -> Array:
    """A response whose effect is the change in log2(prevalence x geometric mean where present).

    Unlike a logarithm with a pseudocount, it does not shrink the effect of a feature with zeros.
    """
    present, samples = amounts > 0, amounts.shape[1]
    logs = np.log2(np.where(present, amounts, 1))
    groups = np.ones((2, samples)) if design.is_numeric else np.eye(2)[:, design.tested.values]
    found = present @ groups.T
    means = logs @ groups.T / np.maximum(found, 1)
    centre = means.sum(axis=1) / np.maximum(np.count_nonzero(found, axis=1), 1)
    first, second = (found / groups.sum(axis=1)).T
    where_present = (logs - centre[:, None]) * (2 / np.maximum(first + second, 1e-9))[:, None]
    # A difference over the logarithmic mean is a log ratio. Half a sample keeps it finite.
    first, second = (share + 0.5 / groups.sum(axis=1).min() for share in (first, second))
    logarithmic_mean = first * special.exprel(np.log(second / first))
    return present * (where_present + 1 / (np.log(2) * logarithmic_mean[:, None]))


@dataclass(frozen=True)
class AbsoluteTests:
    """Of one contrast. Loads are those of the analysed features, in natural logarithms."""

    data: Abundances
    design: Design

    def once(self, logs: Array, random: np.random.Generator) -> Estimates:
        """Tests by features, with the loads taken as known."""
        reads = as_reads(self.data)
        sizes = reads.sum(axis=0) / np.exp(logs - logs.mean())
        # Where loads are low, a read stands for fewer cells, and an unchanged rare taxon is found
        # more often. So the groups are thinned to the same reads per cell.
        kept = share_to_keep(sizes, self.design)
        typical = np.median(sizes * kept)
        amounts = thin(reads, kept, random) * (typical / (sizes * kept))
        everywhere = self.data.present.all(axis=1, keepdims=True)
        responses = [
            _two_part(np.where(everywhere, reads * (typical / sizes), amounts), self.design),
            np.log2(amounts + PSEUDOCOUNT),
            midranks(amounts) / len(sizes),
        ]
        estimates = [self.design.estimate(response) for response in responses]
        return Estimates(*map(np.vstack, zip(*estimates, strict=True)))

    def pooled(self, draws: Array, df: float, seed: int) -> Estimates:
        """`df` is that of the model from which the loads were drawn."""

        def run(number: int) -> Array:
            random = stream(seed, "matched reads per cell", number)
            return np.array([self.once(draws[number], random) for _ in range(THINNINGS)])

        effect, se, own_df = np.moveaxis(np.array(parallel_map(run, range(len(draws)))), 2, 0)
        # A feature that one thinning wipes out shows no effect in it.
        tested = np.isfinite(effect * se)
        effect, times = np.where(tested, effect, 0), tested.sum(axis=(0, 1))
        within = np.sum(se**2, axis=(0, 1), where=tested) / times
        thinning = effect.var(axis=1, ddof=1).mean(axis=0) / THINNINGS
        between = np.maximum(effect.mean(axis=1).var(axis=0, ddof=1) - thinning, 0)
        between *= (1 + 1 / len(draws)) * np.ptp(draws, axis=0).any()
        return Estimates(
            effect.mean(axis=(0, 1)),
            np.sqrt(within + between),
            satterthwaite_df(
                within,
                np.sum(own_df, axis=(0, 1), where=tested) / times,
                between,
                1 / (1 / df + 1 / (len(draws) - 1)),
            ),
        )


def satterthwaite_df(first: Array, first_df: Array, second: Array, second_df: float) -> Array:
    """Of the sum of two variances."""
    return (first + second) ** 2 / (first**2 / first_df + second**2 / second_df)


def combined(estimates: Estimates) -> tuple[Array, Array]:
    """The strongest t, and one p-value by the Cauchy rule, which holds for correlated tests."""
    t, p = np.nan_to_num(estimates.t), np.clip(estimates.p, 1e-300, 0.99)
    score = np.take_along_axis(t, np.abs(t).argmax(axis=0)[None], axis=0)[0]
    tested = np.isfinite(p)
    cauchy = np.sum(1 / np.tan(np.pi * p), axis=0, where=tested) / tested.sum(axis=0)
    return score, np.where(score * estimates.effect[0] < 0, 1, np.arctan2(1, cauchy) / np.pi)
