"""The default simulator: each feature's own count distribution, linked by a low-rank copula.

A feature has a normal score in each sample: a share from sequencing depth, a share from factors
that features have in common, and noise. It is present where its scores are highest, with counts
in the order of the scores. Factors are drawn afresh, and know nothing of groups or real samples.
"""

import numpy as np
from scipy import sparse, special, stats
from scipy.sparse.linalg import LinearOperator, svds

from ...runtime.arrays import Array
from ...runtime.randomness import stream
from ...stats.linear import orthonormal_basis
from ...stats.sparse import row_numbers
from ..template import Template
from .latent import normal_scores

MAX_FACTORS = 40
SAMPLES_PER_FACTOR = 10  # With more factors, simulated samples come too near the real ones.
MAX_EXPLAINED = 0.95
LEAST_DEPTH_SD = 0.3
BLOCK_CELLS = 2**19


def _factors(scores: sparse.csr_matrix, known: Array) -> Array:
    """Samples by factors: the main directions of the scores beyond the `known` columns."""
    basis, (m, n) = orthonormal_basis(known), scores.shape
    rank = min(MAX_FACTORS, (n - known.shape[1]) // SAMPLES_PER_FACTOR, m // 4)
    if rank < 1:
        return np.empty((n, 0))

    def beyond(vector: Array) -> Array:
        return vector - basis @ (basis.T @ vector)

    def decompose(matrix: sparse.spmatrix) -> tuple[Array, Array]:
        residuals = LinearOperator(
            (m, n), lambda v: matrix @ beyond(v), lambda u: beyond(matrix.T @ u), dtype=float
        )
        _, strengths, directions = svds(residuals, rank, tol=1e-3, v0=np.cos(np.arange(min(m, n))))
        return np.sort(strengths), directions[np.argsort(strengths)]

    # Turning each row by an offset of its own shows how strong factors of pure noise get.
    rows, offsets = row_numbers(scores), stream(0, "noise factor").integers(n, size=m)
    turned = sparse.csr_matrix((scores.data, (rows, (scores.indices + offsets[rows]) % n)), (m, n))
    strengths, directions = decompose(scores)
    return beyond(directions[strengths > decompose(turned)[0]].T) * np.sqrt(n)


def _shrunken(raw: Array, noise: Array, occurrences: Array) -> Array:
    """Pull loadings to those of equally common features, until their spread is the true one."""
    classes = np.log2(np.maximum(occurrences, 1)).astype(int)
    loadings = np.zeros(raw.shape)
    for members in (classes == k for k in np.unique(classes)):
        own, error = raw[members], noise[members, None]
        centre = own.mean(axis=0)
        signal = np.maximum(own.var(axis=0) - error.mean(), 0)
        loadings[members] = centre + (own - centre) * np.sqrt(signal / (signal + error))
    return loadings


def _depth_scores(template: Template) -> tuple[Array, Array]:
    """Each sample's normal score of depth within its group, and its group's shift.

    The shift is in log depth, not in ranks: groups of almost equal depth must not move apart.
    """
    logs, codes = np.log(template.table.depths), template.groups.values
    within = np.empty(len(logs))
    for members in template.members:
        scores = special.ndtri((stats.rankdata(logs[members]) - 0.5) / len(members))
        within[members] = scores - scores.mean()
    means = (np.bincount(codes, logs) / np.bincount(codes))[codes]
    return within, (means - means.mean()) / max(np.std(logs - means), LEAST_DEPTH_SD)


def _loadings(template: Template, within: Array) -> Array:
    """Each feature's loadings on depth, and then on the factors."""
    table = template.table
    n = len(table.samples)
    groups = np.column_stack([np.ones(n), template.groups.columns])
    basis, has_depth = orthonormal_basis(groups), within @ within > 1e-6 * n
    scores, variances = normal_scores(table.values)
    factors = _factors(scores, np.column_stack([groups, within]) if has_depth else groups)
    slope = within / (within @ within) * n if has_depth else 0 * within
    # Censoring shrinks a score's covariances by its variance.
    variances = np.maximum(variances, 1e-9)
    between = np.sum((scores @ basis[:, 1:]) ** 2, axis=1) / n
    raw = scores @ np.column_stack([slope, factors]) / n / variances[:, None]
    raw /= np.sqrt(np.clip(1 - between / variances, 0.1, 1))[:, None]
    seen = variances > 1e-9
    explained = np.minimum(np.sum(raw**2, axis=1) * variances, 0.9)
    loadings = np.zeros(raw.shape)
    noise = (1 - explained[seen]) / (n * variances[seen])
    loadings[seen] = _shrunken(raw[seen], noise, table.occurrences[seen])
    length = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True) / MAX_EXPLAINED**0.5, 1)
    return (loadings / length).astype(np.float32)


