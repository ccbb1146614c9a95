"""What the analyses return. docs/formats.md describes the columns.

In each, `run` holds the settings that were used, and the notes that a reader must see.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

CONSENSUS = "consensus"  # The name under which the consensus is listed among the methods.


class Result:
    """Tables, and the record of the run that made them."""

    run: dict[str, Any]


@dataclass(frozen=True)
class ConsensusResult(Result):
    features: pd.DataFrame
    tests: pd.DataFrame
    methods: pd.DataFrame
    overall: pd.DataFrame
    samples: pd.DataFrame
    abundances: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]

    @property
    def is_absolute(self) -> bool:
        """Whether the effects are changes in absolute abundance, from microbial loads."""
        return "loads" in self.run


@dataclass(frozen=True)
class ShuffleResult(Result):
    replicates: pd.DataFrame
    summary: pd.DataFrame
    splits: pd.DataFrame
    p_values: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]

    def labels(self, replicate: int) -> pd.Series:
        """The labels that a replicate gave to the samples."""
        values = self.splits.set_index("replicate").loc[replicate, "labels"].split()
        levels = self.run["levels"]
        labels = [levels[int(value)] if levels else float(value) for value in values]
        return pd.Series(labels, index=self.run["samples"], name=self.run["column"])


@dataclass(frozen=True)
class PowerResult(Result):
    replicates: pd.DataFrame
    summary: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True)
class PermanovaResult(Result):
    terms: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True)
class CrossStudyResult(Result):
    features: pd.DataFrame
    effects: pd.DataFrame
    summary: pd.DataFrame
    overlap: pd.DataFrame
    studies: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True)
class ComparisonResult(Result):
    datasets: pd.DataFrame
    methods: pd.DataFrame
    correlations: pd.DataFrame
    overlap: pd.DataFrame
    jaccard: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True)
class SplitHalfResult(Result):
    replicates: pd.DataFrame
    summary: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


def by_evidence(features: pd.DataFrame) -> pd.DataFrame:
    """The most convincing features first."""
    keys = [
        -features["log2_fold_change"].abs(),
        -features["votes"],
        -features["score"].abs().fillna(0),
        features["q"].fillna(1),
        ~features["significant"],
    ]
    return features.iloc[np.lexsort(keys)]
