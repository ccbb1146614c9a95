"""The calibrated q-value: a fixed panel of statistics, judged against permuted labels."""

from dataclasses import dataclass

import numpy as np

from ...runtime.arrays import Array
from ...runtime.threads import parallel_map
from ...stats.ranks import midranks
from ...study.permutations import Exchangeable
from .size_factors import Baseline, logs_where_present, shifted_logs

STEPS_PER_UNIT, LARGEST_SCORE = 64, 8  # Scores are counted on this grid. Larger ones tie.
# The permutations take the baseline as known. This much covers its error, by measurement.
MARGIN = 1.1
BINS = STEPS_PER_UNIT * LARGEST_SCORE + 1


@dataclass(frozen=True)
class Calibration:
    score: Array
    p: Array
    q: Array
    permutations: int
    smallest_q: float  # The share of labellings that cannot be told from the real one.


def permutations_for(alpha: float) -> int:
    return int(np.clip(np.ceil(10 / alpha), 1000, 20_000)) - 1


def _panel(normalised: Array, units: Exchangeable) -> Array:
    """One response per family of methods. The first sets the direction."""
    where_present = units.responses(logs_where_present(normalised))
    two_part = units.standardise(where_present + units.responses(np.sign(normalised)))
    others = (shifted_logs(normalised), np.sqrt(normalised), midranks(normalised))
    return np.array([*map(units.responses, others), where_present, two_part], np.float32)


def _scores(panel: Array, labellings: Array) -> Array:
    """Features by labellings: the panel's strongest z, signed when there is one tested column."""
    times, columns, n = labellings.shape
    z = (panel.reshape(-1, n) @ labellings.reshape(-1, n).T).reshape(len(panel), -1, times, columns)
    if columns > 1:
        return np.sqrt(np.square(z).sum(axis=3).max(axis=0))
    return np.where(z[0, ..., 0] >= 0, z[..., 0].max(axis=0), z[..., 0].min(axis=0))


def _bins(scores: Array) -> Array:
    """From 0 for the strongest scores."""
    return BINS - 1 - (np.minimum(np.abs(scores), LARGEST_SCORE) * STEPS_PER_UNIT).astype(np.int32)


def calibrate(
    baseline: Baseline,
    units: Exchangeable,
    direction: Array | None,
    permutations: int,
    random: np.random.Generator,
) -> Calibration:
    """q is the mean number of features at or above a score over all labellings, over the real one.

    A feature whose score does not point in `direction` is not called.
    """
    normalised = baseline.normalised
    labellings = units.labellings(permutations, random).astype(np.float32)
    offsets = np.arange(len(labellings), dtype=np.int32) * BINS

    def block(start: int) -> tuple[Array, Array]:
        scores = _scores(_panel(normalised[start : start + 64], units), labellings)
        return scores[:, 0].copy(), _bins(scores) + offsets

    counts = np.zeros((len(labellings), BINS), np.int32)
    real: list[Array] = []
    for batch in np.array_split(np.arange(0, len(normalised), 64), len(normalised) // 2048 + 1):
        scores, cells = zip(*parallel_map(block, batch), strict=True)
        counts += np.bincount(np.concatenate(cells).ravel(), minlength=counts.size).reshape(
            -1, BINS
        )
        real += scores
    score = np.concatenate(real).astype(float)
    reached = np.cumsum(counts, axis=1, out=counts)
    expected = reached.sum(axis=0) / len(reached)

    own = _bins(score if direction is None else np.where(score * direction > 0, score, 0))
    called = np.cumsum(np.bincount(own, minlength=BINS))
    rates = np.minimum.accumulate(np.where(called > 0, expected / called, np.inf)[::-1])[::-1]
    # Correlated features can make a whole list by chance. So no q is below the share of
    # labellings whose best list looks as good as the real one's: an exact test of "no effect".
    best = 1 / np.max(reached / np.maximum(expected, 1e-300), axis=1)
    overlap = np.square(np.einsum("bku,ju->bkj", labellings, labellings[0])).sum(axis=(1, 2))
    same = overlap >= overlap[0] - 1e-4
    any_effect = np.mean(same | (best <= max(rates[0], best[0]) * (1 + 1e-9)))
    q = np.clip(MARGIN * rates[own], any_effect, 1)
    return Calibration(score, expected[own] / len(score), q, permutations, float(same.mean()))
