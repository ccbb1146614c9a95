"""ALDEx2: tests on the CLR values of Dirichlet draws, averaged over the draws.

Paper: Fernandes et al. (2014), doi:10.1186/2049-2618-2-15.
Original: `aldex.clr`, then `aldex.ttest` and `aldex.effect`, or `aldex.glm`, of ALDEx2 1.18.0.

Model. In each of 128 instances, each sample's proportions are drawn and centred:

    proportions ~ Dirichlet(counts + 1/2),    clr = log2(proportions) - their mean over features.

Each instance gets Wilcoxon's rank-sum or signed-rank test or, with covariates, a numeric column or
an interaction, a linear model of clr, with a fixed term for each subject. p and q are the means of
the instances' p and q.

Departures:
- The effect size uses up to 4,096 random pairs, not 10,000.
- With subjects, the effect is the median difference within a subject.
- With covariates, q is Benjamini and Hochberg's. The original's column of that name holds Holm's.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Derived, is_large, per_row
from ..runtime.randomness import stream
from ..runtime.threads import parallel_map, row_blocks
from ..stats.gamma_draws import HalfShiftedGammas
from ..stats.pvalues import benjamini_hochberg, normal_p, student_p
from ..stats.rank_tests import EXACT_BELOW, exact_rank_sum_p, exact_signed_rank_p
from ..stats.ranks import untied_rank_sums, untied_ranks
from ..stats.residualise import Residualiser
from ..stats.selection import order_statistic
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p

INSTANCES = 128
MAX_PAIRS = 32  # Per instance, for the effect size. More would not change its second digit.
TINY = np.float32(1e-30)  # Keeps a ratio finite where two draws are equal.
MAX_KEPT_VALUES = 2**25  # Beyond this, instances are drawn again rather than kept.


class _Tests(NamedTuple):
    effect: Array  # In natural logarithms.
    statistic: Array
    p: Array  # Instances by features.


class Instances:
    """The Monte Carlo instances. Each has its own random stream, so they can come in any order."""

    def __init__(self, data: Abundances) -> None:
        self.seed = data.seed
        self.shape = data.counts.shape
        self.blocks = row_blocks(*self.shape)
        self.gammas = parallel_map(lambda rows: HalfShiftedGammas(data.counts[rows]), self.blocks)
        self.keeps = INSTANCES * data.counts.size <= MAX_KEPT_VALUES
        self.one_at_a_time = is_large(data.counts)
        self._kept: dict[int, list[Array]] = {}

    def _draw(self, instance: int) -> list[Array]:
        """CLR values in natural logarithms, by block. The CLR of gammas is the Dirichlet's."""

        def block(number: int) -> tuple[Array, Array]:
            gammas = self.gammas[number].draw(stream(self.seed, "aldex2", instance, number))
            logs = np.log(gammas, out=gammas)
            return logs, np.ones(len(logs), np.float32) @ logs

        logs, sums = zip(*parallel_map(block, range(len(self.blocks))), strict=True)
        means = (np.sum(sums, axis=0, dtype=float) / self.shape[0]).astype(np.float32)
        return parallel_map(lambda part: np.subtract(part, means, out=part), logs)

    def summarise(self, function: Callable[[int, Array], tuple], *widths: int) -> list[Array]:
        """`function` of each instance's number and rows. Its results are features by `widths`.

        Returns them as features by instances by width.
        """
        results = [np.empty((self.shape[0], INSTANCES, width), np.float32) for width in widths]

        def of_instance(instance: int) -> None:
            clr = self._kept.get(instance) or self._draw(instance)
            if self.keeps:
                self._kept[instance] = clr

            def block(number: int) -> None:
                for result, part in zip(results, function(instance, clr[number]), strict=True):
                    result[self.blocks[number], instance] = part.reshape(len(part), -1)

            parallel_map(block, range(len(clr)))

        at_once = 1 if self.one_at_a_time else INSTANCES
        for first in range(0, INSTANCES, at_once):
            parallel_map(of_instance, range(first, first + at_once))
        return results


def prepare(data: Abundances) -> Instances:
    return Instances(data)


