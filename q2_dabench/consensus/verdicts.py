"""From the methods' calls and the data to one verdict per feature and contrast."""

from dataclasses import dataclass

import numpy as np

from ..methods.runner import MethodRun
from ..runtime.arrays import Array, to_all_features
from ..runtime.blocks import per_row
from ..runtime.randomness import stream
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from ..study.permutations import Exchangeable
from .estimator.calibration import Calibration, calibrate, permutations_for
from .estimator.size_factors import find_baseline


@dataclass(frozen=True)
class Verdict:
    """One contrast, in sorted order. `votes` go the way of `effect`."""

    effect: Array
    se: Array
    votes: Array
    opposite_votes: Array
    voters: Array
    score: Array
    p: Array
    q: Array
    significant: Array
    shared_shift: float  # How the share of unchanged features moved: -1, 1, or 0 if not clearly.
    smallest_q: float

    @property
    def tested(self) -> Array:
        return np.isfinite(self.q) | (self.voters > 0)

    @property
    def called_direction(self) -> Array:
        """1 or -1 for a call, and else 0."""
        return np.where(self.significant, np.sign(self.effect), 0)


def count_votes(effect: Array, contrast: int, runs: list[MethodRun]) -> tuple[Array, Array, Array]:
    """Calls in the direction of `effect`, calls against it, and methods that could have called."""
    votes, opposite_votes, voters = np.zeros((3, len(effect)), int)
    for outcome in (run.outcome for run in runs if run.outcome):
        called, agreement = outcome.significant[contrast], outcome.effect[contrast] * effect
        votes += called & (agreement > 0)
        opposite_votes += called & (agreement < 0)
        voters += outcome.tested[contrast]
    return votes, opposite_votes, voters


def wins_vote(votes: Array, voters: Array, rule: str) -> Array:
    return 2 * votes > voters if rule == "majority" else (votes == voters) & (voters > 0)


def _verdict(
    whole: Abundances, design: Design, contrast: int, runs: list[MethodRun], options: Options
) -> Verdict:
    samples, design = design.of_pair(design.pairs[contrast])
    features, data = whole.take(samples)
    units = Exchangeable(design)
    baseline = find_baseline(data, design, units)
    estimates = design.estimate(baseline.logs)
    shift = design.estimate(np.log2(baseline.sizes / baseline.depths)[None])
    shared_shift = np.sign(np.nan_to_num(shift.effect[0, 0])) * (shift.p[0, 0] < 0.05)
    effect = np.nan_to_num(estimates.effect[0])
    direction = np.sign(effect)
    effect = to_all_features(effect, features, 0.0)

    votes, opposite_votes, voters = count_votes(effect, contrast, runs)

    score, p, q = np.full((3, len(features)), np.nan)
    smallest_q = 0.0
    if options.rule == "calibrated":
        # Where most features change, the baseline can be wrong. The plain share must then agree.
        share = per_row(lambda rows: units.responses(np.sqrt(rows)) @ units.tested[0], data.shares)
        direction = direction * (share * direction > 0)
        random = stream(options.random_seed, "permutations")
        result = calibrate(baseline, units, direction, permutations_for(options.alpha), random)
        score[features], p[features], q[features] = result.score, result.p, result.q
        significant, smallest_q = q < options.alpha, result.smallest_q
    else:
        significant = wins_vote(votes, voters, options.rule)
    se = to_all_features(estimates.se[0], features, np.nan)
    return Verdict(
        effect,
        se,
        votes,
        opposite_votes,
        voters,
        score,
        p,
        q,
        significant,
        shared_shift,
        smallest_q,
    )


def decide(
    data: Abundances, design: Design, runs: list[MethodRun], options: Options
) -> list[Verdict]:
    return [_verdict(data, design, k, runs, options) for k in range(len(design.pairs))]


def overall_test(data: Abundances, design: Design, options: Options) -> Calibration:
    """Whether a feature differs among any of the groups."""
    units, random = Exchangeable(design), stream(options.random_seed, "permutations")
    baseline = find_baseline(data, design, units)
    return calibrate(baseline, units, None, permutations_for(options.alpha), random)
