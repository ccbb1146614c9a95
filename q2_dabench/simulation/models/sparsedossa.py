"""SparseDOSSA2: zero-inflated log-normal abundances, with an optional copula.

Paper: Ma et al. (2021), A statistical model for describing and simulating microbial community
profiles, PLOS Computational Biology 17(9), doi:10.1371/journal.pcbi.1008913.
Original: `fit_SparseDOSSA2` and `SparseDOSSA2`, in the R package SparseDOSSA2 0.99.2.

Model: a feature's abundance A is 0 with probability pi, and otherwise log A ~ N(mu, sigma^2). A
normal copula with a sparse inverse links the features. Reads are multinomial in A / sum(A).

Departures:
- Samples keep the template's depths. The original draws log-normal ones, with a median of 50,000.
- Features that are seen once stay, with the typical sigma.
- The copula covers the 300 most prevalent features, and is left out of the EM step.
"""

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
MIN_SD = 0.01  # Equal shares would give a feature an infinite weight.
MIN_EIGENVALUE = 0.05  # Pairwise estimates need not form the definite matrix that the lasso needs.
BELOW_ONE = 1 - 1e-16  # The largest quantile with a finite normal score.
# As in the original.
MAX_ITERATIONS = 100
TOLERANCE = 0.01  # Of the mean log likelihood: absolute, and relative.
MIN_ABSENCES = 0.5  # For a feature that is in every sample.


@dataclass(frozen=True)
class LogNormalPopulation:
    features: Array
    absent: Array  # pi.
    mu: Array
    sigma: Array
    means: Array
    linked: Array  # Positions in `features` of those in the copula.
    root: Array  # A square root of their correlation matrix.

    def sample(self, depth: int, random: np.random.Generator) -> Sample:
        rows = self.features[:0]
        while not len(rows):  # An empty sample is drawn again.
            quantiles = random.random(len(self.features))
            quantiles[self.linked] = special.ndtr(self.root @ random.normal(size=len(self.root)))
            rows = np.flatnonzero(quantiles > self.absent)
        within = (quantiles[rows] - self.absent[rows]) / (1 - self.absent[rows])
        logs = self.mu[rows] + self.sigma[rows] * special.ndtri(np.minimum(within, BELOW_ONE))
        return with_replacement(self.features[rows], np.exp(logs - logs.max()), depth, random)


def fit_marginals(shares: sparse.csr_matrix) -> tuple[Array, Array]:
    """Each feature's log mean and SD, by EM over the samples' unknown totals.

    Without a copula the log total has a normal posterior, so no integral is needed.
    """
    n = shares.shape[1]
    cells = shares.tocoo()
    rows = cells.row
    columns = cells.col
    logs = np.log(cells.data)
    occurrences = np.bincount(rows)

    def row_means(values: Array) -> Array:
        return np.bincount(rows, values) / occurrences

    def floored(variances: Array) -> Array:
        """A feature seen once has no variance of its own, and takes the typical one."""
        repeated = occurrences > 1
        typical = np.median(variances[repeated]) if repeated.any() else 1
        return np.maximum(np.where(repeated, variances, typical), MIN_SD**2)

    mu = row_means(logs)
    sums_of_squares = row_means((logs - mu[rows]) ** 2) * occurrences
    variances = floored(sums_of_squares / np.maximum(occurrences - 1, 1))
    mu = mu - mu.mean()  # Only sigma is updated from here on, as in the original.
    gaps = mu[rows] - logs  # What each cell alone says of its sample's log total.
    last = np.inf
    for _ in range(MAX_ITERATIONS):
        # E step: the posterior of each log total.
        weights = 1 / variances[rows]
        precision = np.bincount(columns, weights, n)
        totals = np.bincount(columns, weights * gaps, n) / precision
        residuals = totals[columns] - gaps
        deviance = np.sum(weights * residuals**2 - np.log(weights)) + np.log(precision).sum()
        likelihood = -deviance / 2 / n
        if abs(likelihood - last) < TOLERANCE * min(1, abs(likelihood)):
            break
        last = likelihood
        # M step.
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
    definite = (vectors * np.maximum(values, MIN_EIGENVALUE)) @ vectors.T
    scale = np.sqrt(np.diag(definite))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # An iterate short of convergence is still a correlation.
        covariance, _ = graphical_lasso(definite / np.outer(scale, scale), penalty)
    root = np.linalg.cholesky(covariance)
    return linked, root / np.linalg.norm(root, axis=1, keepdims=True)


def fit_template(template: Template, penalty: float) -> PerGroup:
    table = template.table
    all_shares = (table.values @ sparse.diags(1 / table.depths)).tocsc()

    def fit(members: Array) -> LogNormalPopulation:
        shares = all_shares[:, members].tocsr()
        features = np.flatnonzero(shares.getnnz(axis=1))
        shares = shares[features]
        n = len(members)
        absent = np.maximum(n - shares.getnnz(axis=1), MIN_ABSENCES) / n
        mu, sigma = fit_marginals(shares)
        means = np.zeros(len(table.features))
        means[features] = (1 - absent) * np.exp(mu + sigma**2 / 2)
        linked, root = _copula(shares, penalty)
        return LogNormalPopulation(features, absent, mu, sigma, means / means.sum(), linked, root)

    return PerGroup(template, fit)
