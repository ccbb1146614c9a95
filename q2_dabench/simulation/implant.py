"""Known changes in real samples. Reads are only removed or reassigned, so they stay counts.

Model: a feature rises f-fold in one group when each of its reads in the other is kept with
probability 1 / f. This is binomial thinning, as in Gerard (2020), Data-based RNA-seq simulations by
binomial thinning, BMC Bioinformatics 21:206, doi:10.1186/s12859-020-3450-9.
It follows no original program.
"""

from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Array
from ..stats.thinning import thin

# A bloom is a stress test: the few most abundant taxa grow, and every other share falls.
BLOOM_TAXA = 3
BLOOM_FOLD = 10
BLOOMED = 2  # Their code in the truth.


@dataclass(frozen=True)
class Scenario:
    fold_change: float = 1.0
    share_changed: float = 0.1
    one_way: bool = False  # All changed features rise, rather than half of them.
    depth_ratio: float = 1.0  # How many times shallower the second group is sequenced.
    bloom: bool = False  # The most abundant taxa grow tenfold in the second group.


def _bloom(counts: Array, taxa: Array, random: np.random.Generator) -> Array:
    """The taxa take reads from the rest, as far as a tenfold growth at equal depth implies."""
    depths = counts.sum(axis=0)
    blooming = counts[taxa].sum(axis=0)
    kept = np.tile(depths / (depths + (BLOOM_FOLD - 1) * blooming), (len(counts), 1))
    kept[taxa] = 1
    grown = thin(counts, kept, random)
    freed = (depths - grown.sum(axis=0)).astype(np.int64)
    grown[taxa] += random.multinomial(freed, (counts[taxa] / np.maximum(blooming, 1)).T).T
    return grown


def choose_changes(candidates: Array, scenario: Scenario, random: np.random.Generator) -> Array:
    """Each feature's change in the second group: -1, 0 or 1. Only `candidates` may change."""
    truth = np.zeros(len(candidates))
    if scenario.fold_change != 1:
        how_many = max(round(scenario.share_changed * candidates.sum()), 1)
        changed = random.choice(np.flatnonzero(candidates), how_many, replace=False)
        truth[changed] = 1 if scenario.one_way else np.resize([1, -1], how_many)
    return truth


def apply_changes(
    counts: Array, truth: Array, second: Array, fold_change: float, random: np.random.Generator
) -> Array:
    """A feature rises in one group by being thinned in the other. The arrays broadcast."""
    is_lower_here = np.where(second, truth == -1, truth == 1)
    return thin(counts, np.where(is_lower_here, 1 / fold_change, 1), random)


def implant(
    counts: Array, second: Array, scenario: Scenario, random: np.random.Generator
) -> tuple[Array, Array]:
    """New counts, and each feature's absolute change in the second group: -1, 0, 1 or BLOOMED."""
    candidates = counts.max(axis=1) > 0
    if scenario.bloom:
        blooming = np.argsort(-np.sum(counts / counts.sum(axis=0), axis=1))[:BLOOM_TAXA]
        candidates[blooming] = False
    truth = choose_changes(candidates, scenario, random)
    counts = apply_changes(counts, truth[:, None], second, scenario.fold_change, random)
    if scenario.bloom:
        counts[:, second] = _bloom(counts[:, second], blooming, random)
        truth[blooming] = BLOOMED
    return thin(counts, np.where(second, 1 / scenario.depth_ratio, 1), random), truth
