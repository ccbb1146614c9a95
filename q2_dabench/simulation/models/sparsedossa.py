"""SparseDOSSA2 (Ma et al. 2021): zero-inflated log-normal abundances, with an optional copula."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from ...runtime.arrays import Array
from ..reads import Sample, with_replacement
from ..template import Template
from .latent import latent_correlations
from .per_group import PerGroup

MAX_CORRELATED = 300  # The graphical lasso is cubic in the number of features.
SMALLEST_SD = 0.01


@dataclass(frozen=True)
class LogNormalPopulation:
    features: Array
    absent: Array
    mu: Array
    sigma: Array
    means: Array
    linked: Array  # Positions in `features` of those in the copula.
    root: Array

    def sample(self, depth: int, random: np.random.Generator) -> Sample:
        rows = self.features[:0]
        while not len(rows):
            quantiles = random.random(len(self.features))
            quantiles[self.linked] = special.ndtr(self.root @ random.normal(size=len(self.root)))
            rows = np.flatnonzero(quantiles > self.absent)
        within = (quantiles[rows] - self.absent[rows]) / (1 - self.absent[rows])
        logs = self.mu[rows] + self.sigma[rows] * special.ndtri(np.minimum(within, 1 - 1e-16))
        return with_replacement(self.features[rows], np.exp(logs - logs.max()), depth, random)


def fit_marginals(shares: sparse.csr_matrix) -> tuple[Array, Array]:
    """Each feature's log mean and SD, by EM over the samples' unknown totals.

    Without a copula the log total has a normal posterior, so no integral is needed.
    """
    cells, n = shares.tocoo(), shares.shape[1]
    rows, columns, logs = cells.row, cells.col, np.log(cells.data)
    occurrences = np.bincount(rows)

    def row_means(values: Array) -> Array:
        return np.bincount(rows, values) / occurrences

    def floored(variances: Array) -> Array:
        """A feature seen once has no spread of its own, and takes the typical one."""
        repeated = occurrences > 1
        typical = np.median(variances[repeated]) if repeated.any() else 1
        return np.maximum(np.where(repeated, variances, typical), SMALLEST_SD**2)

    mu = row_means(logs)
    spread = row_means((logs - mu[rows]) ** 2) * occurrences / np.maximum(occurrences - 1, 1)
    variances, mu, last = floored(spread), mu - mu.mean(), np.inf
    gaps = mu[rows] - logs
    for _ in range(100):
        weights = 1 / variances[rows]
        precision = np.bincount(columns, weights, n)
        totals = np.bincount(columns, weights * gaps, n) / precision
        residuals = totals[columns] - gaps
        deviance = np.sum(weights * residuals**2 - np.log(weights)) + np.log(precision).sum()
        likelihood = -deviance / 2 / n
        if abs(likelihood - last) < 0.01 * min(1, abs(likelihood)):
            break
        last = likelihood
        squares = row_means(residuals**2 + 1 / precision[columns])
        variances = floored(squares - row_means(residuals) ** 2)
    return mu, np.sqrt(variances)


def _copula(shares: sparse.csr_matrix, penalty: float) -> tuple[Array, Array]:
    """The most prevalent features, and a square root of their sparse-inverse correlation."""
    occurrences = shares.getnnz(axis=1)
    linked = np.argsort(-occurrences, kind="stable")[:MAX_CORRELATED]
    linked = linked[occurrences[linked] > 1]
    if penalty >= 1 or len(linked) < 2:  # No correlation survives a penalty of 1.
        return linked[:0], np.empty((0, 0))
    from sklearn.covariance import graphical_lasso

    values, vectors = np.linalg.eigh(latent_correlations(shares[linked]))
    definite = (vectors * np.maximum(values, 0.05)) @ vectors.T
    scale = np.sqrt(np.diag(definite))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # An iterate short of convergence is still a correlation.
        covariance = graphical_lasso(definite / np.outer(scale, scale), penalty)[0]
    root = np.linalg.cholesky(covariance)
    return linked, root / np.linalg.norm(root, axis=1, keepdims=True)


def calibrate(template: Template, penalty: float) -> PerGroup:
    table = template.table
    all_shares = (table.values @ sparse.diags(1 / table.depths)).tocsc()

    def fit(members: Array) -> LogNormalPopulation:
        shares = all_shares[:, members].tocsr()
        features = np.flatnonzero(shares.getnnz(axis=1))
        shares, n = shares[features], len(members)
        absent = np.maximum(n - shares.getnnz(axis=1), 0.5) / n
        mu, sigma = fit_marginals(shares)
        means = np.zeros(len(table.features))
        means[features] = (1 - absent) * np.exp(mu + sigma**2 / 2)
        linked, root = _copula(shares, penalty)
        return LogNormalPopulation(features, absent, mu, sigma, means / means.sum(), linked, root)

    return PerGroup(template, fit)