class _Stratum:
    """Some samples, and each feature's log counts in them, from the largest down."""

    def __init__(self, counts: sparse.csr_matrix, members: Array) -> None:
        own = counts[:, members]
        self.members, self.starts, self.occurrences = members, own.indptr, own.getnnz(axis=1)
        self.logs = np.log(own.data[np.lexsort([-own.data, row_numbers(own)])])

    def _counts(self, rows: Array, filled: Array, random: np.random.Generator) -> Array:
        """Draws from each feature's interpolated quantile function, in falling order."""
        quantiles = np.sort(np.where(filled, random.random(filled.shape), 1), axis=1)
        size = self.occurrences[rows, None]
        places = self.starts[rows, None] + np.clip(quantiles * size - 0.5, 0, size - 1)
        places = places[filled]
        low, high = self.logs[places.astype(int)], self.logs[np.ceil(places).astype(int)]
        return np.rint(np.exp(low + (high - low) * (places % 1)))

    def draw(
        self, wanted: Array, loadings: Array, factors: Array, random: np.random.Generator
    ) -> sparse.coo_matrix:
        """A table in which each feature is present in `wanted` of these samples."""
        order = np.argsort(wanted, kind="stable")[np.sum(wanted == 0) :]
        step, own = max(BLOCK_CELLS // len(self.members), 1), factors[:, self.members]
        cells = [(np.empty(0), order[:0], order[:0])]
        for rows in (order[i : i + step] for i in range(0, len(order), step)):
            scores = random.standard_normal((len(rows), len(self.members)), np.float32)
            scores *= np.sqrt(1 - np.sum(loadings[rows] ** 2, axis=1, keepdims=True))
            scores -= loadings[rows] @ own
            most = wanted[rows[-1]]
            top = np.argpartition(scores, most - 1, axis=1)[:, :most]
            top = np.take_along_axis(top, np.take_along_axis(scores, top, 1).argsort(axis=1), 1)
            filled = np.arange(most) < wanted[rows, None]
            counts = self._counts(rows, filled, random)
            cells.append((counts, np.repeat(rows, wanted[rows]), self.members[top[filled]]))
        counts, *places = (np.concatenate(part) for part in zip(*cells, strict=True))
        return sparse.coo_matrix((counts, tuple(places)), shape=(len(wanted), factors.shape[1]))


class Copula:
    def __init__(self, template: Template) -> None:
        table = template.table
        within, shift = _depth_scores(template)
        self.depth, self.loadings = within + shift, _loadings(template, within)
        self.pooled = _Stratum(table.values, np.arange(len(table.samples)))
        self.groups = [_Stratum(table.values, members) for members in template.members]
        shares = [
            table.values[:, own] @ np.ones(len(own)) / table.depths[own].sum()
            for own in template.members
        ]
        self.highest = np.argmax(shares, axis=0)

    def draw(self, differential: Array, random: np.random.Generator) -> sparse.spmatrix:
        factors = random.standard_normal((self.loadings.shape[1], len(self.depth)), np.float32)
        factors[0] = self.depth
        real = np.array([group.occurrences for group in self.groups]) * differential
        sizes = np.array([[len(group.members)] for group in self.groups])
        drawn = random.binomial(sizes, real / sizes)
        # A feature that the template has is never lost altogether.
        wanted = [
            self.pooled.occurrences * ~differential,
            *np.where(drawn.any(axis=0), drawn, real),
        ]
        strata = zip([self.pooled, *self.groups], wanted, strict=True)
        return sum(own.draw(k, self.loadings, factors, random) for own, k in strata)
