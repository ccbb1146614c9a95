"""The sparsity adjustment: cells copied from the template until the share of zeros is the same."""

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from .reads import with_rows


def _some_unmatched(
    fuller: sparse.csr_matrix, emptier: sparse.csr_matrix, count: int, random: np.random.Generator
) -> sparse.csr_matrix:
    """`count` random cells of `fuller`, among those that are zero in `emptier`."""
    unmatched = fuller - fuller.multiply(emptier > 0)
    unmatched.eliminate_zeros()
    unmatched.data[random.permutation(unmatched.nnz)[count:]] = 0
    return unmatched


def match_sparsity(
    counts: sparse.spmatrix,
    template: sparse.csr_matrix,
    differential: Array,
    random: np.random.Generator,
) -> sparse.csr_matrix:
    """Null features take their cells from shuffled samples, or the groups would leak into them."""
    shuffled = with_rows(template, ~differential)[:, random.permutation(template.shape[1])]
    donor = with_rows(template, differential) + shuffled
    counts = sparse.csr_matrix(counts)
    surplus = counts.nnz - donor.nnz
    if surplus > 0:
        return counts - _some_unmatched(counts, donor, surplus, random)
    return counts + _some_unmatched(donor, counts, -surplus, random)
