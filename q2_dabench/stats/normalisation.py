"""Per-sample scale factors, as each original defines them."""

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.blocks import per_row, to_sparse, total
from ..runtime.compiled import kernel
from ..runtime.threads import over_rows
from .logs import log_with_zeros
from .ranks import midranks

# Of edgeR's `calcNormFactors` (TMM: Robinson and Oshlack 2010).
RATIO_TRIM = 0.3
ABUNDANCE_TRIM = 0.05
UPPER_QUARTILE = 0.75
TIE_BREAKING_COUNT = 0.5  # TMMwsp orders equal ratios by those with this added.
ADDED_VARIANCE = 1e-6  # TMMwsp's guard against a variance of 0.
# Of metagenomeSeq's `cumNormStat`.
UNSTABLE_CHANGE = 0.1
MIN_QUANTILE = 0.5

MAX_BLOCK_WIDTH = 4096  # Samples are columns, so a block of too few would be slow to gather.


def _centred(factors: Array) -> Array:
    return factors / np.exp(np.log(factors).mean())


def _quantiles_of_top(ascending: Array, count: Array, probabilities: Array) -> Array:
    """R's default quantiles of the last `count` values in each row."""
    position = 1 + (count[:, None] - 1) * probabilities
    below = np.floor(position)
    share = position - below
    before_first = ascending.shape[1] - count[:, None] - 1
    lower = np.take_along_axis(ascending, before_first + below.astype(int), 1)
    upper = np.take_along_axis(ascending, before_first + np.ceil(position).astype(int), 1)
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
    mean_logs = ratios.sum(axis=1).A1 / counts.shape[1]
    ratios.data -= np.repeat(mean_logs, np.diff(ratios.indptr))
    ascending, present = _ascending(ratios, -np.inf)
    medians = _quantiles_of_top(ascending, present, np.array([0.5]))
    return _centred(np.exp(medians[:, 0]))


def rle_library_sizes(counts: Array, added: float = 0) -> Array:
    """edgeR's library sizes under relative log expression. `counts + added` must be positive."""
    depths = counts.sum(axis=0) + added * len(counts)
    typical = np.exp(per_row(lambda y: log_with_zeros(y, added).mean(axis=1), counts))

    def medians(samples: slice) -> Array:
        return np.median((np.ascontiguousarray(counts[:, samples].T) + added) / typical, axis=1)

    parts = over_rows(medians, len(depths), min(len(counts), MAX_BLOCK_WIDTH))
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
    """The one with the largest sum of root counts."""
    return int(total(lambda y: np.sqrt(y).sum(axis=0), counts).argmax())


def _is_central(ranks: Array, count: Array, trim: float) -> Array:
    """Which of each row's first `count` ranks are left after trimming both ends."""
    cut = np.floor(count * trim)[:, None]
    return (ranks >= cut + 1) & (ranks <= count[:, None] - cut)


def _trimmed_factors(
    log_ratios: Array, precision: Array, ratio_ranks: Array, abundance_ranks: Array, count: Array
) -> Array:
    """From each sample's weighted mean log ratio. With nothing left, that is 0."""
    kept = _is_central(ratio_ranks, count, RATIO_TRIM)
    kept &= _is_central(abundance_ranks, count, ABUNDANCE_TRIM)
    weighted_sum = np.sum(log_ratios * precision, axis=1, where=kept)
    mean = weighted_sum / np.sum(precision, axis=1, where=kept)
    return _centred(2 ** np.where(np.isfinite(mean), mean, 0))


def _tmm_reference(counts: Array, depths: Array) -> int:
    """The sample with the most typical upper quartile or, if one of those is 0, the richest."""
    # A quartile is 0 for certain with fewer features present, which spares the sorting.
    min_present = (len(counts) - 1) * (1 - UPPER_QUARTILE)
    if np.all(np.count_nonzero(counts, axis=0) >= min_present):
        quartiles = np.quantile(counts, UPPER_QUARTILE, axis=0) / depths
        if np.all(quartiles > 0):
            return int(np.abs(quartiles - quartiles.mean()).argmin())
    return _richest_sample(counts)


