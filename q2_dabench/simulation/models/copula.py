"""The default simulator: each feature's own count distribution, linked by a low-rank copula.

A feature has a normal score in each sample: a share from sequencing depth, a share from factors
that features have in common, and noise. It is present where its scores are highest, with counts
in the order of the scores. Factors are drawn afresh, and know nothing of groups or real samples.

    score[feature, sample] = loadings[feature] . factors[sample] + noise,  with variance 1

The model is this package's own: it has no paper or original program. Its bounds are safeguards.
The rule for the number of factors was chosen on public tables (docs/simulation.md).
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
FEATURES_PER_FACTOR = 4
MAX_EXPLAINED = 0.95  # Of a score's variance: every feature keeps some noise of its own.
MAX_EXPLAINED_IN_FIT = 0.9  # So that no estimated loading is taken to be free of error.
MIN_WITHIN_GROUPS = 0.1  # Of a score's variance, where a feature all but separates the groups.
MIN_DEPTH_SD = 0.3  # Of log depth. In an evenly sequenced table, a small shift must stay small.
NO_VARIANCE = 1e-9
BLOCK_CELLS = 2**19  # 2 MB of scores at once.


def _factors(scores: sparse.csr_matrix, known: Array) -> Array:
    """Samples by factors: the main directions of the scores beyond the `known` columns."""
    basis = orthonormal_basis(known)
    m, n = scores.shape
    rank = min(MAX_FACTORS, (n - known.shape[1]) // SAMPLES_PER_FACTOR, m // FEATURES_PER_FACTOR)
    if rank < 1:
        return np.empty((n, 0))

    def beyond(vector: Array) -> Array:
        return vector - basis @ (basis.T @ vector)

    def decompose(matrix: sparse.spmatrix) -> tuple[Array, Array]:
        residuals = LinearOperator(
            (m, n), lambda v: matrix @ beyond(v), lambda u: beyond(matrix.T @ u), dtype=float
        )
        start = np.cos(np.arange(min(m, n)))  # Any fixed vector: SciPy's default is random.
        _, strengths, directions = svds(residuals, rank, tol=1e-3, v0=start)
        return np.sort(strengths), directions[np.argsort(strengths)]

    strengths, directions = decompose(scores)
    noise_strengths, _ = decompose(_turned(scores))
    return beyond(directions[strengths > noise_strengths].T) * np.sqrt(n)


def _turned(scores: sparse.csr_matrix) -> sparse.csr_matrix:
    """Each row turned by an offset of its own: it shows how strong factors of pure noise get."""
    m, n = scores.shape
    rows = row_numbers(scores)
    offsets = stream(0, "noise factor").integers(n, size=m)
    columns = (scores.indices + offsets[rows]) % n
    return sparse.csr_matrix((scores.data, (rows, columns)), (m, n))


def _shrunken(raw: Array, noise: Array, occurrences: Array) -> Array:
    """Pull loadings to those of equally common features, until their variance is the true one."""
    classes = np.log2(np.maximum(occurrences, 1)).astype(int)
    loadings = np.zeros(raw.shape)
    for members in (classes == k for k in np.unique(classes)):
        estimates = raw[members]
        error = noise[members, None]
        centre = estimates.mean(axis=0)
        signal = np.maximum(estimates.var(axis=0) - error.mean(), 0)
        loadings[members] = centre + (estimates - centre) * np.sqrt(signal / (signal + error))
    return loadings


def _depth_scores(template: Template) -> tuple[Array, Array]:
    """Each sample's normal score of depth within its group, and its group's shift.

    The shift is in log depth, not in ranks: groups of almost equal depth must not move apart.
    """
    logs = np.log(template.table.depths)
    within = np.empty(len(logs))
    for members in template.members:
        scores = special.ndtri((stats.rankdata(logs[members]) - 0.5) / len(members))
        within[members] = scores - scores.mean()
    groups = template.groups.values
    means = (np.bincount(groups, logs) / np.bincount(groups))[groups]
    return within, (means - means.mean()) / max(np.std(logs - means), MIN_DEPTH_SD)


def _regressors(scores: sparse.csr_matrix, groups: Array, depth: Array) -> Array:
    """Samples by depth and factors, scaled so that a mean product with scores is a slope."""
    n = len(depth)
    if depth @ depth <= 1e-6 * n:  # All depths are equal, as in a rarefied table.
        return np.column_stack([np.zeros(n), _factors(scores, groups)])
    factors = _factors(scores, np.column_stack([groups, depth]))
    return np.column_stack([depth / (depth @ depth) * n, factors])


def _loadings(template: Template, depth: Array) -> Array:
    """Each feature's loadings on depth, and then on the factors."""
    table = template.table
    n = len(table.samples)
    groups = np.column_stack([np.ones(n), template.groups.columns])
    scores, variances = normal_scores(table.values)
    variances = np.maximum(variances, NO_VARIANCE)
    # Censoring shrinks a score's covariances by its variance.
    raw = scores @ _regressors(scores, groups, depth) / n / variances[:, None]
    # Groups are drawn apart, so the loadings are on the scale of the variance within them.
    between = np.sum((scores @ orthonormal_basis(groups)[:, 1:]) ** 2, axis=1) / n
    raw /= np.sqrt(np.clip(1 - between / variances, MIN_WITHIN_GROUPS, 1))[:, None]

    varies = variances > NO_VARIANCE
    explained = np.minimum(np.sum(raw**2, axis=1) * variances, MAX_EXPLAINED_IN_FIT)
    sampling_variance = (1 - explained[varies]) / (n * variances[varies])
    loadings = np.zeros(raw.shape)
    loadings[varies] = _shrunken(raw[varies], sampling_variance, table.occurrences[varies])
    excess = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True) / MAX_EXPLAINED**0.5, 1)
    return (loadings / excess).astype(np.float32)


