import numpy as np
import pytest
from scipy import spatial, special, stats

from q2_dabench.runtime.threads import parallel_map, using_threads
from q2_dabench.stats.compact_design import CompactDesign
from q2_dabench.stats.distances import bray_curtis_matrix
from q2_dabench.stats.gamma_draws import HalfShiftedGammas
from q2_dabench.stats.mixed import satterthwaite, stratify
from q2_dabench.stats.pvalues import benjamini_hochberg
from q2_dabench.stats.rank_tests import exact_rank_sum_p, exact_signed_rank_p
from q2_dabench.stats.ranks import midranks, untied_rank_sums, untied_ranks
from q2_dabench.stats.residualise import Residualiser
from q2_dabench.stats.selection import order_statistic
from q2_dabench.stats.smoothing import interpolate, local_quadratic, lowess
from q2_dabench.stats.special import log_gamma_and_derivatives, match_gamma_quantile

from ..helpers import require_r


@pytest.fixture
def random():
    with using_threads(2):
        yield np.random.default_rng(0)


def test_missing_p_values_leave_the_family():
    q = benjamini_hochberg(np.array([0.04, np.nan, 0.01, 0.03]))
    np.testing.assert_allclose(q, [0.04, np.nan, 0.03, 0.04])


def test_ranks(random):
    tied = random.poisson(2, (20, 50))
    np.testing.assert_array_equal(midranks(tied), stats.rankdata(tied, axis=1))
    untied = random.standard_cauchy((20, 300)).astype(np.float32)
    np.testing.assert_array_equal(untied_ranks(untied), stats.rankdata(untied, axis=1))


@pytest.mark.parametrize("n, members", [(7, 3), (60, 41), (700, 300), (1500, 1100)])
def test_rank_sums_without_ranks(random, n, members):
    values, chosen = (
        random.standard_cauchy((20, n)).astype(np.float32),
        random.permutation(n) < members,
    )
    expected = stats.rankdata(values, axis=1) @ chosen
    np.testing.assert_array_equal(untied_rank_sums(values, chosen), expected)


@pytest.mark.parametrize("rank", [0, 1, 50, 99])
def test_order_statistics(random, rank):
    values = np.vstack([random.poisson(2, (20, 100)), random.normal(size=(20, 100))])
    np.testing.assert_array_equal(order_statistic(values, rank), np.sort(values)[:, rank])


@pytest.mark.parametrize("count", [0, 1, 2, 30, 1e7])
def test_gamma_draws_have_their_distribution(random, count):
    counts = np.tile([count, 0.0], (200_001, 1))
    draws, gamma = HalfShiftedGammas(counts).draw(random).astype(float), stats.gamma(count + 0.5)
    assert stats.kstest(draws[:, 0], gamma.cdf).pvalue > 0.001
    for tail in (gamma.cdf, gamma.sf):
        assert 150 < np.sum(tail(draws[:, 0]) < 0.001) < 250
    # Box and Muller's pairs are half the table apart.
    assert abs(stats.spearmanr(draws[:100_000, 0], draws[100_000:-1, 1])[0]) < 0.01


def test_interpolation(random):
    knots, values, at = (
        np.sort(random.lognormal(0, 3, 50)),
        random.random(50),
        random.lognormal(0, 4, 999),
    )
    at = np.concatenate([at, knots, [np.nan, np.inf, -np.inf]])
    np.testing.assert_allclose(interpolate(at, knots, values), np.interp(at, knots, values))


def test_bray_curtis(random):
    table, scales = random.poisson(0.5, (40, 70)), random.uniform(1, 9, 70)
    expected = spatial.distance.squareform(spatial.distance.pdist((table * scales).T, "braycurtis"))
    np.testing.assert_allclose(bray_curtis_matrix(table, scales), expected, atol=1e-14)


