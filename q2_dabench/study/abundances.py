"""The analysed table, and the label-free views of it that methods share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..stats.ranks import midranks


@dataclass(frozen=True)
class Abundances:
    """Features by samples. No sample is empty."""

    counts: Array
    are_reads: bool
    rarefaction_depth: int
    seed: int

    @cached_property
    def depths(self) -> Array:
        return self.counts.sum(axis=0)

    @cached_property
    def present(self) -> Array:
        return self.counts > 0

    @cached_property
    def proportions(self) -> Array:
        return self.counts / self.depths

    @cached_property
    def log_counts(self) -> Array:
        return np.log(self.counts + 1)

    @cached_property
    def clr(self) -> Array:
        return self.log_counts - self.log_counts.mean(axis=0)

    @cached_property
    def aitchison(self) -> Array:
        """CLR values for any input. In proportions, the smallest share stands for one read."""
        if self.are_reads:
            return self.clr
        logs = np.log(self.proportions + self.proportions[self.present].min())
        return logs - logs.mean(axis=0)

    @cached_property
    def ranks(self) -> Array:
        return midranks(self.counts)

    @cached_property
    def rarefied(self) -> "Abundances":
        """Reads drawn without replacement. A feature that loses all of them is left untested."""
        if not self.are_reads:
            return Abundances(self.proportions, False, 0, self.seed)
        random = stream(self.seed, "rarefy")
        samples = np.array(self.counts.T, dtype=np.int64, order="C")
        for sample in samples:
            seen = np.flatnonzero(sample)
            sample[seen] = random.multivariate_hypergeometric(sample[seen], self.rarefaction_depth)
        counts = np.ascontiguousarray(samples.T, dtype=float)
        return Abundances(counts, True, self.rarefaction_depth, self.seed)

    def take(self, samples: Array) -> tuple[Array, "Abundances"]:
        """The features that some samples have, and their table."""
        if samples.all():
            return np.ones(len(self.counts), bool), self
        features = self.present @ samples
        counts = self.counts[np.ix_(features, samples)]
        return features, Abundances(counts, self.are_reads, self.rarefaction_depth, self.seed)