def tmm_factors(counts: Array) -> Array:
    """Trimmed mean of M-values, with the reference sample that Nearing et al. choose."""
    depths = counts.sum(axis=0)
    reference = _tmm_reference(counts, depths)
    by_sample = np.ascontiguousarray(counts[counts[:, reference] > 0].T)
    in_both = by_sample > 0
    shares = by_sample / depths[:, None]
    log_shares = _log2(shares)
    # Infinity ranks the other features last.
    log_ratios = np.where(in_both, _log2(shares / shares[reference]), np.inf)
    abundances = np.where(in_both, log_shares + log_shares[reference], np.inf)
    variances = (1 - shares) / by_sample  # Of a log binomial share, by the delta method.
    precision = 1 / (variances + variances[reference])
    return _trimmed_factors(
        log_ratios, precision, midranks(log_ratios), midranks(abundances), in_both.sum(axis=1)
    )


def _paired_counts(counts: Array, reference: int) -> tuple[Array, Array]:
    """Samples by pairs: each sample's counts, and the reference's that they are compared with.

    Features in both come first. Then those in only one pair up, largest with largest. Then zeros.
    """
    in_reference = counts[:, reference] > 0
    reference_counts = counts[in_reference, reference]
    others_ascending, _ = _ascending(to_sparse(counts)[~in_reference], 0.0)
    observed = np.zeros((counts.shape[1], len(reference_counts)))
    partners = np.zeros(observed.shape)
    for sample, sample_counts in enumerate(counts[in_reference].T):
        in_both = sample_counts > 0
        others = others_ascending[sample]
        only_sample = others[others > 0][::-1]
        only_reference = -np.sort(-reference_counts[~in_both])
        singles = min(len(only_sample), len(only_reference))
        pairs = in_both.sum() + singles
        observed[sample, :pairs] = np.append(sample_counts[in_both], only_sample[:singles])
        partners[sample, :pairs] = np.append(reference_counts[in_both], only_reference[:singles])
    return observed, partners


def _ordinal_ranks(*keys: Array) -> Array:
    """Within each row, by the first key, then the next, and then by position."""
    order = np.lexsort(keys[::-1])
    ranks = np.empty(order.shape)
    np.put_along_axis(ranks, order, np.arange(1, order.shape[1] + 1), axis=1)
    return ranks


def tmmwsp_factors(counts: Array) -> Array:
    """TMM with singleton pairing."""
    depths = counts.sum(axis=0)[:, None]
    reference = _richest_sample(counts)
    observed, partners = _paired_counts(counts, reference)
    is_pair = observed > 0
    shares = observed / depths
    partner_shares = partners / depths[reference]
    log_ratios = np.where(is_pair, _log2(shares / partner_shares), np.inf)
    abundances = np.where(is_pair, _log2(shares * partner_shares), np.inf)

    padded_depths = depths + TIE_BREAKING_COUNT
    padded = (observed + TIE_BREAKING_COUNT) / padded_depths
    padded_partners = (partners + TIE_BREAKING_COUNT) / padded_depths[reference]
    ratio_ranks = _ordinal_ranks(log_ratios, _log2(padded / padded_partners))

    precision = 1 / ((1 - shares) / observed + (1 - partner_shares) / partners + ADDED_VARIANCE)
    return _trimmed_factors(
        log_ratios, precision, ratio_ranks, _ordinal_ranks(abundances), is_pair.sum(axis=1)
    )


def cumulative_sum_factors(counts: Array) -> Array:
    """metagenomeSeq's sums of counts up to the quantile where samples begin to disagree."""
    ascending, present = _ascending(to_sparse(counts), 0.0)
    grid = np.linspace(0, 1, ascending.shape[1])
    gaps = np.abs(ascending.mean(axis=0) - _quantiles_of_top(ascending, present, grid))
    disagreement = np.median(gaps, axis=0)
    relative_change = np.abs(np.diff(disagreement)) / disagreement[1:]
    unstable = np.flatnonzero(relative_change > UNSTABLE_CHANGE)
    first_unstable = (unstable[0] + 1) / len(grid) if len(unstable) else 0
    limit = _quantiles_of_top(ascending, present, np.array([max(first_unstable, MIN_QUANTILE)]))
    return np.sum(ascending, axis=1, where=ascending - np.finfo(float).eps <= limit)
