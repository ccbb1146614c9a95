"""The sparsity adjustment: cells copied from the template until the share of zeros is the same."""

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from .reads import with_rows


def match_sparsity(
    counts: sparse.spmatrix,
    template: sparse.csr_matrix,
    differential: Array,
    random: np.random.Generator,
) -> sparse.csr_matrix:
    """Null features take their cells from shuffled samples, or the groups would leak into them."""
    shuffled = with_rows(template, ~differential)[:, random.permutation(template.shape[1])]
    donor, counts = with_rows(template, differential) + shuffled, sparse.csr_matrix(counts)
    surplus = counts.nnz - donor.nnz
    fuller, emptier = (counts, donor) if surplus > 0 else (donor, counts)
    unmatched = fuller - fuller.multiply(emptier > 0)
    unmatched.eliminate_zeros()
    unmatched.data[random.permutation(unmatched.nnz)[abs(surplus) :]] = 0
    return counts - unmatched if surplus > 0 else counts + unmatched
