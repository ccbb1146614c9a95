"""Counts as the censored view of a standard normal variable, for the two copulas."""

import numpy as np
from scipy import sparse, special, stats

from ...runtime.arrays import Array
from ...stats.sparse import nonzero_ranks


def normal_scores(counts: sparse.csr_matrix) -> tuple[sparse.csr_matrix, Array]:
    """Each non-zero cell's score less that of its row's zeros, and each row's variance.

    A run of ties gets the mean of the normal law over its ranks, so rows have mean zero.
    """
    n, occurrences = counts.shape[1], counts.getnnz(axis=1)
    lowest, highest = nonzero_ranks(counts)

    def mean_between(below: Array, top: Array) -> Array:
        density = [stats.norm.pdf(special.ndtri(rank / n)) for rank in (below, top)]
        return (density[0] - density[1]) * n / np.maximum(top - below, 1)

    at_zero = mean_between(0 * occurrences, n - occurrences)
    scores = counts.copy()
    scores.data = mean_between(lowest - 1, highest) - np.repeat(at_zero, occurrences)
    squares = np.asarray(scores.power(2).sum(axis=1)).ravel()
    return scores, np.maximum(squares / n - at_zero**2, 0)


def latent_correlations(counts: sparse.csr_matrix) -> Array:
    """For each pair, the correlation that censoring would turn into the one observed.

    The covariance of two censored scores is a power series in it, by Mehler's formula.
    """
    scores, variances = normal_scores(counts)
    observed = np.cov(scores.toarray(), bias=True)
    absent = np.clip(1 - counts.getnnz(axis=1) / counts.shape[1], 1e-9, 1)
    cut = special.ndtri(absent)
    density = stats.norm.pdf(cut)
    jump = cut + density / absent
    terms = [jump * density + 1 - absent]
    for k in range(2, 21):
        hermite = jump * special.eval_hermitenorm(k - 1, cut) + special.eval_hermitenorm(k - 2, cut)
        terms.append(density * hermite / np.sqrt(special.factorial(k)))
    scale = np.sqrt(terms[0] / np.maximum(variances, 1e-12))
    observed *= np.outer(scale, scale)
    correlation = np.zeros(observed.shape)
    for step in 0.99 / 2 ** np.arange(1, 13):
        implied = np.zeros(observed.shape)
        for term in terms[::-1]:
            implied = (implied + np.outer(term, term)) * correlation
        correlation += np.where(implied < observed, step, -step)
    np.fill_diagonal(correlation, 1)
    return correlation