@pytest.mark.parametrize("subjects", [4, 30])
def test_blocks_give_the_numbers_of_the_full_matrix(random, subjects):
    codes = np.arange(90) % subjects
    x = np.column_stack([np.ones(90), random.normal(size=(90, 2)), np.eye(subjects)[codes, 1:]])
    weights, y = random.uniform(0.1, 5, (2, 1, 90))
    design = CompactDesign(x)
    full = x.T * weights @ x + 0.3 * np.eye(x.shape[1])
    information = design.information(weights, 0.3)
    assert design.blocks == (29 if subjects == 30 else 0)
    np.testing.assert_allclose(information.log_determinant, np.linalg.slogdet(full)[1])
    np.testing.assert_allclose(
        information.solve(design.cross(y))[0], np.linalg.solve(full, y[0] @ x)
    )
    np.testing.assert_allclose(
        information.predictor_variances()[0], np.diag(x @ np.linalg.solve(full, x.T))
    )
    adjustment = Residualiser(codes, x[:, :3])
    np.testing.assert_allclose(adjustment.residuals(y), y - design.regress(y) @ x.T)
    assert adjustment.df == 90 - x.shape[1]


def test_exact_rank_distributions(random):
    x, y = random.normal(1, 1, 9), random.normal(0, 1, 14)
    total = int(stats.rankdata([*x, *y])[:9].sum())
    assert exact_rank_sum_p(23, 9)[total] == pytest.approx(
        stats.mannwhitneyu(x, y, method="exact").pvalue
    )
    positive = int(stats.rankdata(np.abs(y))[y > 0].sum())
    assert exact_signed_rank_p(14)[positive] == pytest.approx(stats.wilcoxon(y).pvalue)


@pytest.mark.parametrize("x", [1e-6, 0.3, 1, 6.9, 7, 55, 1e7])
def test_gamma_functions(x):
    expected = special.gammaln(x), special.digamma(x), special.polygamma(1, x)
    np.testing.assert_allclose(log_gamma_and_derivatives(float(x)), expected, rtol=1e-8, atol=1e-10)


def test_gamma_quantiles_match(random):
    for shape in np.exp(random.uniform(-4, 8, 400)):
        new, tail = shape * np.exp(random.normal(0, 0.7)), 10 ** random.uniform(-4, -0.01)
        inverse = stats.gamma.isf if random.random() < 0.6 else stats.gamma.ppf
        if (x := inverse(tail, shape)) > 1e-20:
            ours = match_gamma_quantile(x, shape, new, special.gammaln(new))
            assert ours == pytest.approx(inverse(tail, new), rel=1e-5, abs=1e-9)


def test_trend_lines_match_r(random):
    r = require_r("locfit")
    x = np.round(random.exponential(2, 300), 1)
    y, weights = np.sin(x) + random.standard_t(3, 300) / 5, random.uniform(1, 9, 300)
    curve = r.r["lowess"](r.FloatVector(x), r.FloatVector(y), f=0.5)
    np.testing.assert_allclose(
        np.interp(list(curve[0]), *lowess(x, y, 0.5)), list(curve[1]), atol=1e-9
    )
    at = np.linspace(-1, x.max() + 1, 40)
    locfit = r.r("""function(x, y, w, at)
        predict(locfit::locfit(y ~ x, data = data.frame(x, y, w), weights = w),
                data.frame(x = at))""")
    theirs = locfit(*map(r.FloatVector, (x, y, weights, at)))
    np.testing.assert_allclose(local_quadratic(x, y, weights)(at), list(theirs), atol=1e-6)


@pytest.mark.parametrize("within", [False, True])
def test_mixed_models_match_lmertest(random, within):
    r = require_r("lmerTest")
    subjects = np.repeat(np.arange(14), random.integers(1, 7, 14))
    n = len(subjects)
    x = np.column_stack(
        [np.ones(n), random.integers(2, size=n) if within else subjects % 2, random.normal(size=n)]
    )
    y = (
        random.normal(size=(12, n))
        + np.linspace(0, 3, 12)[:, None] * random.normal(size=(12, 14))[:, subjects]
    )
    seen = random.random(y.shape) < 0.85
    ours = satterthwaite(stratify(y, x, subjects, seen), np.array([[0.0, 1, 0]]))
    fit = r.r("""function(y, a, b, id)
        coef(summary(suppressMessages(lmerTest::lmer(y ~ a + b + (1 | id)))))["a", 1:3]""")
    theirs = [
        list(fit(*(r.FloatVector(v[kept]) for v in (row, x[:, 1], x[:, 2], subjects))))
        for row, kept in zip(y, seen, strict=True)
    ]
    np.testing.assert_allclose(np.vstack(ours).T, theirs, rtol=2e-3)


def test_nested_parallel_maps_keep_their_order(random):
    sums = parallel_map(lambda i: sum(parallel_map(lambda j: i * j, range(20))), range(20))
    assert sums == [190 * i for i in range(20)]
