from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.weightstats import DescrStatsW

import q2_dabench
from q2_dabench import InputError, characterise, equivalence_test
from q2_dabench.results.simulation import CharacteristicsResult
from q2_dabench.simulation.validation.characteristics import NAMES
from q2_dabench.simulation.validation.equivalence import two_one_sided_tests
from q2_dabench.simulation.validation.margins import public_templates

from ..helpers import make_study, needs_shared_data
from ..support.templates import load, one_multinomial


def made_up(change=lambda values, i: None, templates=8):
    """Replicates that equal their templates, apart from what `change` does to them."""
    parts = []
    for i, real in enumerate(np.random.default_rng(0).normal(0, 1, (templates, 40))):
        values = pd.DataFrame([real] * 6, columns=NAMES)
        values["median"], values["q99"] = 0, 3 * values["q95"]
        values["nfeature"] = 10.0**i
        keys = {"template": f"t{i}", "source": ["real"] + ["made up"] * 5, "replicate": range(6)}
        values = pd.DataFrame(keys).join(values)
        change(values, i)
        samples = {"template": [f"t{i}"], "source": "made up", "auc": 0.5, "nearest_ratio": 1.0}
        parts.append(
            CharacteristicsResult(values, pd.DataFrame(samples), pd.DataFrame(), {"notes": []})
        )
    return parts


def test_the_tests_agree_with_statsmodels():
    differences = np.random.default_rng(0).normal(np.linspace(-2, 2, 21), 0.7, (10, 21))
    theirs = [DescrStatsW(column).ttost_mean(-1.2, 1.2)[0] for column in differences.T]
    np.testing.assert_allclose(two_one_sided_tests(differences, np.full(21, 1.2)), theirs)


def test_constant_replicates_are_equivalent_inside_one_sd_of_their_own_template():
    margin = np.std([part.values["P0"][0] for part in made_up()], ddof=1)

    def shift(values, i):
        values.loc[1:, "P0"] += margin * (0.99 if i % 2 else -1.01)

    tests = equivalence_test(made_up(shift)).tests.set_index("characteristic").loc["P0"]
    assert list(tests["equivalent"]) == [False, True] * 4
    np.testing.assert_allclose(tests["difference"], [-1.01, 0.99] * 4)


def test_redundant_and_constant_characteristics_go_and_skewed_ones_are_logged():
    result = equivalence_test(made_up())
    margins = result.margins.set_index("characteristic")
    assert margins.loc["q99", "reason"] == "redundant with q95"
    assert margins.loc["median", "reason"] == "does not vary between templates"
    assert margins.loc["nfeature", "log2"] and not margins.loc["P0", "log2"]
    assert margins.loc["nfeature", "margin"] == pytest.approx(
        np.log2(10) * np.std(range(8), ddof=1)
    )
    assert set(result.tests["characteristic"]) == set(margins.index[margins["reason"] == ""])
    assert result.tests["equivalent"].all()


def test_a_template_is_an_outlier_only_by_failures_that_others_lack():
    def spoil(values, i):
        values.loc[1:, ["P0", "q95"] + ["mean_pilou", "CV_lib_size"] * (i == 3)] += 3

    templates = equivalence_test(made_up(spoil)).templates
    assert list(templates["template"][templates["excluded"]]) == ["t3"]
    assert templates["non_equivalent"].min() >= 2


def test_undefined_values_fail_in_a_replicate_and_are_not_tested_in_a_template():
    def blank(values, i):
        if i < 2:
            values.loc[i, "P0"] = np.nan

    tests = equivalence_test(made_up(blank)).tests.query("characteristic == 'P0'")
    assert dict(zip(tests["template"][:2], tests["equivalent"][:2], strict=True)) == {
        "t1": False,
        "t2": True,
    }


def test_one_multinomial_is_rejected_and_the_default_is_not():
    example = q2_dabench.example_study(60, 200)
    study = example.table, example.metadata, "group"
    bad = [one_multinomial(example.table, seed) for seed in range(10)]
    result = equivalence_test(
        characterise(*study, simulations=q2_dabench.simulate(*study), other_tables=bad)
    )
    ours, other = result.summary.to_dict("records")
    assert result.run["margins_from"] == "public" and len(result.run["credits"]) >= 10
    assert ours["non_equivalent"] <= 2 and ours["auc"] < 0.6
    assert other["non_equivalent"] >= 10 and other["auc"] > 0.99


def test_validate_simulation_is_its_steps_in_one():
    study = *make_study(), "group"
    whole = q2_dabench.validate_simulation(
        *study, simulators=["sparsedossa2"], replicates=3, all_pipelines=True
    )
    drawn = q2_dabench.simulate(*study, simulator="sparsedossa2", replicates=3)
    steps = equivalence_test(characterise(*study, simulations=[drawn], name="template 1")).tests
    assert len(whole.summary) == 4
    same = whole.tests[whole.tests["source"] == "sparsedossa2 + sparsity"]
    pd.testing.assert_frame_equal(same.reset_index(drop=True), steps)


def test_what_cannot_be_compared_is_refused():
    first, second = made_up(templates=2)
    renamed = replace(second, values=second.values.assign(template="t0"))
    for parts, message in [
        ([first, renamed], "all called 't0'"),
        ([replace(first, values=first.values[:1])], "no simulated table"),
        ([replace(first, values=first.values[:2])], "one replicate"),
    ]:
        with pytest.raises(InputError, match=message):
            equivalence_test(parts)
    drawn = q2_dabench.simulate(*make_study(features=40), "group", replicates=2)
    with pytest.raises(InputError, match="its own template"):
        characterise(*make_study(), "group", simulations=drawn)


@needs_shared_data
def test_the_shipped_characteristics_are_those_of_the_public_data():
    shipped = public_templates().set_index("template").loc["ibd-morgan", NAMES].astype(float)
    found = q2_dabench.data_characteristics(*load("ibd-morgan"), "group")
    np.testing.assert_allclose(found, shipped, rtol=1e-5)


def test_the_difference_and_its_error_are_in_margins():
    margin = np.std([part.values["P0"][0] for part in made_up()], ddof=1)

    def scatter(values, i):
        values.loc[1:, "P0"] += margin * np.array([0.1, 0.2, 0.3, 0.4, 0.5])

    tests = equivalence_test(made_up(scatter)).tests.query("characteristic == 'P0'")
    np.testing.assert_allclose(tests["difference"], 0.3)
    np.testing.assert_allclose(tests["se"], np.sqrt(0.025 / 5))
