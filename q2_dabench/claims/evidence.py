"""What the methods called in one data set, in the terms that the claims use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..methods.registry import PAPER_METHODS
from ..runtime.arrays import Array

METHOD_NAMES = [method.name for method in PAPER_METHODS]
OTHERS = len(METHOD_NAMES) - 1
MIN_HITS = 10  # For a profile to have a shape, as in Kohnert and Kreutz.
UNFILTERED = "unfiltered"
FILTERED = "filtered"


class Unknown(Exception):
    """The data set cannot tell: a method failed, or called too little."""


@dataclass(frozen=True)
class Hits:
    """Called features by the methods that ran, and how many features there were in all."""

    hits: pd.DataFrame
    features: int

    def of(self, method: str) -> Array:
        if method not in self.hits:
            raise Unknown
        return self.hits[method].to_numpy()

    @cached_property
    def counts(self) -> pd.Series:
        return self.hits.sum()

    def share(self, method: str) -> float:
        return self.of(method).sum() / self.features

    @cached_property
    def agreeing(self) -> Array:
        """Per feature, how many other methods share a call, scaled as if all 13 had run."""
        other_callers = self.hits.to_numpy().sum(axis=1) - 1
        others_that_ran = max(self.hits.shape[1] - 1, 1)
        return other_callers * OTHERS / others_that_ran

    def backing(self, method: str) -> Array:
        """`agreeing`, for the method's own calls."""
        if not self.of(method).any():
            raise Unknown
        return self.agreeing[self.of(method)]

    @cached_property
    def profiles(self) -> dict[str, Array]:
        """Each method's calls by the number that agree. A fraction goes to both its neighbours."""
        bins = np.maximum(1 - np.abs(self.agreeing[:, None] - np.arange(OTHERS + 1)), 0)
        return {method: self.of(method) @ bins for method in self.hits}

    @cached_property
    def shapes(self) -> dict[str, Array]:
        """Cumulative profiles, of the methods with enough calls."""
        enough = self.counts.index[self.counts >= MIN_HITS]
        return {m: np.cumsum(self.profiles[m]) / self.counts[m] for m in enough}

    def shape(self, method: str) -> Array:
        if method not in self.shapes:
            raise Unknown
        return self.shapes[method]

    @cached_property
    def mean_backing(self) -> pd.Series:
        called = self.counts.index[self.counts > 0]
        return pd.Series({method: self.backing(method).mean() for method in called}, dtype=float)


@dataclass(frozen=True)
class DataSet:
    template: str
    replicate: int
    unfiltered: Hits
    filtered: Hits

    def calls(self, filtering: str) -> Hits:
        return self.filtered if filtering == FILTERED else self.unfiltered


def ks_distance(first: Array, second: Array) -> Array:
    """Kolmogorov and Smirnov's, between cumulative profiles."""
    return np.abs(first - second).max(axis=-1)
