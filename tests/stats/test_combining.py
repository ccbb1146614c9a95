import numpy as np
import pytest
from scipy import stats

from q2_dabench.stats.cauchy import cauchy_combination
from q2_dabench.stats.pooling import rubins_rules


def test_the_cauchy_rule_is_the_tail_of_the_mean_quantile():
    p = np.array([[0.01, 1e-200, 0.3], [0.4, 1e-200, np.nan], [0.7, 1e-200, np.nan]])
    first = stats.cauchy.sf(stats.cauchy.isf(p[:, 0]).mean())
    np.testing.assert_allclose(cauchy_combination(p), [first, 1e-200, 0.3])


def test_a_p_of_one_does_not_veto_the_others():
    assert cauchy_combination(np.array([1e-6, 1])) == pytest.approx(2e-6, rel=1e-3)


def test_rubins_rules_give_his_variance_and_degrees_of_freedom():
    pooled = rubins_rules(
        1.0, within=3.0, within_df=np.inf, between=0.8, between_df=3, imputations=4
    )
    assert pooled.se == pytest.approx(2)
    assert pooled.df == pytest.approx((4 - 1) * (1 + 3.0 / (1.25 * 0.8)) ** 2)
