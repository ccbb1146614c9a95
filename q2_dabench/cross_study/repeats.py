"""Refuses results that come from the same samples, whatever their names, seeds and methods."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from ..results import ConsensusResult
from ..study.errors import InputError

MIN_DISTINCT = 4  # Fewer values in a sample's profile could recur by chance.
MIN_SAMPLES = 3
SAME_SHARE = 0.8  # Of the smaller result's samples. Other filters may drop some.
DECIMALS = 8


def _unique(keys: Iterable[Hashable]) -> set[Hashable]:
    """A key that recurs within one study, as a rarefied depth does, identifies no sample."""
    return {key for key, count in Counter(keys).items() if count == 1}


def _shares(result: ConsensusResult) -> pd.DataFrame:
    """Samples by the features whose abundances the result holds."""
    return result.abundances.pivot(index="sample-id", columns="feature-id", values="share")


def _profiles(shares: pd.DataFrame) -> set[Hashable]:
    """Ratios between features, which depend neither on the filters nor on the samples' IDs."""
    rows = (row for row in shares.to_numpy(float) if len(np.unique(row[row > 0])) >= MIN_DISTINCT)
    return _unique(np.round(row / row.max(), DECIMALS).tobytes() for row in rows)


def _depths(result: ConsensusResult) -> set[Hashable]:
    if not result.run["are_reads"]:
        return set()
    telling = result.samples.drop_duplicates("depth", keep=False)
    return set(zip(telling["sample-id"], telling["depth"], strict=True))


def _are_same_samples(first: set[Hashable], second: set[Hashable]) -> bool | None:
    """None if too few samples can be identified."""
    fewer = min(len(first), len(second))
    return None if fewer < MIN_SAMPLES else len(first & second) >= SAME_SHARE * fewer


def require_different_samples(results: dict[str, ConsensusResult]) -> None:
    shares = {name: _shares(result) for name, result in results.items()}
    for first, second in combinations(results, 2):
        common = shares[first].columns.intersection(shares[second].columns)
        are_same = _are_same_samples(
            _profiles(shares[first][common]), _profiles(shares[second][common])
        )
        if are_same is None:
            are_same = _are_same_samples(_depths(results[first]), _depths(results[second]))
        if are_same or shares[first].equals(shares[second]):
            raise InputError(
                f"The results {first!r} and {second!r} come from the same samples. Pooling them "
                "would count the same evidence twice, and make false calls. Give each study once."
            )
