"""shuffle_fdr and estimate_power."""

import numpy as np
import pytest
from scipy import stats

from q2_dabench import estimate_power, merge_power, merge_shuffles, shuffle_fdr
from q2_dabench.simulation.implant import BLOOMED, Scenario, implant

from ..helpers import QUICK, assert_same_result, make_study, run


@pytest.mark.parametrize(
    "shape, options",
    [
        ({}, {}),
        ({}, {"shuffle": "labels", "rule": "majority"}),
        ({"subjects": "nested"}, {"subject": "person", "covariates": ["age"]}),
    ],
)
def test_a_replicate_equals_a_single_run_with_its_labels(shape, options):
    table, metadata = make_study((24, 20), **shape)
    shuffled = shuffle_fdr(table, metadata, "group", replicates=3, alpha=0.4, **options)
    labels = shuffled.labels(3)
    options = {name: value for name, value in options.items() if name != "shuffle"}
    single = run(table.loc[labels.index], metadata.assign(group=labels), alpha=0.4, **options)
    third = shuffled.replicates.query("replicate == 3")
    assert list(third["method"]) == [*single.methods["method"], "consensus"]
    assert list(third["calls"]) == [*single.methods["calls"], single.features["significant"].sum()]
    assert list(third["tested"][:-1]) == list(single.methods["features"])
    assert third["calls"].any()


def test_the_summary_follows_from_the_replicates():
    result = shuffle_fdr(
        *make_study((12, 30), 150), "group", replicates=30, methods=["lefse", "t-test-rare"]
    )
    assert result.run["group"] == "b" and len(result.run["samples"]) == 30
    lefse, summary = (
        result.replicates.query("method == 'lefse'"),
        result.summary.set_index("method"),
    )
    hits = int((lefse["calls"] > 0).sum())
    assert summary.loc["lefse", "mean_percent_called"] == pytest.approx(
        (100 * lefse["calls"] / lefse["tested"]).mean()
    )
    assert summary.loc["lefse", "share_with_calls"] == hits / 30
    assert list(summary.loc["lefse", ["lower", "upper"]]) == pytest.approx(
        list(stats.binomtest(hits, 30).proportion_ci())
    )
    assert "too much" in summary.loc["lefse", "verdict"]
    assert "No excess" in summary.loc["t-test-rare", "verdict"]


def test_a_column_with_one_value_is_fine():
    table, metadata = make_study()
    result = shuffle_fdr(table, metadata.assign(group="all"), "group", replicates=2, **QUICK)
    assert list(result.labels(1).value_counts()) == [15, 15]
    assert not result.labels(1).equals(result.labels(2))


@pytest.mark.parametrize(
    "subjects, shuffle", [("nested", "group"), ("nested", "labels"), ("paired", "labels")]
)
def test_shuffles_keep_subjects_whole(subjects, shuffle):
    table, metadata = make_study((30, 30), subjects=subjects)
    result = shuffle_fdr(
        table, metadata, "group", subject="person", shuffle=shuffle, replicates=1, **QUICK
    )
    labels = result.labels(1)
    assert set(labels.groupby(metadata["person"]).nunique()) == {2 if subjects == "paired" else 1}
    assert list(labels) != list(metadata["group"])


@pytest.mark.parametrize(
    "analysis, merge, options",
    [
        (shuffle_fdr, merge_shuffles, {}),
        (estimate_power, merge_power, {"fold_changes": [4], "sample_sizes": [12]}),
    ],
)
def test_batches_and_threads_change_nothing(analysis, merge, options):
    arguments, options = (*make_study(), "group"), options | QUICK | {"replicates": 6}
    parts = [analysis(*arguments, batch=i, batches=4, n_jobs=2, **options) for i in (4, 2, 3, 1)]
    assert_same_result(merge(parts), analysis(*arguments, n_jobs=1, **options))
    with pytest.raises(ValueError, match="each of the 6 replicates once"):
        merge(parts[1:])
    with pytest.raises(ValueError, match="different inputs or settings"):
        merge([*parts[:3], analysis(*arguments, batch=1, batches=4, random_seed=1, **options)])


def test_power_grows_with_fold_change_and_sample_size():
    study = make_study((60, 4), carried=2)
    result = estimate_power(
        *study, "group", fold_changes=[2, 8], sample_sizes=[12, 60], replicates=6, **QUICK
    )
    power = result.summary.query("method == 'consensus'").set_index(["fold_change", "samples"])[
        "power"
    ]
    assert power[8, 60] > 0.8 and power[8, 60] > power[8, 12] and power[8, 60] > power[2, 60] + 0.2


def test_a_bloom_shows_compositional_false_positives():
    study = make_study((100, 4), carried=2)
    result = estimate_power(
        *study, "group", fold_changes=[1], sample_sizes=[100], bloom=True, replicates=8, **QUICK
    )
    fdr = result.summary.set_index("method")["fdr"]
    assert fdr["wilcoxon-rare"] > 0.8 and fdr["consensus"] < 0.2


@pytest.mark.parametrize(
    "options, message",
    [
        ({"sample_sizes": [16]}, "has 15 usable samples"),
        ({"fold_changes": [0.5]}, "1 or more"),
        ({"group": "z"}, "'a', 'b'"),
        ({"replicates": 0}, "`replicates`"),
    ],
)
def test_power_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        estimate_power(*make_study(), "group", **options)


def test_implanted_changes_are_what_the_truth_says():
    counts, second, random = (
        np.full((40, 200), 1000.0),
        np.arange(200) % 2 == 1,
        np.random.default_rng(0),
    )
    thinned, truth = implant(counts, second, Scenario(8, depth_ratio=2), random)
    ratio = thinned[:, second].mean(axis=1) / thinned[:, ~second].mean(axis=1)
    np.testing.assert_allclose(ratio, 8.0**truth / 2, rtol=0.05)
    assert sorted(truth[truth != 0]) == [-1, -1, 1, 1]

    grown, truth = implant(counts, second, Scenario(bloom=True), random)
    np.testing.assert_array_equal(grown.sum(axis=0), counts.sum(axis=0))
    assert grown[truth == BLOOMED][:, second].mean() / grown[truth == 0][
        :, second
    ].mean() == pytest.approx(10, rel=0.02)
