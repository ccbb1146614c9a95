"""metaSPARSim: gamma abundances, sequenced without replacement.

Paper: Patuzzi et al. (2019), metaSPARSim: a 16S rRNA gene sequencing count data simulator, BMC
Bioinformatics 20(Suppl 9):416, doi:10.1186/s12859-019-2882-6.
Original: `estimate_parameter_from_data` and `metaSPARSim`, in the R package metaSPARSim 1.1.2, with
GMPR size factors as Kohnert and Kreutz called it. The sampling follows its sister package SPARSim.

Model: a feature's abundance is gamma, with mean mu and variance phi mu^2. mu is its mean normalised
count, and phi its tagwise dispersion. Reads are a hypergeometric draw from a pool of fragments.

Departures:
- The dispersions get one pass of shrinkage, where edgeR takes three steps.
- A sample with none of the variable features is left out of their fit. The original stops.
- GMPR compares a sample with at most 256 others.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...runtime.threads import parallel_map
from ...stats.negative_binomial import CountModel
from ...stats.tagwise import CoxReidProfile
from ..reads import Sample, without_replacement
from ..template import Template
from .per_group import PerGroup

MIN_SHARED = 10  # Features that two samples need in common for GMPR.
MAX_PARTNERS = 256  # Keeps GMPR linear in the number of samples.
VARIABLE_PREVALENCE = 0.2  # As in the original, only more prevalent features get a dispersion.
POOL_PER_READ = 100  # As in SPARSim: the pool is the next power of ten above this many per read.
POOL_PER_FEATURE = 100  # In a shallow table, rounding to fragments must not empty the pool.
TINY = 1e-300  # A gamma draw can underflow to zero, and a sample needs some abundance.


@kernel
def _median_ratios(
    sample: Array, starts: Array, rows: Array, counts: Array, medians: Array
) -> None:
    """Of a dense sample to each sparse partner, over the features that both have."""
    ratios = np.empty(len(sample))
    for partner in range(len(medians)):
        shared = 0
        for cell in range(starts[partner], starts[partner + 1]):
            # Always written, and kept only if shared: this loop has no branch to mispredict.
            ratios[shared] = sample[rows[cell]] / counts[cell]
            shared += sample[rows[cell]] > 0
        medians[partner] = np.median(ratios[:shared]) if shared >= MIN_SHARED else np.nan


def gmpr_size_factors(counts: sparse.csc_matrix) -> Array:
    """The geometric mean of a sample's median ratios to the others (Chen et al. 2018)."""
    n = counts.shape[1]
    chosen = np.linspace(0, n - 1, min(n, MAX_PARTNERS)).round().astype(int)
    partners = counts[:, chosen]

    def factor(j: int) -> float:
        sample = counts[:, j].toarray().ravel()
        medians = np.empty(len(chosen))
        _median_ratios(sample, partners.indptr, partners.indices, partners.data, medians)
        known = ~np.isnan(medians)
        return np.exp(np.log(medians[known]).mean()) if known[chosen != j].any() else np.nan

    factors = np.array(parallel_map(factor, range(n)))
    if np.isnan(factors).all():
        return np.asarray(counts.sum(axis=0)).ravel() / counts.sum() * n
    return np.nan_to_num(factors, nan=np.nanmedian(factors))


def dispersions(counts: Array) -> Array:
    """Cox-Reid estimates, shrunk to those of features of like abundance, as edgeR's tagwise."""
    counts = counts[:, counts.any(axis=0)]  # The original stops at a sample that is empty here.
    features, samples = counts.shape
    sizes = counts.sum(axis=0)
    log_rates = np.log(counts.sum(axis=1, keepdims=True) / sizes.sum())
    profile = CoxReidProfile(counts, CountModel(np.ones((samples, 1)), sizes), log_rates)
    # The common dispersion only centres a grid 4,096-fold wide, so a tenth of its log is enough.
    log_common = optimize.minimize_scalar(
        lambda log: -profile(np.exp(log)).sum(),
        bounds=(-7, 4),
        method="bounded",
        options={"xatol": 0.1},
    ).x
    span = min((10 / features) ** 0.23, 1)  # The default of edgeR's `estimateGLMTagwiseDisp`.
    return profile.tagwise(np.exp(log_common), neighbours=int(features * span))


@dataclass(frozen=True)
class GammaPopulation:
    means: Array
    variable: Array  # The other features have no biological variance.
    variability: Array
    pool: float

    def sample(self, depth: int, random: np.random.Generator) -> Sample:
        amounts = self.means.copy()
        amounts[self.variable] *= random.gamma(1 / self.variability, self.variability) + TINY
        return without_replacement(amounts, self.pool, depth, random)


def fit_template(template: Template) -> PerGroup:
    counts = template.table.values.tocsc()
    factors = gmpr_size_factors(counts)
    pool = 10 ** (np.floor(np.log10(POOL_PER_READ * template.table.depths.max())) + 1)
    pool = max(pool, POOL_PER_FEATURE * counts.shape[0])

    def fit(members: Array) -> GammaPopulation:
        group = counts[:, members].tocsr()
        means = group @ (1 / factors[members]) / len(members)
        variable = np.flatnonzero(group.getnnz(axis=1) > max(VARIABLE_PREVALENCE * len(members), 1))
        variability = dispersions(group[variable].toarray()) if len(variable) else np.empty(0)
        return GammaPopulation(means, variable, variability, pool)

    return PerGroup(template, fit)