def _median(values: Array) -> Array:
    """Per feature, over instances and pairs."""
    rows = values.reshape(len(values), -1)
    return order_statistic(rows, rows.shape[1] // 2)


def _random_members(members: Array, how_many: int, random: np.random.Generator) -> Array:
    """For each instance, a few of them."""
    return random.permuted(np.tile(members, (INSTANCES, 1)), axis=1)[:, :how_many]


def _rank_sum_p(sums: Array, second: Array) -> Array:
    n = len(second)
    n2 = int(second.sum())
    if max(n2, n - n2) < EXACT_BELOW:
        return exact_rank_sum_p(n, n2)[sums.astype(int)]
    mean = n2 * (n + 1) / 2
    variance = n2 * (n - n2) * (n + 1) / 12
    return normal_p((sums - mean) / np.sqrt(variance))


def _signed_rank_p(sums: Array, pairs: int) -> Array:
    if pairs < EXACT_BELOW:
        return exact_signed_rank_p(pairs)[sums.astype(int)]
    total = pairs * (pairs + 1) / 2
    variance = total * (2 * pairs + 1) / 12
    return normal_p((sums - total / 2) / np.sqrt(variance))


def _by_instance(summary: Array) -> Array:
    """A summary of width 1, as instances by features."""
    return summary[..., 0].T.astype(float)


def _median_differences(values: Array) -> tuple[Array, Array]:
    """`values` is features by instances by samples: some of the first group, as many of the second.

    Each instance drew its samples at random, so a shift along the instances gives random partners.
    """
    pairs = values.shape[-1] // 2
    between = values[..., pairs:] - values[..., :pairs]
    within = np.abs(values - np.roll(values, 1, axis=1))
    larger = np.maximum(within[..., :pairs], within[..., pairs:])
    unrelated = np.roll(larger, 2, axis=1)  # Shares no instance with the difference it divides.
    return _median(between), _median(between / (unrelated + TINY))


def _unpaired(instances: Instances, design: Design) -> _Tests:
    """The effect is the median difference of random pairs, one sample from each group.

    The statistic first divides each by the larger of two random differences within a group.
    """
    second = design.in_second_group
    random = stream(instances.seed, "aldex2 effect")
    pairs = min(second.sum(), (~second).sum(), MAX_PAIRS)
    drawn = [_random_members(np.flatnonzero(group), pairs, random) for group in (~second, second)]
    columns = np.hstack(drawn)
    middle = second.sum() * (len(second) + 1) // 2  # Less this, single precision holds the sums.

    def summary(instance: int, clr: Array) -> tuple[Array, Array]:
        return untied_rank_sums(clr, second) - middle, clr.take(columns[instance], axis=1)

    sums, values = instances.summarise(summary, 1, 2 * pairs)
    in_blocks = Derived(values.__getitem__, (len(values), values[0].size))
    effect, statistic = per_row(_median_differences, in_blocks)
    return _Tests(effect, statistic, _rank_sum_p(_by_instance(sums) + middle, second))


def _paired(instances: Instances, design: Design) -> _Tests:
    """The effect is the median difference within a subject; the statistic divides by their SD."""
    pairs = int(design.varies_within_block.sum())
    drawn = _random_members(np.arange(pairs), MAX_PAIRS, stream(instances.seed, "aldex2 effect"))

    def summary(instance: int, clr: Array) -> tuple[Array, Array, Array]:
        differences = design.differences(clr).astype(np.float32)
        ranks = untied_ranks(np.abs(differences))
        positive_sums = np.where(differences > 0, ranks, 0).sum(axis=1)
        return positive_sums, differences[:, drawn[instance]], differences.std(axis=1, ddof=1)

    sums, differences, sd = instances.summarise(summary, 1, drawn.shape[1], 1)
    return _Tests(
        effect=_median(differences),
        statistic=_median(differences / (sd + TINY)),
        p=_signed_rank_p(_by_instance(sums), pairs),
    )


def _glm(instances: Instances, design: Design) -> _Tests:
    """The mean slope and t, by regression on what the other terms leave of the tested one."""
    df = len(design.matrix) - design.blocked_matrix.shape[1]
    groups = np.zeros(len(design.matrix), int) if design.blocks is None else design.blocks
    others = Residualiser(groups, design.nuisance)
    tested = others.residuals(design.matrix[:, design.tested_columns].T)[0]
    squares = tested @ tested

    def summary(instance: int, clr: Array) -> tuple[Array, Array]:
        values = others.residuals(clr.astype(float))
        slope = values @ tested / squares
        rss = np.einsum("fs,fs->f", values, values) - slope**2 * squares
        se = np.sqrt(rss / df / squares)
        return slope / design.tested_sd, slope / se

    effect, t = map(_by_instance, instances.summarise(summary, 1, 1))
    return _Tests(effect.mean(axis=0), t.mean(axis=0), student_p(t, df))


def test(instances: Instances, design: Design, options: Options) -> Outcome:
    samples = None
    if len(design.terms) > 1 or design.is_numeric:
        tests = _glm(instances, design)
    elif design.blocks is None:
        tests = _unpaired(instances, design)
    else:
        tests = _paired(instances, design)
        samples = design.paired_samples
    p = tests.p.mean(axis=0)
    q = benjamini_hochberg(tests.p).mean(axis=0)  # Not the adjustment of the mean p.
    outcome = from_p(tests.effect / np.log(2), tests.statistic, p, options.alpha, q)
    return replace(outcome, samples=samples)
