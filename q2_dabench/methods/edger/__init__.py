"""edgeR on counts plus one with RLE library sizes: the exact test, or likelihood ratios.

Paper: Robinson, McCarthy and Smyth (2010), doi:10.1093/bioinformatics/btp616.
Original: `calcNormFactors(method = "RLE")`, `estimateCommonDisp`, `estimateTagwiseDisp` and
`exactTest`, of edgeR 3.40.2.

Model, for feature i in sample j with library size N_j:

    y_ij + 1 ~ NB(mu_ij, phi_i),  log mu_ij = log N_j + x_j beta_i

Each dispersion phi_i is shrunk by weighted likelihood (see `stats.tagwise`).

Departures:
- Designs other than plain groups follow `estimateGLMCommonDisp`, `estimateGLMTagwiseDisp` and
  `glmLRT`, as the exact test has no form for them.
- The conditional likelihood is interpolated on a fine grid of counts (see `conditional`).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ...runtime.arrays import Array
from ...runtime.blocks import Derived, Rows, cache_if_small, derive, per_row
from ...stats.negative_binomial import CountModel
from ...stats.normalisation import rle_library_sizes
from ...stats.pvalues import normal_p
from ...stats.tagwise import GRID, CoxReidProfile, moving_average, tagwise
from ...study.abundances import Abundances
from ...study.design import Comparison, Design
from ...study.options import Options
from ..outcome import Outcome, from_p
from .conditional import ConditionalLikelihood
from .exact import exact_test, pseudo_counts

PSEUDOCOUNT = 1  # Added by the pipeline of Nearing et al., not by edgeR.
# The defaults of the functions named above.
FOLD_CHANGE_PRIOR_COUNT = 0.125
ABUNDANCE_PRIOR_COUNT = 2
FIRST_DISPERSION = 0.01
TREND_SPAN = 0.3  # The share of features in the moving average.
DELTA_BOUNDS = (1e-4, 100 / 101)  # The classic search is in delta = phi / (1 + phi).
DELTA_TOLERANCE = 1e-6
ROOT_BOUNDS = (0, 4**0.25)  # The GLM's is in the fourth root of phi.
ROOT_TOLERANCE = 1e-4


class Libraries(NamedTuple):
    counts: Rows
    sizes: Array

    @property
    def common_size(self) -> float:
        return np.exp(np.log(self.sizes).mean())

    def take(self, samples: Array) -> "Libraries":
        if samples.all():
            return self
        shape = len(self.counts), int(samples.sum())
        counts = Derived(lambda rows: self.counts[rows].compress(samples, axis=1), shape)
        return Libraries(cache_if_small(counts), self.sizes[samples])

    def with_prior_count(self, prior_count: float) -> "Libraries":
        """As `addPriorCount`: in proportion to each library, whose size grows by twice as much."""
        added = prior_count * self.sizes / self.sizes.mean()
        return Libraries(derive(lambda rows: rows + added, self.counts), self.sizes + 2 * added)

    def rates(self, dispersions: Array | float) -> Array:
        """Each feature's rate, where all samples share one."""
        samples = len(self.sizes)
        model = CountModel(np.ones((samples, 1)), self.sizes)

        def fit(rows: Array, dispersions: Array) -> Array:
            start = np.log(rows @ (1 / self.sizes) / samples)
            return model.fit(rows, dispersions, start[:, None])[:, 0]

        return np.exp(per_row(fit, self.counts, np.full(len(self.counts), dispersions)))

    def at_size(self, size: float, dispersions: Array | float) -> Derived:
        """The pseudo-counts, where all samples share a rate."""
        return pseudo_counts(self.counts, self.rates(dispersions), self.sizes, size, dispersions)


def prepare(data: Abundances) -> Libraries:
    counts = cache_if_small(derive(lambda rows: rows + PSEUDOCOUNT, data.counts))
    return Libraries(counts, rle_library_sizes(data.counts, PSEUDOCOUNT))


