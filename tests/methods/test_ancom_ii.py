import numpy as np
import pytest
from scipy import stats

from q2_dabench.methods.ancom_ii import limit
from q2_dabench.methods.ancom_ii import pairs as ancom_ii_pairs
from q2_dabench.methods.ancom_ii.exact import exact_pair_p
from q2_dabench.methods.ancom_ii.models import model_p_values
from q2_dabench.methods.ancom_ii.pairs import rejections
from q2_dabench.methods.ancom_ii.ranks import pair_z
from q2_dabench.methods.ancom_ii.screen import exact_p_bounds, rank_p_values
from q2_dabench.methods.ancom_ii.zeros import find_outliers
from q2_dabench.runtime.threads import using_threads
from q2_dabench.stats.pvalues import normal_p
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
    z, _ = pair_z(counts, second, tops, bottoms)
    ours = exact_pair_p(counts, second, tops, bottoms) if max(sizes) < 50 else normal_p(z)
    test = r.r("function(x, y) exactRankTests::wilcox.exact(x, y)$p.value")
    theirs = [
        test(r.FloatVector(ratio[second]), r.FloatVector(ratio[~second]))[0]
        for ratio in counts[tops] / counts[bottoms]
    ]
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)


@pytest.mark.parametrize("sizes", [(5, 5), (12, 12), (12, 45), (4, 40), (25, 30), (49, 49)])
@pytest.mark.parametrize("carried", [0.15, 0.4, 0.9])
def test_screening_gives_the_w_of_testing_every_pair(sizes, carried):
    counts, second, tops, bottoms = pairs(sizes, carried, 60)
    exact = exact_pair_p(counts, second, tops, bottoms)
    z, untied = pair_z(counts, second, tops, bottoms)
    lowest, highest = exact_p_bounds(z, np.minimum(untied, min(sizes)))
    assert np.all((lowest <= exact) & (exact <= highest + 1e-12))
    screened = rank_p_values(counts, second, 0.05, slice(0, len(counts)))
    every_pair = np.ones(screened.shape)
    every_pair[tops, bottoms] = every_pair[bottoms, tops] = exact
    np.testing.assert_array_equal(rejections(screened, 0.05), rejections(every_pair, 0.05))


def tie_patterns(n):
    """n values: one tie of several sizes, at either end or between; equal ties; random ones."""
    for untied in {1, 2, 3, 5, 7, 8, 9, 12, 16, n // 2, n - 1} & set(range(n)):
        for below in {0, untied // 4, untied // 2}:
            above = untied - below
            yield np.repeat(np.arange(untied + 1), [1] * below + [n - untied] + [1] * above)
            yield np.repeat([0, 1, 2], [below, n - untied, above])
    for ties in range(2, 6):
        yield np.arange(n) * ties // n
    random = np.random.default_rng(n)
    for ties in (2, 3, 4, 6, 10, 20):
        values = random.choice(ties, n, p=random.dirichlet(np.ones(ties)))
        if np.ptp(values):
            yield values


def whole_distribution(values, members):
    """|z| and the exact two-sided p, at every rank sum that `members` of the values can have."""
    n = len(values)
    ways = np.zeros((members + 1, 2 * n * members + 1))
    ways[0, 0] = 1
    for rank in (2 * stats.rankdata(values)).astype(int):
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    sums = np.flatnonzero(ways[-1])
    distances = np.abs(sums - members * (n + 1))
    chances = np.bincount(distances, ways[-1, sums]) / ways[-1].sum()
    sd = np.sqrt(chances @ np.arange(len(chances)) ** 2)
    return distances / sd, np.cumsum(chances[::-1])[::-1][distances]


@pytest.mark.parametrize("smaller", [2, 3, 5, 7, 8, 9, 12, 20, 35, 49])
def test_the_bounds_hold_at_every_rank_sum(smaller):
    for larger in {smaller, min(2 * smaller, 49), 49}:
        for values in tie_patterns(smaller + larger):
            z, exact = whole_distribution(values, smaller)
            untied = len(values) - np.bincount(values).max()
            lowest, highest = exact_p_bounds(z, np.full(len(z), min(untied, smaller)))
            assert np.all(lowest <= exact * (1 + 1e-9)), (larger, np.bincount(values))
            assert np.all(exact <= highest * (1 + 1e-9)), (larger, np.bincount(values))


@pytest.mark.parametrize("sizes", [(12, 14), (55, 20)])
@pytest.mark.parametrize("design", [{}, {"covariates": ["age"]}, {"subject": "person"}])
def test_w_is_the_same_in_bands(monkeypatch, sizes, design):
    study = make_study(sizes, carried=2, subjects="paired" if sizes[0] < 50 else "nested")
    design = design | {"assume_independent": True}
    whole = run(*study, methods=["ancom-ii"], **design)
    assert method_rows(whole, "ancom-ii")["statistic"].max() > 10
    monkeypatch.setattr(ancom_ii_pairs, "MAX_PAIRS_HELD", 1000)
    assert_same_result(whole, run(*study, methods=["ancom-ii"], **design))


def test_it_is_skipped_where_it_would_take_hours(monkeypatch):
    monkeypatch.setattr(limit, "MAX_STEPS", (100 + limit.PAIR_STEPS) * 50**2)
    row = run(*make_study((50, 50)), methods=["ancom-ii"]).methods.iloc[0]
    assert row["status"] == "skipped" and "limit is 50 features" in row["reason"]


@pytest.mark.parametrize("n, features", [(2300, 14_433), (200, 40_824), (98, 8_789)])
def test_the_limits_are_those_of_the_manual(n, features):
    group = Variable("group", np.arange(n) % 2, ("a", "b"))
    assert limit.max_features(Design(group)) == features


def test_equal_ratios_tie():
    top, bottom = np.array([2.0, 6, 14, 22, 26, 34]), np.array([1.0, 3, 7, 11, 13, 17])
    assert np.ptp(np.log(top) - np.log(bottom)) > 0
    one_pair = np.array([0]), np.array([1])
    arguments = np.array([top, bottom]), np.arange(6) > 2, *one_pair
    z, untied = pair_z(*arguments)
    assert (exact_pair_p(*arguments)[0], z[0], untied[0]) == (1, 0, 0)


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
