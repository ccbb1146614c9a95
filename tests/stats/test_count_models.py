"""The negative binomial solver and dispersions, against SciPy's density and optimisers."""

import numpy as np
import pytest
from scipy import optimize, stats

from q2_dabench.methods.deseq2 import dispersion
from q2_dabench.stats.negative_binomial import CountModel
from q2_dabench.stats.tagwise import CoxReidProfile, moving_average


def study(subjects=0):
    random = np.random.default_rng(0)
    columns = [np.ones(40), np.arange(40) < 20, random.normal(size=40)]
    if subjects:
        columns.append(np.eye(subjects)[np.arange(40) % subjects, 1:])
    model = CountModel(np.column_stack(columns), random.uniform(0.5, 2, 40))
    means = model.sizes * np.array([[3], [20], [500]])
    return random.negative_binomial(2, 2 / (2 + means)).astype(float), model


def log_likelihood(y, mu, alpha):
    return stats.nbinom.logpmf(y, 1 / alpha, 1 / (1 + alpha * mu)).sum()


def cox_reid(y, mu, alpha, x):
    weights = mu / (1 + alpha * mu)
    return log_likelihood(y, mu, alpha) - np.linalg.slogdet(x.T * weights @ x)[1] / 2


@pytest.mark.parametrize("subjects", [0, 10])
def test_coefficients_maximise_the_penalised_likelihood(subjects):
    counts, model = study(subjects)
    start = model.start(counts)
    ours = model.fit(counts, 0.5, np.zeros_like(start), ridge=0.3)

    def cost(beta, y):
        return 0.15 * beta @ beta - log_likelihood(y, model.sizes * np.exp(model.x @ beta), 0.5)

    best = [optimize.minimize(cost, beta, y).x for beta, y in zip(start, counts, strict=True)]
    np.testing.assert_allclose(ours, best, atol=1e-4)


def test_the_adjusted_profile_is_right_up_to_a_constant():
    counts, model = study()
    profile = CoxReidProfile(counts, model, model.start(counts))

    def error(alpha):
        ours = profile(alpha)
        means = model.means(profile.coefficients)
        return ours - [cox_reid(y, mu, alpha, model.x) for y, mu in zip(counts, means, strict=True)]

    np.testing.assert_allclose(error(0.1), error(3.0), atol=1e-7)


def test_moving_averages_narrow_at_the_ends():
    values = np.array([[8.0], [1], [4], [2]])
    averages = moving_average(values, values[:, 0], 3)
    np.testing.assert_allclose(averages[:, 0], [6, 1.5, 14 / 3, 7 / 3])


@pytest.mark.parametrize("subjects", [0, 10])
@pytest.mark.parametrize("variance", [np.inf, 0.25])
@pytest.mark.parametrize("start", [0.01, 30.0])
def test_deseq2_dispersions_maximise_the_adjusted_posterior(subjects, variance, start):
    counts, model = study(subjects)
    means = model.means(model.fit(counts, 0.5, model.start(counts)))
    trend = np.full(3, 0.1)
    ours = dispersion.posterior_modes(counts, means, model, np.full(3, start), trend, variance)

    def cost(t, y, mu):
        return (t - np.log(0.1)) ** 2 / (2 * variance) - cox_reid(y, mu, np.exp(t), model.x)

    best = [
        optimize.minimize_scalar(cost, (-3, 0), args=feature).x
        for feature in zip(counts, means, strict=True)
    ]
    np.testing.assert_allclose(np.log(ours), best, atol=1e-5)


def test_deseq2_dispersions_keep_a_flat_start_and_stop_at_the_bounds():
    overdispersed, model = study()
    constant = np.full(40, 20.0)
    one_burst = np.where(np.arange(40) == 0, 2000.0, 0)
    counts = np.array([overdispersed[1], constant, one_burst])
    means = np.array([20 * model.sizes, constant, np.full(40, 50.0)])
    ours = dispersion.cox_reid_estimates(counts, means, model, np.array([1e-8, 1, 1]))
    np.testing.assert_allclose(ours, [1e-8, 1e-8, 40])
