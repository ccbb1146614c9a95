"""ALDEx2: tests on the CLR values of Dirichlet draws, averaged over the draws."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import Derived, is_large, per_row
from ..runtime.randomness import stream
from ..runtime.threads import parallel_map, row_blocks
from ..stats.gamma_draws import HalfShiftedGammas
from ..stats.pvalues import benjamini_hochberg, normal_p, student_p
from ..stats.rank_tests import EXACT_BELOW, exact_rank_sum_p, exact_signed_rank_p
from ..stats.ranks import untied_rank_sums, untied_ranks
from ..stats.residualise import Adjustment
from ..stats.selection import order_statistic
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p

INSTANCES = 128
MAX_PAIRS = 32  # Per instance, for the effect size. More would not change its second digit.
TINY = np.float32(1e-30)  # Keeps a ratio finite where two draws are equal.
MAX_KEPT_VALUES = 2**25  # Beyond this, instances are drawn again rather than kept.


class Instances:
    """The Monte Carlo instances. Each has its own random stream, so they can come in any order."""

    def __init__(self, data: Abundances) -> None:
        self.seed, self.shape = data.seed, data.counts.shape
        self.blocks = row_blocks(*self.shape)
        self.gammas = parallel_map(lambda rows: HalfShiftedGammas(data.counts[rows]), self.blocks)
        self.keeps = INSTANCES * data.counts.size <= MAX_KEPT_VALUES
        self.one_at_a_time = is_large(data.counts)
        self._kept: dict[int, list[Array]] = {}

    def _draw(self, instance: int) -> list[Array]:
        """CLR values in natural logarithms, by block."""

        def block(number: int) -> tuple[Array, Array]:
            logs = self.gammas[number].draw(stream(self.seed, "aldex2", instance, number))
            return np.log(logs, out=logs), np.ones(len(logs), np.float32) @ logs

        logs, sums = zip(*parallel_map(block, range(len(self.blocks))), strict=True)
        means = (np.sum(sums, axis=0, dtype=float) / self.shape[0]).astype(np.float32)
        return parallel_map(lambda part: np.subtract(part, means, out=part), logs)

    def summarise(self, function: Callable[[int, Array], tuple], *widths: int) -> list[Array]:
        """`function` of each instance's number and rows. Its results are features by `widths`.

        Returns them as features by instances by width.
        """
        results = [np.empty((self.shape[0], INSTANCES, width), np.float32) for width in widths]

        def one(instance: int) -> None:
            clr = self._kept.get(instance) or self._draw(instance)
            if self.keeps:
                self._kept[instance] = clr

            def block(number: int) -> None:
                for result, part in zip(results, function(instance, clr[number]), strict=True):
                    result[self.blocks[number], instance] = part.reshape(len(part), -1)

            parallel_map(block, range(len(clr)))

        at_once = 1 if self.one_at_a_time else INSTANCES
        for first in range(0, INSTANCES, at_once):
            parallel_map(one, range(first, first + at_once))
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
    n, n2 = len(second), int(second.sum())
    if max(n2, n - n2) < EXACT_BELOW:
        return exact_rank_sum_p(n, n2)[sums.astype(int)]
    return normal_p((sums - n2 * (n + 1) / 2) / np.sqrt(n2 * (n - n2) * (n + 1) / 12))


def _signed_rank_p(sums: Array, pairs: int) -> Array:
    if pairs < EXACT_BELOW:
        return exact_signed_rank_p(pairs)[sums.astype(int)]
    total = pairs * (pairs + 1) / 2
    return normal_p((sums - total / 2) / np.sqrt(total * (2 * pairs + 1) / 12))


def _unpaired(instances: Instances, design: Design) -> tuple[Array, Array, Array]:
    """The effect is the median difference of random pairs, one sample from each group.

    The statistic first divides each by the larger of two random differences within a group.
    """
    second, random = design.in_second_group, stream(instances.seed, "aldex2 effect")
    pairs = min(second.sum(), (~second).sum(), MAX_PAIRS)
    drawn = [_random_members(np.flatnonzero(group), pairs, random) for group in (~second, second)]
    columns = np.hstack(drawn)

    def one(instance: int, clr: Array) -> tuple[Array, Array]:
        return untied_rank_sums(clr, second) - middle, clr.take(columns[instance], axis=1)

    def medians(values: Array) -> tuple[Array, Array]:
        within = np.abs(values - np.roll(values, 1, axis=1))
        larger = np.roll(np.maximum(within[..., :pairs], within[..., pairs:]), 2, axis=1)
        between = values[..., pairs:] - values[..., :pairs]
        return _median(between), _median(between / (larger + TINY))

    middle = second.sum() * (len(second) + 1) // 2  # Less this, single precision holds the sums.
    sums, values = instances.summarise(one, 1, 2 * pairs)
    effect, statistic = per_row(medians, Derived(values.__getitem__, (len(values), values[0].size)))
    return effect, statistic, _rank_sum_p(sums[..., 0].T.astype(float) + middle, second)


def _paired(instances: Instances, design: Design) -> tuple[Array, Array, Array]:
    """The effect is the median difference within a subject; the statistic divides by their SD."""
    pairs = int(design.varies_within_subject.sum())
    drawn = _random_members(np.arange(pairs), MAX_PAIRS, stream(instances.seed, "aldex2 effect"))

    def one(instance: int, clr: Array) -> tuple[Array, Array, Array]:
        differences = design.differences(clr).astype(np.float32)
        sums = np.sum(untied_ranks(np.abs(differences)) * (differences > 0), axis=1)
        return sums, differences[:, drawn[instance]], differences.std(axis=1, ddof=1)

    sums, some, sd = instances.summarise(one, 1, drawn.shape[1], 1)
    return (
        _median(some),
        _median(some / (sd + TINY)),
        _signed_rank_p(sums[..., 0].T.astype(float), pairs),
    )


def _glm(instances: Instances, design: Design) -> tuple[Array, Array, Array]:
    df = len(design.matrix) - design.blocked_matrix.shape[1]
    groups = np.zeros(len(design.matrix), int) if design.subjects is None else design.subjects
    others = Adjustment(groups, design.nuisance)
    tested = others.residuals(design.matrix[:, design.tested_columns].T)[0]
    squares = tested @ tested

    def one(instance: int, clr: Array) -> tuple[Array, Array]:
        values = others.residuals(clr.astype(float))
        slope = values @ tested / squares
        rss = np.einsum("fs,fs->f", values, values) - slope**2 * squares
        return slope / design.tested_sd, slope / np.sqrt(rss / df / squares)

    effect, t = (part[..., 0].T.astype(float) for part in instances.summarise(one, 1, 1))
    return effect.mean(axis=0), t.mean(axis=0), student_p(t, df)


def test(instances: Instances, design: Design, options: Options) -> Outcome:
    regression = bool(design.covariates) or design.is_numeric
    form = _glm if regression else _unpaired if design.subjects is None else _paired
    effect, statistic, p = form(instances, design)
    effect = effect / np.log(2)
    # q is the mean of each instance's adjusted p, not the adjustment of the mean p.
    outcome = from_p(effect, statistic, p.mean(0), options.alpha, benjamini_hochberg(p).mean(0))
    return outcome if regression else replace(outcome, samples=design.paired_samples)
