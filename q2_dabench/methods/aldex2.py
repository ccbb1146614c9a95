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


def _median(values: Array) -> Array:
    """Per feature, over instances and pairs."""
    rows = values.swapaxes(0, 1).reshape(values.shape[1], -1)
    middle = rows.shape[1] // 2
    return np.partition(rows, middle, axis=1)[:, middle].astype(float)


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
    second, random = design.second, stream(instances.seed, "aldex2 effect")
    pairs = min(second.sum(), (~second).sum(), MOST_PAIRS)
    drawn = [_random_members(np.flatnonzero(group), pairs, random) for group in (~second, second)]
    columns, weights = np.hstack(drawn), second.astype(np.float32)

    def one(instance: int) -> tuple[Array, Array]:
        clr = instances.clr(instance)
        return instances.ranks(instance, clr) @ weights, clr.take(columns[instance], axis=1)

    sums, values = map(np.array, zip(*parallel_map(one, range(INSTANCES)), strict=True))
    within = np.abs(values - np.roll(values, 1, axis=0))
    larger = np.roll(np.maximum(within[..., :pairs], within[..., pairs:]), 2, axis=0)
    between = values[..., pairs:] - values[..., :pairs]
    return _median(between), _median(between / larger), _rank_sum_p(sums.astype(float), second)


def _paired(instances: Instances, design: Design) -> tuple[Array, Array, Array]:
    """The effect is the median difference within a subject; the statistic divides by their SD."""
    pairs = int(design.crossed.sum())
    drawn = _random_members(np.arange(pairs), MOST_PAIRS, stream(instances.seed, "aldex2 effect"))

    def one(instance: int) -> tuple[Array, Array, Array]:
        differences = design.differences(instances.clr(instance)).astype(np.float32)
        sums = np.sum(untied_ranks(np.abs(differences)), axis=1, where=differences > 0)
        return sums, differences[:, drawn[instance]], differences.std(axis=1, keepdims=True, ddof=1)

    sums, some, sd = map(np.array, zip(*parallel_map(one, range(INSTANCES)), strict=True))
    return _median(some), _median(some / sd), _signed_rank_p(sums.astype(float), pairs)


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
    form = _glm if regression else _unpaired if design.subjects is None else _paired
    effect, statistic, p = form(instances, design)
    # q is the mean of each instance's adjusted p, not the adjustment of the mean p.
    outcome = from_p(effect, statistic, p.mean(0), options.alpha, benjamini_hochberg(p).mean(0))
    return outcome if regression else replace(outcome, samples=design.paired_samples)
