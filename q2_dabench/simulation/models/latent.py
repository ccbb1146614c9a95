"""Counts as the censored view of a standard normal variable, for the two copulas."""

import numpy as np
from scipy import sparse, special, stats

from ...runtime.arrays import Array
from ...stats.sparse import nonzero_ranks

MAX_CORRELATION = 0.99  # As in SparseDOSSA2.
HALVINGS = 12  # They find a correlation to within 0.99 / 2**12, or 0.0003.
SERIES_TERMS = 20
TINY = 1e-12  # Keeps a constant feature from dividing by zero.
MIN_ABSENT = 1e-9  # Keeps the cut finite for a feature that is in every sample.


def normal_scores(counts: sparse.csr_matrix) -> tuple[sparse.csr_matrix, Array]:
    """Each non-zero cell's score less that of its row's zeros, and each row's variance.

    A run of ties gets the mean of the normal law over its ranks, so rows have mean zero.
    """
    n = counts.shape[1]
    occurrences = counts.getnnz(axis=1)
    lowest, highest = nonzero_ranks(counts)

    def mean_between(below: Array, top: Array) -> Array:
        density_below = stats.norm.pdf(special.ndtri(below / n))
        density_at_top = stats.norm.pdf(special.ndtri(top / n))
        return (density_below - density_at_top) * n / np.maximum(top - below, 1)

    at_zero = mean_between(np.zeros_like(occurrences), n - occurrences)
    scores = counts.copy()
    scores.data = mean_between(lowest - 1, highest) - np.repeat(at_zero, occurrences)
    squares = np.asarray(scores.power(2).sum(axis=1)).ravel()
    return scores, np.maximum(squares / n - at_zero**2, 0)


def _hermite_coefficients(absent: Array) -> list[Array]:
    """a_k = E[score(Z) He_k(Z)] / sqrt(k!) from k = 1, where Z is censored below a cut.

    The score is Z above the cut and the mean of Z below it, so it jumps there.
    """
    cut = special.ndtri(absent)
    density = stats.norm.pdf(cut)
    jump = cut + density / absent
    coefficients = [jump * density + 1 - absent]
    for k in range(2, SERIES_TERMS + 1):
        hermite = jump * special.eval_hermitenorm(k - 1, cut) + special.eval_hermitenorm(k - 2, cut)
        coefficients.append(density * hermite / np.sqrt(special.factorial(k)))
    return coefficients


def latent_correlations(counts: sparse.csr_matrix) -> Array:
    """For each pair, the correlation r that censoring would turn into the one observed.

    By Mehler's formula, two censored scores have the covariance sum(a_k b_k r^k). It rises with r,
    so bisection inverts it.
    """
    scores, variances = normal_scores(counts)
    absent = np.clip(1 - counts.getnnz(axis=1) / counts.shape[1], MIN_ABSENT, 1)
    coefficients = _hermite_coefficients(absent)
    # a_1 is also the censored score's variance. Ties among counts make the observed one smaller.
    scale = np.sqrt(coefficients[0] / np.maximum(variances, TINY))
    observed = np.cov(scores.toarray(), bias=True) * np.outer(scale, scale)
    correlation = np.zeros(observed.shape)
    for step in MAX_CORRELATION / 2 ** np.arange(1, HALVINGS + 1):
        implied = np.zeros(observed.shape)
        for a in reversed(coefficients):  # Horner's rule.
            implied = (implied + np.outer(a, a)) * correlation
        correlation += np.where(implied < observed, step, -step)
    np.fill_diagonal(correlation, 1)
    return correlation