def _maximise(
    function: Callable[[float], float], bounds: tuple[float, float], tolerance: float
) -> float:
    return optimize.minimize_scalar(
        lambda x: -function(x), bounds=bounds, method="bounded", options={"xatol": tolerance}
    ).x


def _common_dispersion(likelihood: ConditionalLikelihood) -> float:
    delta = _maximise(lambda d: likelihood.pooled(d / (1 - d)), DELTA_BOUNDS, DELTA_TOLERANCE)
    return delta / (1 - delta)


def _classic_dispersions(libraries: Libraries, labels: Array) -> Array:
    groups = [libraries.take(labels == label) for label in np.unique(labels)]

    def likelihood_at(dispersion: float) -> ConditionalLikelihood:
        size = libraries.common_size
        return ConditionalLikelihood([group.at_size(size, dispersion) for group in groups])

    # The pseudo-counts depend on the dispersion that they estimate. edgeR goes round twice.
    rough = _common_dispersion(likelihood_at(FIRST_DISPERSION))
    common = _common_dispersion(likelihood_at(rough))

    likelihoods = likelihood_at(common).per_feature(common * 2**GRID)
    abundance = libraries.with_prior_count(ABUNDANCE_PRIOR_COUNT).rates(common)
    neighbours = max(int(TREND_SPAN * len(abundance)), 1)
    shared = moving_average(likelihoods, abundance, neighbours)
    return tagwise(common, likelihoods, shared, len(labels) - len(groups))


def _exact_tests(libraries: Libraries, design: Design, alpha: float) -> Outcome:
    dispersions = _classic_dispersions(libraries, design.tested.values)
    effects = []
    p = []
    for pair in design.pairs:
        samples, two_groups = design.of_comparison(Comparison(pair))
        in_second = two_groups.in_second_group
        both = libraries.take(samples)

        padded = both.with_prior_count(FOLD_CHANGE_PRIOR_COUNT)
        first_rates = padded.take(~in_second).rates(dispersions)
        second_rates = padded.take(in_second).rates(dispersions)
        effects.append(np.log2(second_rates / first_rates))

        p.append(exact_test(both.at_size(both.common_size, dispersions), in_second, dispersions))
    return from_p(np.array(effects), None, np.array(p), alpha)


def _constrained(x: Array, contrast: Array) -> Array:
    """The design in which a contrast is zero."""
    last = np.flatnonzero(contrast)[-1]
    return np.delete(x - np.outer(x[:, last], contrast / contrast[last]), last, axis=1)


def _likelihood_ratio_tests(libraries: Libraries, design: Design, alpha: float) -> Outcome:
    counts, sizes = libraries
    x = design.blocked_matrix
    contrasts = design.contrasts(x)
    model = CountModel(x, sizes)

    profile = CoxReidProfile(counts, model, model.start(counts))
    common = _maximise(lambda root: profile(root**4).sum(), ROOT_BOUNDS, ROOT_TOLERANCE) ** 4
    dispersions = profile.tagwise(common)

    coefficients = model.fit(counts, dispersions, profile.coefficients)
    full_likelihood = profile.likelihood(model.mean_rows(coefficients), dispersions)

    def signed_root(contrast: Array) -> Array:
        null = CountModel(_constrained(x, contrast), sizes)
        null_means = null.mean_rows(null.fit(counts, dispersions, null.start(counts)))
        chi_square = 2 * (full_likelihood - profile.likelihood(null_means, dispersions))
        return np.sign(coefficients @ contrast) * np.sqrt(np.maximum(chi_square, 0))

    z = np.array([signed_root(contrast) for contrast in contrasts])
    padded = libraries.with_prior_count(FOLD_CHANGE_PRIOR_COUNT)
    shrunken = CountModel(x, padded.sizes).fit(padded.counts, dispersions, coefficients)
    return from_p(contrasts @ shrunken.T / np.log(2), z, normal_p(z), alpha)


def test(libraries: Libraries, design: Design, options: Options) -> Outcome:
    if design.is_plain:
        return _exact_tests(libraries, design, options.alpha)
    return _likelihood_ratio_tests(libraries, design, options.alpha)
