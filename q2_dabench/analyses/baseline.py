"""Puts samples on a common footing: relative to unchanged features, and at matched depth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..stats.linear import least_squares
from ..study.abundances import Abundances
from ..study.design import Design
from ..synthetic.implant import thin
from .permutations import Exchangeable

ROUNDS, NEAR, REFERENCE_SHARE = 3, 2.5, 0.85
DOMINANT_SHARE = 0.02
PSEUDOCOUNT = 0.5


@dataclass(frozen=True)
class Baseline:
    counts: Array  # Thinned.
    sizes: Array  # Each sample's amount of reference features, over the typical sample's.
    depths: Array
    reference: Array  # Which features serve as the yardstick.

    @cached_property
    def normalised(self) -> Array:
        return self.counts / self.sizes

    @cached_property
    def logs(self) -> Array:
        return np.log2(self.normalised + PSEUDOCOUNT)

    @cached_property
    def roots(self) -> Array:
        return np.sqrt(self.normalised)

    @cached_property
    def logs_where_present(self) -> Array:
        """Centred, and 0 where absent. The strongest view of denoised data, with its many zeros."""
        present = self.counts > 0
        logs = np.log(np.where(present, self.normalised, 1))
        return (
            logs - logs.sum(1, keepdims=True) / np.maximum(present.sum(1, keepdims=True), 1)
        ) * present


def _as_reads(data: Abundances) -> Array:
    """For proportions, the smallest share of a sample shows how deeply it was sequenced."""
    if data.are_reads:
        return data.counts
    smallest = data.proportions.min(axis=0, where=data.present, initial=1)
    return np.ceil(data.proportions * np.clip(1 / smallest, 1e3, 1e9) - 1e-3)


def _on_reference(counts: Array, weights: Array, reference: Array) -> Baseline:
    totals = (weights * reference) @ counts
    totals = np.maximum(totals, totals[totals > 0].min(initial=np.inf) / 2)
    return Baseline(
        counts, totals / np.median(totals), np.maximum(counts.sum(axis=0), 1), reference
    )


def _share_to_keep(sizes: Array, design: Design) -> Array:
    """The thinning that gives all groups one distribution of sizes, given the covariates."""
    x, logs = design.matrix, np.log(sizes)
    coefficients = least_squares(logs[None], x).coefficients[0]
    if design.is_numeric:
        trend = coefficients[1] * x[:, 1]
        return np.minimum(np.exp(np.quantile(trend, 0.02) - trend), 1)
    covariates = slice(design.tested_columns.stop, None)
    logs = logs - x[:, covariates] @ coefficients[covariates]
    groups = [np.flatnonzero(design.tested.values == g) for g in range(len(design.tested.levels))]
    groups = [members[np.argsort(logs[members], kind="stable")] for members in groups]
    positions = [(np.arange(len(members)) + 0.5) / len(members) for members in groups]
    kept = np.empty(len(logs))
    for members, own in zip(groups, positions, strict=True):
        others = [
            np.interp(own, at, logs[group]) for group, at in zip(groups, positions, strict=True)
        ]
        kept[members] = np.exp(np.min(others, axis=0) - logs[members])
    return kept


def find_baseline(data: Abundances, design: Design, units: Exchangeable) -> Baseline:
    """Alternately match depths, and keep as reference the features that behave like most."""
    counts = _as_reads(data)
    # Features weigh about the same, and dominant ones less, so that a bloom cannot move the total.
    typical = np.sqrt(np.square(data.proportions).mean(axis=1)) + 1 / np.median(counts.sum(axis=0))
    weights = 1 / (typical * (1 + data.proportions.mean(axis=1) / DOMINANT_SHARE))
    reference, random = np.ones(len(counts), bool), stream(data.seed, "matched depth")

    def matched(reference: Array) -> Baseline:
        kept = _share_to_keep(_on_reference(counts, weights, reference).sizes, design)
        return _on_reference(thin(counts, kept, random), weights, reference)

    for _ in range(ROUNDS):
        baseline = matched(reference)
        views = (baseline.roots, baseline.logs_where_present)
        scores = np.array([units.responses(view) @ units.tested.T for view in views])
        distance = np.linalg.norm(scores - np.median(scores, axis=1, keepdims=True), axis=2).max(
            axis=0
        )
        # Leaving out features that differ only by chance would add noise that no permutation has.
        reference = distance <= max(NEAR, np.quantile(distance, REFERENCE_SHARE))
    return matched(reference)