def _best_samples(loadings: Array, factors: Array, most: int, random: np.random.Generator) -> Array:
    """Per feature, the `most` samples with the highest scores, the best first."""
    negated = random.standard_normal((len(loadings), factors.shape[1]), np.float32)
    negated *= np.sqrt(1 - np.sum(loadings**2, axis=1, keepdims=True))
    negated -= loadings @ factors
    best = np.argpartition(negated, most - 1, axis=1)[:, :most]
    order = np.take_along_axis(negated, best, axis=1).argsort(axis=1)
    return np.take_along_axis(best, order, axis=1)


class _Stratum:
    """Some samples, and each feature's log counts in them, from the largest down."""

    def __init__(self, table: sparse.csr_matrix, members: Array) -> None:
        counts = table[:, members]
        self.members = members
        self.starts = counts.indptr
        self.occurrences = counts.getnnz(axis=1)
        self.logs = np.log(counts.data[np.lexsort([-counts.data, row_numbers(counts)])])

    def _counts(self, rows: Array, filled: Array, random: np.random.Generator) -> Array:
        """Draws from each feature's interpolated quantile function, in falling order."""
        quantiles = np.sort(np.where(filled, random.random(filled.shape), 1), axis=1)
        size = self.occurrences[rows, None]
        places = self.starts[rows, None] + np.clip(quantiles * size - 0.5, 0, size - 1)
        places = places[filled]
        before = self.logs[places.astype(int)]
        after = self.logs[np.ceil(places).astype(int)]
        return np.rint(np.exp(before + (after - before) * (places % 1)))

    def draw(
        self, wanted: Array, loadings: Array, factors: Array, random: np.random.Generator
    ) -> sparse.coo_matrix:
        """A table in which each feature is present in `wanted` of these samples."""
        shape = len(wanted), factors.shape[1]
        # A block holds equally common features, so that rare ones need no long sort.
        order = np.argsort(wanted, kind="stable")[np.sum(wanted == 0) :]
        if not len(order):
            return sparse.coo_matrix(shape)
        step = max(BLOCK_CELLS // len(self.members), 1)
        factors = factors[:, self.members]
        counts = []
        samples = []
        for start in range(0, len(order), step):
            rows = order[start : start + step]
            most = wanted[rows].max()
            best = _best_samples(loadings[rows], factors, most, random)
            filled = np.arange(most) < wanted[rows, None]
            counts.append(self._counts(rows, filled, random))
            samples.append(self.members[best[filled]])
        places = np.repeat(order, wanted[order]), np.concatenate(samples)
        return sparse.coo_matrix((np.concatenate(counts), places), shape=shape)


class Copula:
    def __init__(self, template: Template) -> None:
        table = template.table
        within, shift = _depth_scores(template)
        self.depth = within + shift
        self.loadings = _loadings(template, within)
        self.pooled = _Stratum(table.values, np.arange(len(table.samples)))
        self.groups = [_Stratum(table.values, members) for members in template.members]
        shares = [
            table.values[:, members] @ np.ones(len(members)) / table.depths[members].sum()
            for members in template.members
        ]
        self.highest = np.argmax(shares, axis=0)

    def _occurrences_by_group(self, differential: Array, random: np.random.Generator) -> Array:
        """Binomial around the template's. A feature that it has is never lost altogether."""
        real = np.where(differential, [group.occurrences for group in self.groups], 0)
        sizes = np.array([[len(group.members)] for group in self.groups])
        drawn = random.binomial(sizes, real / sizes)
        return np.where(drawn.any(axis=0), drawn, real)

    def draw(self, differential: Array, random: np.random.Generator) -> sparse.spmatrix:
        """Null features are drawn over all samples at once, and the others group by group."""
        factors = random.standard_normal((self.loadings.shape[1], len(self.depth)), np.float32)
        factors[0] = self.depth
        by_group = self._occurrences_by_group(differential, random)
        of_null = np.where(differential, 0, self.pooled.occurrences)
        counts = self.pooled.draw(of_null, self.loadings, factors, random)
        for group, wanted in zip(self.groups, by_group, strict=True):
            counts = counts + group.draw(wanted, self.loadings, factors, random)
        return counts
