"""Templates for the simulators, and a simulator that must fail."""

import biom
import numpy as np
from scipy import sparse

from . import data


def load(name):
    counts, metadata = data.study(f"data/{name}")
    table = biom.Table(sparse.csr_matrix(counts.to_numpy().T), counts.columns, counts.index)
    return table, metadata


def one_multinomial(table, seed):
    """A deliberately bad simulator: every sample is drawn from the pooled reads."""
    shares = table.sum("observation") / table.sum()
    counts = np.random.default_rng(seed).multinomial(table.sum("sample").astype(int), shares)
    return biom.Table(sparse.csr_matrix(counts.T), table.ids("observation"), table.ids())
