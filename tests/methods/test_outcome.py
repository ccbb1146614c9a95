import numpy as np
import pytest

from q2_dabench.methods.outcome import from_p


@pytest.mark.parametrize("signed_statistic, statistic", [(True, -4), (False, 4)])
def test_reversing_flips_what_has_a_sign(signed_statistic, statistic):
    extras = {"se": 0.5, "script_effect": 1.5, "lower": 1.0, "upper": 3.0, "prevalence_p": 0.2}
    arrays = {name: np.array([value]) for name, value in extras.items()}
    outcome = from_p(np.array([2.0]), np.array([4.0]), np.array([0.01]), 0.05, **arrays)
    flipped = outcome.reversed(signed_statistic)
    assert {name: values.item() for name, values in flipped.extras.items()} == {
        "se": 0.5,
        "script_effect": -1.5,
        "lower": -3.0,
        "upper": -1.0,
        "prevalence_p": 0.2,
    }
    assert flipped.effect.item() == -2
    assert flipped.statistic.item() == statistic
    assert flipped.p.item() == 0.01 and flipped.significant.item()
