import numpy as np
import pytest

from q2_dabench.methods import ancom_ii
from q2_dabench.methods.ancom_ii import pairs as ancom_ii_pairs
from q2_dabench.methods.ancom_ii import ranks
from q2_dabench.methods.ancom_ii.models import model_p_values
from q2_dabench.methods.ancom_ii.zeros import find_outliers
from q2_dabench.runtime.threads import using_threads
from q2_dabench.study.columns import Variable, as_labels
from q2_dabench.study.design import Design

from ..helpers import assert_same_result, make_study, method_rows, require_r, run
from ..support.data import UNFILTERED


@pytest.fixture(autouse=True)
def _as_in_a_run():
    with using_threads(1):
        yield


def pairs(sizes, carried, features, seed=0):
    table, metadata = make_study(sizes, features, seed, carried=carried)
    second = (metadata["group"] == "b").to_numpy()
    return table.to_numpy().T + 1.0, second, *np.triu_indices(features, 1)


@pytest.mark.parametrize(
    "sizes, carried", [((5, 5), 0.7), ((20, 7), 0.2), ((14, 30), 0.6), ((60, 52), 0.3)]
)
def test_pair_p_values_match_exactranktests(sizes, carried):
    r = require_r("exactRankTests")
    counts, second, tops, bottoms = pairs(sizes, carried, 10)
    exact = max(sizes) < 50
    ours = ranks.pair_tests(counts, second, tops, bottoms, exact)[:, 0]
    test = r.r("function(x, y) exactRankTests::wilcox.exact(x, y)$p.value")
    theirs = [
        test(r.FloatVector(ratio[second]), r.FloatVector(ratio[~second]))[0]
        for ratio in counts[tops] / counts[bottoms]
    ]
    np.testing.assert_allclose(ours if exact else ranks.normal_p(ours), theirs, rtol=1e-8)


@pytest.mark.parametrize("sizes", [(5, 5), (12, 12), (12, 45), (4, 40), (25, 30), (49, 49)])
@pytest.mark.parametrize("carried", [0.15, 0.4, 0.9])
def test_screening_gives_the_w_of_testing_every_pair(sizes, carried):
    counts, second, tops, bottoms = pairs(sizes, carried, 60)
    exact = ranks.pair_tests(counts, second, tops, bottoms, True)[:, 0]
    z, untied = ranks.pair_tests(counts, second, tops, bottoms, False).T
    lowest, highest = ranks._exact_p_bounds(z, np.minimum(untied, min(sizes)))
    assert np.all((lowest <= exact) & (exact <= highest + 1e-12))
    screened = ranks.rank_p_values(counts, second, 0.05, slice(0, len(counts)))
    every_pair = np.ones(screened.shape)
    every_pair[tops, bottoms] = every_pair[bottoms, tops] = exact
    np.testing.assert_array_equal(
        ranks.rejections(screened, 0.05), ranks.rejections(every_pair, 0.05)
    )


@pytest.mark.parametrize("sizes", [(12, 14), (55, 20)])
@pytest.mark.parametrize("design", [{}, {"covariates": ["age"]}, {"subject": "person"}])
def test_w_is_the_same_in_bands(monkeypatch, sizes, design):
    study = make_study(sizes, carried=2, subjects="paired" if sizes[0] < 50 else "nested")
    whole = run(*study, methods=["ancom-ii"], **design)
    assert method_rows(whole, "ancom-ii")["statistic"].max() > 10
    monkeypatch.setattr(ancom_ii_pairs, "MAX_PAIRS_HELD", 1000)
    assert_same_result(whole, run(*study, methods=["ancom-ii"], **design))


def test_it_is_skipped_where_it_would_take_hours(monkeypatch):
    monkeypatch.setattr(ancom_ii, "MAX_WORK", (100 + ancom_ii.PAIR_COST) * 50**2)
    row = run(*make_study((50, 50)), methods=["ancom-ii"]).methods.iloc[0]
    assert row["status"] == "skipped" and "limit is 50 features" in row["reason"]


def test_equal_ratios_tie():
    top, bottom = np.array([2.0, 6, 14, 22, 26, 34]), np.array([1.0, 3, 7, 11, 13, 17])
    assert np.ptp(np.log(top) - np.log(bottom)) > 0
    one_pair = np.array([0]), np.array([1])
    assert list(
        ranks.pair_tests(np.array([top, bottom]), np.arange(6) > 2, *one_pair, True)[0]
    ) == [1, 0]


@pytest.mark.parametrize("subjects", ["nested", "paired"])
@pytest.mark.parametrize("gap", [False, True])
def test_mixed_models_match_nlme(subjects, gap):
    r = require_r("nlme")
    table, metadata = make_study((20, 20), 6, carried=2, subjects=subjects)
    logs, age = np.log(table.to_numpy().T + 1.0), Variable("age", metadata["age"].to_numpy())
    if gap:
        logs[0, 3] = np.nan
    group, person = as_labels(metadata["group"]), as_labels(metadata["person"]).values
    ours = model_p_values(logs, Design(group, covariates=(age,), subjects=person), slice(0, 1))[
        0, 1:
    ]
    test = r.r("""function(y, age, g, id) anova(nlme::lme(y ~ age + g, random = ~1 | id,
                  data = data.frame(y, age, g, id), na.action = na.omit))["g", "p-value"]""")
    columns = [r.FloatVector(values) for values in (age.values, group.values, person)]
    theirs = [test(r.FloatVector(logs[0] - other), *columns)[0] for other in logs[1:]]
    np.testing.assert_allclose(ours, theirs, rtol=2e-3)


def test_structural_zeros_are_called_only_on_request():
    table, metadata = make_study()
    table["absent"] = np.where(np.arange(30) > 25, 2, 0)
    default, asked = (
        method_rows(run(table, metadata, methods=["ancom-ii"], **options), "ancom-ii").loc["absent"]
        for options in (UNFILTERED, UNFILTERED | {"ancom_structural_zeros": True})
    )
    assert not default["significant"]
    assert asked["significant"] and asked["statistic"] == np.inf and asked["effect"] > 0


def test_an_outlier_is_left_out_on_request():
    table, _ = make_study((30, 30), carried=2)
    table["spike"] = np.where(np.arange(60) == 45, 5000, np.arange(60) % 5 + 1)
    found = find_outliers(table.to_numpy(float).T, np.arange(60) >= 30)
    assert list(np.flatnonzero(found[-1])) == [45]


def test_its_own_filters_show():
    table, metadata = make_study()
    table.iloc[0] //= 20
    table["rare"] = np.where(np.arange(30) % 15 == 5, 9, 0)
    row = run(table, metadata, methods=["ancom-ii"], **UNFILTERED).methods.iloc[0]
    assert (row["samples"], row["features"]) == (29, 80)
    assert "1 samples under 1000 reads" in row["reason"]
