"""Error rates on simulated data. The benchmark measures them on real data, with more replicates."""

import numpy as np
import pytest
from scipy import stats

from q2_dabench.consensus.estimator.panel import _without_skew
from q2_dabench.simulation.implant import BLOOMED, Scenario
from q2_dabench.stats.pvalues import benjamini_hochberg

from ..helpers import make_study, needs_shared_data, run
from ..support import data
from ..support.scenarios import changed

ALONE = {"methods": ["maaslin2"], "n_jobs": 1}


def null_study(seed, n=40, **shape):
    """Two groups that do not differ."""
    table, metadata = make_study((n // 2, n // 2), 100, seed, **shape)
    return table.iloc[:, 10:], metadata


def false_share(result, truth):
    called = result.features[result.features["significant"]].set_index("feature-id")
    return (called["log2_fold_change"] * truth[called.index] <= 0).sum() / max(len(called), 1)


def assert_controlled(shares):
    """The allowance is that of a true rate of 0.05. It does not grow with the rate that is seen."""
    assert np.mean(shares) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / len(shares))


@pytest.mark.parametrize(
    "scenario",
    [Scenario(), Scenario(depth_ratio=4), Scenario(bloom=True), Scenario(8, one_way=True)],
)
def test_false_discovery_rate(scenario):
    shares = []
    for seed in range(100):
        table, metadata = null_study(seed)
        table, truth = changed(
            table, metadata["group"] == "b", scenario, np.random.default_rng(seed)
        )
        shares.append(false_share(run(table, metadata, random_seed=seed, **ALONE), truth))
    assert_controlled(shares)


def test_a_confounder_is_adjusted_for():
    adjusted, unadjusted = [], []
    for seed in range(40):
        table, metadata = null_study(seed, 100, carried=2)
        north = metadata["site"] == "north"
        metadata["group"] = north ^ (np.random.default_rng(seed).random(100) < 0.2)
        table, truth = changed(table, north, Scenario(8), np.random.default_rng(seed))
        adjusted.append(false_share(run(table, metadata, covariates=["site"], **ALONE), 0 * truth))
        unadjusted.append(false_share(run(table, metadata, **ALONE), 0 * truth))
    assert_controlled(adjusted)
    assert np.mean(unadjusted) > 0.8


@pytest.mark.parametrize("subjects", ["nested", "paired"])
def test_subjects_are_respected(subjects):
    studies = [null_study(seed, 60, carried=2, subjects=subjects) for seed in range(40)]
    assert_controlled(
        [run(*s, subject="person", **ALONE).features["significant"].any() for s in studies]
    )
    if subjects == "nested":
        unaware = [run(*s, assume_independent=True, **ALONE) for s in studies]
        assert np.mean([result.features["significant"].any() for result in unaware]) > 0.7


def test_pairing_gains_power():
    study = make_study((10, 10), 200, carried=2, subjects="paired")
    paired, unpaired = (run(*study, subject=subject, **ALONE) for subject in ("person", None))
    assert paired.features["significant"][:20].sum() > unpaired.features["significant"][:20].sum()


def test_a_bloom_fools_the_vote_and_is_explained():
    table, metadata = null_study(0, 100, carried=2)
    table, truth = changed(
        table, metadata["group"] == "b", Scenario(bloom=True), np.random.default_rng(0)
    )
    features = run(table, metadata).features.set_index("feature-id")
    assert features["significant"][truth == BLOOMED].all() and features["significant"].sum() <= 5
    outvoted = features[
        (features[["votes", "opposite_votes"]].max(axis=1) > features["voters"] / 2)
        & ~features["significant"]
    ]
    assert len(outvoted) > 20
    assert (outvoted["note"] == "Its share fell only because other features rose.").mean() > 0.8


def test_too_few_permutations_give_an_answer_and_say_so():
    result = run(*make_study((3, 3), carried=2), **ALONE)
    assert result.features["q"].between(0.07, 1).all()
    assert any("too few distinct permutations" in note for note in result.run["notes"])


def test_it_says_when_most_features_change():
    table, metadata = null_study(0, 100, carried=2)
    table, _ = changed(
        table, metadata["group"] == "b", Scenario(8, share_changed=0.8), np.random.default_rng(0)
    )
    assert any("assumption" in note for note in run(table, metadata, **ALONE).run["notes"])


@needs_shared_data
@pytest.mark.parametrize("name", data.TRUTHS)
def test_known_biology(name):
    study = data.study(f"data/{name}")
    results = [run(*study, random_seed=seed, **ALONE) for seed in range(10)]
    right, wrong = np.mean([data.annotated_calls(name, result.features) for result in results], 0)
    assert right >= 12 and wrong <= 0.1 * (right + wrong)


@pytest.mark.parametrize("sizes, table", [((12, 20), "features"), ((8, 12, 16), "overall")])
def test_the_smallest_q_is_a_valid_p_value_that_wastes_little(sizes, table):
    """At 0.05 a few hundred runs cannot tell a fault from chance. At 0.3 they can."""
    smallest = []
    for seed in range(200):
        counts, metadata = make_study(sizes, 50, seed)
        result = run(counts.iloc[:, 5:], metadata, random_seed=seed, **ALONE)
        smallest.append(getattr(result, table)["q"].min())
    assert 0.17 <= np.mean(np.array(smallest) < 0.3) <= 0.3 + 2 * np.sqrt(0.3 * 0.7 / 200)


@pytest.mark.parametrize("skewness", [0.3, 1])
def test_a_skewed_score_gets_the_normal_deviate_of_its_tail(skewness):
    tail = stats.pearson3.sf(4, skewness)
    lowered = _without_skew(np.array([4, -4, -4]), np.array([1, -1, 1]) * skewness)
    assert lowered == pytest.approx([stats.norm.isf(tail), -stats.norm.isf(tail), -4], abs=0.03)


def test_q_follows_its_formula():
    """Where the floor does not bind, q is 1.1 times Benjamini and Hochberg's of the pooled p."""
    features = run(*make_study((30, 30), 200, carried=2), **ALONE).features
    expected = 1.1 * benjamini_hochberg(features["p"].to_numpy())
    above_floor = (features["q"] > features["q"].min()) & (features["q"] < 1)
    assert above_floor.sum() > 20
    np.testing.assert_allclose(features["q"][above_floor], expected[above_floor])
