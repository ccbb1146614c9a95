"""Per-sample scale factors, as each original defines them."""

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.blocks import per_row, to_sparse, total
from ..runtime.compiled import kernel
from ..runtime.threads import over_rows
from .logs import log_with_zeros
from .ranks import midranks

RATIO_TRIM, ABUNDANCE_TRIM = 0.3, 0.05


def _centred(factors: Array) -> Array:
    return factors / np.exp(np.log(factors).mean())


def _quantiles_of_top(ascending: Array, count: Array, probabilities: Array) -> Array:
    """R's default quantiles of the last `count` values in each row."""
    position = 1 + (count[:, None] - 1) * probabilities
    below = np.floor(position)
    share = position - below
    first = ascending.shape[1] - count[:, None] - 1
    lower = np.take_along_axis(ascending, first + below.astype(int), 1)
    upper = np.take_along_axis(ascending, first + np.ceil(position).astype(int), 1)
    return np.where(upper == lower, lower, (1 - share) * lower + share * upper)


def _ascending(table: sparse.csr_matrix, fill: float) -> tuple[Array, Array]:
    """Each sample's stored values in order, after as many `fill` as needed; and their number."""
    columns = table.tocsc()
    count = np.diff(columns.indptr)
    values = np.full((len(count), count.max()), fill)
    values[np.arange(count.max()) < count[:, None]] = columns.data
    return np.sort(values), count


def positive_count_factors(counts: Array) -> Array:
    """DESeq2's `poscounts`: the median ratio to a geometric mean in which zeros count as ones."""
    ratios = to_sparse(counts).astype(float)
    ratios.data = np.log(ratios.data)
    ratios.data -= np.repeat(ratios.sum(axis=1).A1 / counts.shape[1], np.diff(ratios.indptr))
    medians = _quantiles_of_top(*_ascending(ratios, -np.inf), np.array([0.5]))
    return _centred(np.exp(medians[:, 0]))


def rle_library_sizes(counts: Array, added: float = 0) -> Array:
    """edgeR's library sizes under relative log expression. `counts + added` must be positive."""
    depths = counts.sum(axis=0) + added * len(counts)
    typical = np.exp(per_row(lambda y: log_with_zeros(y, added).mean(axis=1), counts))

    def medians(samples: slice) -> Array:
        return np.median((np.ascontiguousarray(counts[:, samples].T) + added) / typical, axis=1)

    parts = over_rows(medians, len(depths), min(len(counts), 4096))
    return depths * _centred(np.concatenate(parts) / depths)


@kernel
def _fill_log2(values: Array, logs: Array) -> None:
    for i in range(len(values)):
        logs[i] = np.log2(values[i])


def _log2(values: Array) -> Array:
    """The C library's log2, as in R. TMM's ties depend on its last bit, and NumPy's differs."""
    logs = np.empty(values.shape)
    _fill_log2(values.ravel(), logs.reshape(-1))
    return logs


def _richest_sample(counts: Array) -> int:
    return int(total(lambda y: np.sqrt(y).sum(axis=0), counts).argmax())


def _trimmed_mean(ratios: Array, precision: Array, ranks: list[Array], count: Array) -> Array:
    """Factors from each row's first `count` ratios by rank, trimmed by ratio and by abundance."""
    kept = np.ones(ratios.shape, bool)
    for rank, trim in zip(ranks, (RATIO_TRIM, ABUNDANCE_TRIM), strict=True):
        cut = np.floor(count * trim)[:, None]
        kept &= (rank >= cut + 1) & (rank <= count[:, None] - cut)
    mean = np.sum(ratios * precision, axis=1, where=kept) / np.sum(precision, axis=1, where=kept)
    return _centred(2 ** np.where(np.isfinite(mean), mean, 0))


def tmm_factors(counts: Array) -> Array:
    """Trimmed mean of M-values, with the paper's choice of reference sample."""
    depths = counts.sum(axis=0)
    chosen = _richest_sample(counts)
    if np.all(np.count_nonzero(counts, axis=0) >= (len(counts) - 1) / 4):
        quartiles = np.quantile(counts, 0.75, axis=0) / depths
        if np.all(quartiles > 0):
            chosen = int(np.abs(quartiles - quartiles.mean()).argmin())
    own = np.ascontiguousarray(counts[counts[:, chosen] > 0].T)
    shared, shares = own > 0, own / depths[:, None]
    ratios = np.where(shared, _log2(shares / shares[chosen]), np.inf)
    logs = _log2(shares)
    abundances = np.where(shared, logs + logs[chosen], np.inf)
    variances = (1 - shares) / own
    precision = 1 / (variances + variances[chosen])
    ranks = [midranks(ratios), midranks(abundances)]
    return _trimmed_mean(ratios, precision, ranks, shared.sum(axis=1))


def tmmwsp_factors(counts: Array) -> Array:
    """TMM with singleton pairing: features seen in only one of two samples pair up by size."""
    depths = counts.sum(axis=0)
    chosen = _richest_sample(counts)
    in_reference = counts[:, chosen] > 0
    reference = counts[in_reference, chosen]
    own, other = np.zeros((2, len(depths), len(reference)))
    rest = to_sparse(counts)[~in_reference]
    for sample, (inside, outside) in enumerate(
        zip(counts[in_reference].T, _ascending(rest, 0.0)[0], strict=True)
    ):
        shared = inside > 0
        singles = [outside[outside > 0][::-1], -np.sort(-reference[~shared])]
        paired = min(map(len, singles))
        end = shared.sum() + paired
        own[sample, :end] = np.concatenate([inside[shared], singles[0][:paired]])
        other[sample, :end] = np.concatenate([reference[shared], singles[1][:paired]])
    used = own > 0
    shares, other_shares = own / depths[:, None], other / depths[chosen]
    ratios = np.where(used, _log2(shares / other_shares), np.inf)
    shrunk = ((own + 0.5) / (depths[:, None] + 0.5)) / ((other + 0.5) / (depths[chosen] + 0.5))
    abundances = np.where(used, _log2(shares * other_shares), np.inf)
    ranks = [np.empty(own.shape), np.empty(own.shape)]
    for rank, keys in zip(ranks, [(_log2(shrunk), ratios), (abundances,)], strict=True):
        np.put_along_axis(rank, np.lexsort(keys), np.arange(1, len(reference) + 1), 1)
    precision = 1 / ((1 - shares) / own + (1 - other_shares) / other + 1e-6)
    return _trimmed_mean(ratios, precision, ranks, used.sum(axis=1))


def cumulative_sum_factors(counts: Array) -> Array:
    """metagenomeSeq's sums of counts up to the quantile where samples begin to disagree."""
    ascending, present = _ascending(to_sparse(counts), 0.0)
    grid = np.linspace(0, 1, ascending.shape[1])
    gaps = np.abs(ascending.mean(axis=0) - _quantiles_of_top(ascending, present, grid))
    disagreement = np.median(gaps, axis=0)
    unstable = np.flatnonzero(np.abs(np.diff(disagreement)) / disagreement[1:] > 0.1)
    quantile = max((unstable[0] + 1) / len(grid), 0.5) if len(unstable) else 0.5
    limit = _quantiles_of_top(ascending, present, np.array([quantile]))
    return np.sum(ascending, axis=1, where=ascending - np.finfo(float).eps <= limit)
