"""The calibrated q-value: the panel's scores, judged against those under random labels.

Let R_b(t) be the number of features whose score reaches t under labelling b, where b = 0 is the
real one, and E(t) the mean of R_b(t) over all B labellings. Calling the features that reach t has
the estimated false discovery rate E(t) / R_0(t) (Storey and Tibshirani 2003, with all features
taken as null). A feature with score s gets

    q = max(Q_INFLATION * min over t <= s of E(t) / R_0(t),  p_any).

Correlated features can make a whole list by chance, which that mean does not show. So p_any is the
permutation p-value of "nothing differs": the share of labellings whose best list, min over t of
E(t) / R_b(t), looks as good as the real one's. Where nothing differs, any call then has a chance of
at most alpha.
"""

from dataclasses import dataclass

import numpy as np

from ...runtime.arrays import Array
from ...runtime.threads import parallel_map
from ...study.randomisation import Randomisation
from .moderation import score_weights
from .panel import panel_responses, panel_scores
from .size_factors import Baseline

STEPS_PER_UNIT, MAX_SCORE = 64, 8  # Scores are counted on this grid. Larger ones tie.
BINS = STEPS_PER_UNIT * MAX_SCORE + 1
# The permutations take the size factors as known. This much covers their error, by measurement.
Q_INFLATION = 1.1
# Enough for ten labellings to lie beyond alpha, within these bounds.
LABELLINGS_BEYOND_ALPHA, MIN_LABELLINGS, MAX_LABELLINGS = 10, 1000, 20_000
FEATURES_PER_TASK, FEATURES_AT_ONCE = 64, 2048


@dataclass(frozen=True)
class Calibration:
    score: Array
    p: Array
    q: Array
    smallest_q: float  # The share of labellings that cannot be told from the real one.


def permutations_for(alpha: float) -> int:
    """The labellings other than the real one."""
    wanted = np.ceil(LABELLINGS_BEYOND_ALPHA / alpha)
    return int(np.clip(wanted, MIN_LABELLINGS, MAX_LABELLINGS)) - 1


def _bins(scores: Array) -> Array:
    """From 0 for the strongest scores."""
    steps = (np.minimum(np.abs(scores), MAX_SCORE) * STEPS_PER_UNIT).astype(np.int32)
    return BINS - 1 - steps


def _count_scores(
    draws: list[Baseline], randomisation: Randomisation, labellings: Array
) -> tuple[Array, Array]:
    """The real scores, and R: labellings by bins."""
    features = draws[0].counts.shape[0]
    weights = score_weights(draws, randomisation).astype(np.float32)
    first_bin_of_labelling = np.arange(len(labellings), dtype=np.int32) * BINS

    def score_block(start: int) -> tuple[Array, Array]:
        rows = slice(start, start + FEATURES_PER_TASK)
        responses = panel_responses([draw.normalised[rows] for draw in draws], randomisation)
        scores = panel_scores(responses, labellings)
        scores *= weights[rows, None]
        return scores[:, 0].copy(), _bins(scores) + first_bin_of_labelling

    counts = np.zeros(len(labellings) * BINS, np.int32)
    real_scores: list[Array] = []
    starts = np.arange(0, features, FEATURES_PER_TASK)
    for batch in np.array_split(starts, features // FEATURES_AT_ONCE + 1):
        scores, bins = zip(*parallel_map(score_block, batch), strict=True)
        counts += np.bincount(np.concatenate(bins).ravel(), minlength=len(counts))
        real_scores += scores
    reached = np.cumsum(counts.reshape(-1, BINS), axis=1, dtype=np.int32)
    return np.concatenate(real_scores).astype(float), reached


def _smallest_rates(expected: Array, called: Array) -> Array:
    """Per bin, the lowest E / R of the lists that include it."""
    rates = np.divide(expected, called, out=np.full(BINS, np.inf), where=called > 0)
    return np.minimum.accumulate(rates[::-1])[::-1]


def calibrate(
    draws: list[Baseline],
    randomisation: Randomisation,
    direction: Array | None,
    permutations: int,
    random: np.random.Generator,
) -> Calibration:
    """`draws` are one or more thinnings of the table.

    A feature whose score does not point in its `direction` counts as having a score of 0.
    """
    labellings = randomisation.labellings(permutations, random).astype(np.float32)
    score, reached = _count_scores(draws, randomisation, labellings)
    expected = reached.mean(axis=0)

    counted_score = score if direction is None else np.where(score * direction > 0, score, 0)
    bins = _bins(counted_score)
    rates = _smallest_rates(expected, np.cumsum(np.bincount(bins, minlength=BINS)))

    best_rates = 1 / np.max(reached / np.maximum(expected, 1e-300), axis=1)
    real_best_rate = max(rates[0], best_rates[0])
    like_real = randomisation.like_real(labellings)
    p_any = np.mean(like_real | (best_rates <= real_best_rate * (1 + 1e-9)))

    p = expected[bins] / len(score)
    q = np.clip(Q_INFLATION * rates[bins], p_any, 1)
    return Calibration(score, p, q, float(like_real.mean()))
