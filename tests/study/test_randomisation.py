import numpy as np
import pandas as pd
import pytest
from scipy import stats

from q2_dabench.study.columns import Variable
from q2_dabench.study.design import Design
from q2_dabench.study.randomisation import Randomisation, shuffled_labels

RANDOM = np.random.default_rng


def groups(codes):
    return Variable("x", np.asarray(codes, int), tuple("abcd"[: np.max(codes) + 1]))


def as_t(z, df):
    """z is the correlation times the root of the degrees of freedom under the null."""
    return z * np.sqrt((df - 1) / (df - z**2))


def test_the_score_of_independent_samples_ranks_as_students_t():
    y, second = RANDOM(0).normal(size=(5, 20)), np.arange(20) >= 7
    z = Randomisation(Design(groups(second))).z_scores(y)[:, 0]
    expected = stats.ttest_ind(y[:, second], y[:, ~second], axis=1).statistic
    np.testing.assert_allclose(as_t(z, 19), expected)


def test_the_score_of_pairs_ranks_as_the_paired_t():
    y = RANDOM(0).normal(size=(5, 20))
    subject, after = np.divmod(np.arange(20), 2)
    z = Randomisation(Design(groups(after), subjects=subject)).z_scores(y)[:, 0]
    expected = stats.ttest_rel(y[:, 1::2], y[:, ::2], axis=1).statistic
    np.testing.assert_allclose(as_t(z, 10), expected)


def lopsided_design():
    """The tested column varies at all three levels, whose units differ in size."""
    random = RANDOM(1)
    subject = np.repeat(np.arange(60), random.integers(1, 7, 60))
    cluster = np.sort(np.r_[np.arange(20), random.integers(20, size=40)])[subject]
    x = random.normal(size=len(subject)) / 4 + random.normal(size=60)[subject] / 2
    x += random.normal(size=20)[cluster]
    return Design(Variable("x", x), subjects=subject, clusters=cluster)


def nested_noise(design, sds):
    random = RANDOM(2)
    codes = (np.arange(len(design.subjects)), design.subjects, design.clusters)
    noise = [random.normal(size=(3000, units.max() + 1))[:, units] for units in codes]
    return np.tensordot(sds, noise, axes=1)


@pytest.mark.parametrize("sds", [(1, 0, 0), (1, 3, 0), (1, 0.5, 3), (1, 1, 1)])
def test_real_and_random_scores_are_standard_whatever_the_variances(sds):
    design = lopsided_design()
    randomisation = Randomisation(design)
    responses = randomisation.responses(randomisation.split(nested_noise(design, sds)))
    z = responses.values[:, 0] @ randomisation.labellings(100, RANDOM(3))[:, 0].T
    assert len(randomisation.parts) == 3
    assert 0.85 < z[:, 0].std() < 1.07  # A variance component of zero can only be overestimated.
    assert z[:, 1:].std() == pytest.approx(z[:, 0].std(), abs=0.04)


@pytest.mark.parametrize("sds", [(1, 0.3, 0.3), (1, 3, 3)])
def test_the_parts_add_up_to_nearly_the_best_possible_score(sds):
    design = lopsided_design()
    x = design.matrix
    same = [np.equal.outer(codes, codes) for codes in (design.subjects, design.clusters)]
    covariance = np.tensordot(np.square(sds), [np.eye(len(x)), *same], axes=1)
    best_se = np.sqrt(np.linalg.inv(x.T @ np.linalg.solve(covariance, x))[1, 1])
    y = nested_noise(design, sds) + 2 * best_se * x[:, 1]
    assert 1.75 < Randomisation(design).z_scores(y).mean() < 2.05


def test_shuffled_labels_keep_a_crossovers_periods_whole():
    subject, visit = np.divmod(np.arange(48), 6)
    design = Design(groups(visit >= 3), subjects=subject)
    drawn = np.array([shuffled_labels(design, False, RANDOM(s)).values for s in range(200)])
    by_period = drawn.reshape(200, 8, 2, 3)
    assert (by_period == by_period[..., :1]).all() and (by_period.sum(axis=(2, 3)) == 3).all()
    assert np.abs(drawn.mean(axis=0) - 0.5).max() < 0.12


def test_shuffled_labels_move_whole_cages_and_whole_arms():
    subject, after = np.divmod(np.arange(48), 2)
    cage = subject // 3
    design = Design(groups(2 * (cage % 2) + after), subjects=subject, clusters=cage)
    drawn = np.array([shuffled_labels(design, True, RANDOM(s)).values for s in range(200)])
    assert (pd.DataFrame(drawn.T).groupby([cage, after]).nunique() == 1).all(axis=None)
    assert (pd.DataFrame(drawn.T // 2).groupby(cage).nunique() == 1).all(axis=None)
    assert np.abs(drawn.mean(axis=0) - 1.5).max() < 0.25


def test_shuffled_numbers_keep_their_spread_and_forget_their_values():
    design = lopsided_design()
    drawn = np.array([shuffled_labels(design, False, RANDOM(s)).values for s in range(300)])
    real = pd.Series(design.tested.values)
    within = [x.groupby(design.subjects).std().dropna() for x in (real, pd.Series(drawn[0]))]
    np.testing.assert_allclose(*within)
    assert drawn.mean(axis=0).std() < 0.12 * real.std()


def test_random_labels_keep_the_number_of_cases_at_each_site():
    site = np.arange(40) // 20
    is_case = np.arange(40) % 20 < np.where(site, 10, 2)
    randomisation = Randomisation(Design(groups(is_case), covariates=(groups(site),)))
    drawn_cases = randomisation.labellings(50, RANDOM(0))[:, 0] > 0
    assert (drawn_cases.reshape(51, 2, 20).sum(axis=2) == [2, 10]).all()
    assert len(np.unique(drawn_cases, axis=0)) == 51


def test_drift_inflates_the_variance_to_that_of_the_subjects_own_changes():
    subject, visit = np.divmod(np.arange(48), 6)
    after = visit >= 3
    y = RANDOM(0).normal(size=48) + after * RANDOM(1).normal(0, 5, 8)[subject]
    x = np.column_stack([after, np.eye(8)[subject]])
    _, (residual_squares,), _, _ = np.linalg.lstsq(x, y, rcond=None)
    without_drift = residual_squares / (48 - 9) * np.linalg.inv(x.T @ x)[0, 0]
    changes = np.diff(y.reshape(8, 2, 3).mean(axis=2))[:, 0]
    randomisation = Randomisation(Design(groups(after), subjects=subject))
    (inflation,) = randomisation.drift_inflation(y[None])
    assert inflation * without_drift == pytest.approx(stats.sem(changes) ** 2)


def test_the_skewness_is_that_of_scores_shuffled_within_subjects():
    subject, visit = np.divmod(np.arange(80), 8)
    randomisation = Randomisation(Design(groups(visit == 0), subjects=subject))
    y = 1.0 * (RANDOM(0).random((10, 8)) < 0.15)
    shuffled = RANDOM(1).permuted(np.tile(y, (40_000, 1, 1)), axis=2).reshape(-1, 80)
    responses = randomisation.responses(randomisation.split(shuffled))
    expected = stats.skew(shuffled[:, visit == 0].sum(axis=1))
    assert expected > 0.5
    assert responses.skewness.max() == pytest.approx(expected, rel=0.05)
