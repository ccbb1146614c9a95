"""Covariates and interactions across studies."""

from dataclasses import replace

import numpy as np
import pytest

import q2_dabench as q

from ..helpers import make_studies, make_study, run

FAST = {"methods": ["linda"], "rule": "majority", "n_jobs": 1}


def test_a_covariate_is_left_out_only_where_it_is_constant_or_lacking():
    table, metadata = make_studies()
    metadata.loc[metadata["study"] == "s0", "site"] = "north"
    metadata.loc[metadata["study"] == "s1", "age"] = np.nan
    options = {"study_column": "study", "covariates": ["age", "site"], **FAST}
    notes = "\n".join(q.cross_study_consistency(table, metadata, "group", **options).run["notes"])
    assert "s0: The covariate 'site' is constant" in notes
    assert "s1: The covariate 'age' has no value" in notes
    for study, used in {"s0": ["age"], "s1": ["site"], "s2": ["age", "site"]}.items():
        result = q.consensus_of_study(table, metadata, "group", study=study, **options)
        assert result.run["covariates"] == used


def interaction_in(seed, labels=None, **options):
    table, metadata = make_study((20, 20), 24, seed)
    metadata["site"] = metadata["site"].replace(labels or {})
    return run(table, metadata, **{"interaction": "site"} | options, **FAST)


@pytest.mark.parametrize("reference", "ab")
@pytest.mark.parametrize("base", ["north", "south"])
def test_interactions_are_aligned_in_both_directions(reference, base, tmp_path):
    second = interaction_in(1, reference=reference, interaction_reference=base)
    pooled = q.combine_studies([interaction_in(0), second])
    aligned = pooled.effects.query("study == 'study 2'")["log2_fold_change"]
    assert list(aligned) == list(interaction_in(1).features["log2_fold_change"])
    assert pooled.run["interaction_compared"] == "south"
    q.write_report(pooled, tmp_path)


def test_unlike_results_are_not_pooled_but_can_be_compared():
    first = interaction_in(0)
    three_levels = first.run | {"interaction_levels": ["east", "north", "south"]}
    for message, other in [
        ("a main effect", interaction_in(1, interaction=None)),
        ("do not match.*'higher age'", interaction_in(1, interaction="age")),
        ("do not match.*'east'", interaction_in(1, {"north": "east"})),
        ("Keep the two", replace(interaction_in(1), run=three_levels)),
    ]:
        with pytest.raises(q.InputError, match=message):
            q.combine_studies([first, other])
        assert list(q.compare_methods([first, other]).datasets["samples"]) == [40, 40]


def test_results_that_record_no_interaction_still_combine():
    results = [interaction_in(seed, interaction=None) for seed in (0, 1)]
    older = [
        replace(result, run={k: v for k, v in result.run.items() if "interaction" not in k})
        for result in results
    ]
    assert q.combine_studies(older).features.equals(q.combine_studies(results).features)


def test_clusters_apply_within_each_study():
    table, metadata = make_studies()
    metadata["cage"] = np.arange(120) % 40 // 2  # The numbers start anew in each study.
    options = {"cluster": "cage", **FAST}
    pooled = q.cross_study_consistency(table, metadata, "group", study_column="study", **options)
    alone = run(table[metadata["study"] == "s1"], metadata, **options)
    assert list(pooled.effects.query("study == 's1'")["se"]) == list(alone.features["se"])
