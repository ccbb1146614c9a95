"""The consensus on the absolute scale: its loads, tests and verdicts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...loads.imputation import Imputations, impute
from ...loads.measurements import Loads, read_loads
from ...methods.outcome import from_estimates
from ...methods.registry import select
from ...methods.runner import MethodRun
from ...runtime.arrays import Array
from ...runtime.randomness import stream
from ...stats.linear import Estimates
from ...stats.pvalues import benjamini_hochberg
from ...study.cohort import Cohort
from ...study.design import Design
from ...study.errors import InputError
from ...study.options import Options
from ...study.study import Study
from ..verdicts import Verdict, count_votes, wins_vote
from .models import TESTS, AbsoluteTests, combined

IMPUTATIONS = 50
REPEATS = 5  # With every load measured, only the thinning differs between draws.
LARGE_FOLD = 20
SKIPPED = "It removes each sample's scale, so it cannot test absolute change."


@dataclass(frozen=True)
class AbsoluteScale:
    cohort: Cohort
    design: Design
    options: Options
    loads: Loads
    kept: Array  # The log of each sample's share that passed the filters. Loads count the rest too.

    @cached_property
    def imputations(self) -> Imputations:
        times = REPEATS if np.isfinite(self.loads.measured).all() else IMPUTATIONS
        return impute(self.loads, self.design, times, stream(self.options.random_seed, "impute"))

    @property
    def analysed_loads(self) -> Array:
        """For display. An unmeasured load is the mean of its imputed logarithms."""
        return np.exp(self.imputations.logs.mean(axis=0) + self.kept)

    def _test_pair(self, pair: tuple[int, int]) -> Estimates:
        samples, design = self.design.of_pair(pair)
        features, data = self.cohort.data.take(samples)
        draws = (self.imputations.logs + self.kept)[:, samples]
        tests = AbsoluteTests(data, design)
        estimates = np.full((3, len(TESTS), len(features)), np.nan)
        estimates[..., features] = tests.pooled(
            draws, self.imputations.df, self.options.random_seed
        )
        return Estimates(*estimates)

    @cached_property
    def estimates(self) -> list[Estimates]:
        """Per contrast: tests by features."""
        return [self._test_pair(pair) for pair in self.design.pairs]

    @cached_property
    def runs(self) -> list[MethodRun]:
        by_test: Array = np.array(self.estimates).transpose(2, 1, 0, 3)
        return [
            MethodRun(test, "ok", outcome=from_estimates(Estimates(*own), self.options.alpha))
            for test, own in zip(TESTS, by_test, strict=True)
        ] + [MethodRun(method, "skipped", SKIPPED) for method in select(self.options.methods)]

    def _verdict(self, contrast: int, estimates: Estimates) -> Verdict:
        effect, (score, p) = np.nan_to_num(estimates.effect[0]), combined(estimates)
        votes, opposite, voters = count_votes(effect, contrast, self.runs)
        q = benjamini_hochberg(p)
        significant = q < self.options.alpha
        if self.options.rule != "calibrated":
            score, p, q = np.full((3, len(effect)), np.nan)
            significant = wins_vote(votes, voters, self.options.rule)
        se = estimates.se[0]
        return Verdict(effect, se, votes, opposite, voters, score, p, q, significant, 0, 0)

    def verdicts(self) -> list[Verdict]:
        return [self._verdict(*own) for own in enumerate(self.estimates)]

    def overall_test(self) -> tuple[Array, Array, Array]:
        """Score, p and q of the strongest pair of groups, by Bonferroni's rule over all pairs."""
        groups = len(self.design.tested.levels)
        known = dict(zip(self.design.pairs, self.estimates, strict=True))
        pairs = [(low, high) for high in range(groups) for low in range(high)]
        scores, p = np.array(
            [combined(known.get(pair) or self._test_pair(pair)) for pair in pairs]
        ).swapaxes(0, 1)
        p = np.minimum(np.fmin.reduce(p) * len(pairs), 1)
        return np.abs(scores).max(axis=0), p, benjamini_hochberg(p)

    def notes(self) -> list[str]:
        # What the cohort says about proportions is about relative tests.
        notes = list(self.cohort.notes) if self.cohort.data.are_reads else []
        change = self.design.estimate(self.imputations.logs.mean(axis=0)[None]).effect
        if (fold := np.exp(np.abs(change * self.design.tested_sd).max())) > LARGE_FOLD:
            notes.append(
                f"Loads differ about {fold:,.0f}-fold with {self.design.tested.name!r}. Where they "
                "are high, few reads stand for the amounts seen elsewhere, so the fold changes of "
                "features with zeros are understated."
            )
        if self.imputations.basis == "assumed":
            notes.append(
                "Too few loads were measured, overall or in some group, to show how load changes "
                f"with {self.design.tested.name!r}, and predictions understate such changes. Each "
                "group's loads were therefore allowed a shared error with an SD of twofold or "
                "more, so calls rest on very large changes, or on presence and absence. Measure "
                "some loads in each group."
            )
        return notes


def absolute_scale(study: Study, loads: Any, load_column: str | None) -> AbsoluteScale | None:
    """None if the user gave no loads."""
    if loads is None and load_column is None:
        return None
    if loads is not None and load_column is not None:
        raise InputError("Both `loads` and `load_column` are given. Keep one.")
    inputs, cohort, options = study.inputs, study.cohort, study.options
    samples = cohort.metadata.index.to_numpy()
    given = read_loads(cohort.metadata[load_column] if loads is None else loads, samples)
    table = inputs.table.rounded() if cohort.data.are_reads else inputs.table
    totals = table.depths[inputs.metadata.index.get_indexer(samples)]
    kept = np.log(cohort.data.depths / totals)
    return AbsoluteScale(cohort, study.design, options, given, kept)
