"""ALDEx2: tests on the CLR values of Dirichlet draws, averaged over the draws."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..runtime.threads import parallel_map
from ..stats.linear import least_squares
from ..stats.pvalues import benjamini_hochberg, normal_p
from ..stats.rank_tests import EXACT_BELOW, exact_rank_sum_p, exact_signed_rank_p
from ..stats.ranks import untied_ranks
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p

INSTANCES = 128
MOST_PAIRS = 32  # Per instance, for the effect size. More would not change its second digit.
MOST_KEPT_VALUES = 2**25  # Beyond this, instances are drawn again rather than kept.


class Instances:
    """The Monte Carlo instances. Each has its own random stream, so they can come in any order."""

    def __init__(self, data: Abundances) -> None:
        self.seed, self.shape = data.seed, data.counts.shape
        self.positive, self.zero = np.flatnonzero(data.present), np.flatnonzero(~data.present)
        self.gamma_shapes = (data.counts.ravel()[self.positive] + 0.5).astype(np.float32)
        self.keeps = INSTANCES * data.counts.size <= MOST_KEPT_VALUES
        self._kept: dict[tuple[str, int], Array] = {}

    def _once(self, key: tuple[str, int], make: Callable[[], Array]) -> Array:
        values = self._kept[key] if key in self._kept else make()
        if self.keeps:
            self._kept[key] = values
        return values

    def _draw(self, instance: int) -> Array:
        random = stream(self.seed, "aldex2", instance)
        gammas = np.empty(self.shape, np.float32)
        # Half a squared normal is gamma with shape 1/2, and several times quicker to draw.
        normals = random.standard_normal(len(self.zero), np.float32)
        gammas.ravel()[self.zero] = np.square(normals) / 2 + np.float32(1e-20)
        gammas.ravel()[self.positive] = random.standard_gamma(self.gamma_shapes, dtype=np.float32)
        logs = np.log(gammas, out=gammas)
        logs -= logs.mean(axis=0)
        return np.multiply(logs, np.float32(1 / np.log(2)), out=logs)

    def clr(self, instance: int) -> Array:
        return self._once(("clr", instance), lambda: self._draw(instance))

    def ranks(self, instance: int, clr: Array) -> Array:
        return self._once(("ranks", instance), lambda: untied_ranks(clr))


def prepare(data: Abundances) -> Instances:
    return Instances(data)


def _median(parts: list[Array]) -> Array:
    values = np.hstack(parts)
    middle = values.shape[1] // 2
    values.partition(middle, axis=1)
    return values[:, middle].astype(float)


def _random_differences(
    clr: Array, second: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Differences between the groups, and the same over the larger difference within one."""
    pairs = min(second.sum(), (~second).sum(), MOST_PAIRS)
    first_values, second_values = (
        clr.take(random.choice(np.flatnonzero(members), pairs, replace=False), axis=1)
        for members in (~second, second)
    )
    within = [np.abs(v - np.roll(v, 1, axis=1)) for v in (first_values, second_values)]
    between = second_values - first_values
    return between, between / np.roll(np.maximum(*within), pairs // 2 + 1, axis=1)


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


def _wilcoxon(instances: Instances, design: Design) -> tuple[Array, Array, Array]:
    second = design.second

    def one(instance: int) -> tuple[Array, Array, Array]:
        clr = instances.clr(instance)
        if design.subjects is None:
            sums = instances.ranks(instance, clr) @ second.astype(np.float32)
            random = stream(instances.seed, "aldex2 effect", instance)
            return sums, *_random_differences(clr, second, random)
        differences = design.differences(clr).astype(np.float32)
        sums = np.sum(untied_ranks(np.abs(differences)), axis=1, where=differences > 0)
        pairs = differences.shape[1]
        some = differences.take(
            np.arange(min(pairs, MOST_PAIRS)) + instance * MOST_PAIRS, 1, mode="wrap"
        )
        return sums, some, some / differences.std(axis=1, keepdims=True, ddof=1)

    sums, between, standardised = map(list, zip(*parallel_map(one, range(INSTANCES)), strict=True))
    totals = np.array(sums, dtype=float)
    if design.subjects is None:
        p = _rank_sum_p(totals, second)
    else:
        p = _signed_rank_p(totals, int(design.crossed.sum()))
    return _median(between), _median(standardised), p


def _glm(instances: Instances, design: Design) -> tuple[Array, Array, Array]:
    x = design.blocked_matrix

    def one(instance: int) -> tuple[Array, Array, Array]:
        fit = least_squares(instances.clr(instance).astype(float), x)
        estimates = fit.estimates(design.contrasts(x))
        return estimates.effect[0], estimates.t[0], estimates.p[0]

    effect, t, p = np.array(parallel_map(one, range(INSTANCES))).swapaxes(0, 1)
    return effect.mean(axis=0), t.mean(axis=0), p


def test(instances: Instances, design: Design, options: Options) -> Outcome:
    regression = bool(design.covariates) or design.is_numeric
    effect, statistic, p = (_glm if regression else _wilcoxon)(instances, design)
    # q is the mean of each instance's adjusted p, not the adjustment of the mean p.
    outcome = from_p(effect, statistic, p.mean(0), options.alpha, benjamini_hochberg(p).mean(0))
    return outcome if regression else replace(outcome, samples=design.paired_samples)
