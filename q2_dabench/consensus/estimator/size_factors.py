"""Puts samples on a common footing: relative to unchanged features, and at matched depth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...runtime.arrays import Array
from ...runtime.blocks import Rows, cache_if_small, derive, from_sparse, per_row
from ...runtime.randomness import stream
from ...stats.linear import least_squares
from ...stats.logs import log_of_positives, log_with_zeros
from ...stats.thinning import thin
from ...study.abundances import Abundances
from ...study.design import Design
from ...study.permutations import Exchangeable

ROUNDS, NEAR, MIN_REFERENCE_SHARE = 3, 2.5, 0.85
DOMINANT_SHARE = 0.02
PSEUDOCOUNT = 0.5


@dataclass(frozen=True)
class Baseline:
    thinned: sparse.csr_matrix
    sizes: Array  # Each sample's amount of reference features, over the typical sample's.
    depths: Array
    reference: Array  # Which features serve as the yardstick.

    @cached_property
    def normalised(self) -> Rows:
        counts = self.thinned
        return from_sparse(_with_values(counts, counts.data / self.sizes[counts.indices]))

    @cached_property
    def logs(self) -> Rows:
        return cache_if_small(derive(shifted_logs, self.normalised))


def shifted_logs(normalised: Array) -> Array:
    return log_with_zeros(normalised, PSEUDOCOUNT, np.log2)


def logs_where_present(normalised: Array) -> Array:
    """Centred, and 0 where absent. The strongest view of denoised data, with its many zeros."""
    present, logs = normalised > 0, log_of_positives(normalised)
    seen = np.maximum(np.count_nonzero(present, axis=1), 1)
    return (logs - (logs.sum(axis=1) / seen)[:, None]) * present


def _with_values(table: sparse.csr_matrix, values: Array) -> sparse.csr_matrix:
    return sparse.csr_matrix((values, table.indices, table.indptr), table.shape)


def _sparse_reads(data: Abundances) -> sparse.csr_matrix:
    """For proportions, the smallest share of a sample shows how deeply it was sequenced."""
    table = data.nonzero
    if data.are_reads:
        return table
    shares, smallest = table.data / data.depths[table.indices], np.ones(table.shape[1])
    np.minimum.at(smallest, table.indices, shares)
    reads = shares * np.clip(1 / smallest, 1e3, 1e9)[table.indices]
    return _with_values(table, np.ceil(reads - 1e-3))


def as_reads(data: Abundances) -> Array:
    return data.counts if data.are_reads else _sparse_reads(data).toarray()


def _on_reference(counts: sparse.csr_matrix, weights: Array, reference: Array) -> Baseline:
    totals = counts.T @ (weights * reference)
    totals = np.maximum(totals, totals[totals > 0].min(initial=np.inf) / 2)
    return Baseline(
        counts, totals / np.median(totals), np.maximum(counts.sum(axis=0).A1, 1), reference
    )


def share_to_keep(sizes: Array, design: Design) -> Array:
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
    counts = _sparse_reads(data)
    # Features weigh about the same, and dominant ones less, so that a bloom cannot move the total.
    mean, square = per_row(
        lambda rows: (rows.mean(axis=1), np.square(rows).mean(axis=1)), data.shares
    )
    typical = np.sqrt(square) + 1 / np.median(counts.sum(axis=0).A1)
    weights = 1 / (typical * (1 + mean / DOMINANT_SHARE))
    reference, random = np.ones(len(mean), bool), stream(data.seed, "matched depth")

    def z_scores(normalised: Array) -> tuple[Array, ...]:
        views = np.sqrt(normalised), logs_where_present(normalised)
        return tuple(units.responses(view) @ units.tested.T for view in views)

    def matched(reference: Array) -> Baseline:
        kept = share_to_keep(_on_reference(counts, weights, reference).sizes, design)
        thinned = thin(counts.data, kept[counts.indices], random)
        return _on_reference(_with_values(counts, thinned), weights, reference)

    for _ in range(ROUNDS):
        scores = np.array(per_row(z_scores, matched(reference).normalised))
        distance = np.linalg.norm(scores - np.median(scores, axis=1, keepdims=True), axis=2).max(
            axis=0
        )
        # Leaving out features that differ only by chance would add noise that no permutation has.
        reference = distance <= max(NEAR, np.quantile(distance, MIN_REFERENCE_SHARE))
    return matched(reference)
