"""Twenty faults that users have reported in other tools. Each test says where."""

import numpy as np
import pandas as pd
import pytest

from q2_dabench import InputError
from q2_dabench.methods.registry import METHODS

from ..helpers import QUICK, assert_same_result, make_study, method_rows, run

EVERY = {"methods": list(METHODS)}


def study():
    return make_study((10, 10), 40, carried=1.2)


@pytest.fixture(scope="module")
def clean():
    result = run(*study(), **EVERY)
    assert set(result.methods["status"]) == {"ok"}
    return result


def same_tests(result, clean):
    columns = ["method", "effect", "p", "q", "significant"]
    pd.testing.assert_frame_equal(result.tests[columns], clean.tests[columns], check_exact=True)


@pytest.mark.parametrize(
    "first, second",
    [("Crohn's", 'the "rest"'), ("class 1", "class 11"), ("IBD", "non-IBD")],
    ids=["apostrophe, ANCOMBC 331", "digit, lefse 6", "substring, MicrobiotaProcess 27"],
)
def test_labels_are_matched_exactly_and_never_edited(clean, first, second):
    table, metadata = study()
    result = run(table, metadata.replace({"a": first, "b": second}), reference=first, **EVERY)
    same_tests(result, clean)
    assert set(result.features["higher_in"]) == {first, second}


def test_sample_ids_in_scientific_notation_q2_composition(clean):
    table, metadata = study()
    table.index = metadata.index = [f"10e{i:02}" for i in range(20)]
    result = run(table, metadata, **EVERY)
    same_tests(result, clean)
    assert list(result.samples["sample-id"]) == list(table.index)


def test_a_reference_that_no_analysed_sample_has_q2_composition():
    table, metadata = study()
    metadata.loc["s000", "group"], table.loc["s000"] = "blank", 0
    with pytest.raises(InputError, match="No analysed sample .* 'blank'.* 'a', 'b'"):
        run(table, metadata, reference="blank")


def test_feature_ids_with_spaces_and_colons_qadabra_56(clean):
    table, metadata = study()
    result = run(table.add_prefix("PWY 1: sugar "), metadata, **EVERY)
    assert list(result.tests["feature-id"]) == list("PWY 1: sugar " + clean.tests["feature-id"])


def test_metadata_with_one_column_ancombc_324(clean):
    table, metadata = study()
    assert_same_result(run(table, metadata[["group"]], **EVERY), clean)


def test_a_covariate_missing_for_a_cohort_ancombc_136():
    table, metadata = study()
    metadata.loc[metadata["site"] == "north", "age"] = np.nan
    with pytest.raises(InputError, match="'age' has no value for 10 samples"):
        run(table, metadata, covariates=["age"])


def test_correlated_covariates_ancombc_65():
    table, metadata = study()
    metadata["born"] = 2020 - metadata["age"]
    with pytest.raises(InputError, match="'born' is collinear with 'age'"):
        run(table, metadata, covariates=["age", "born"])
    metadata["born"] = metadata["born"].round()
    result = run(table, metadata, covariates=["age", "born"], numeric=["born"])
    assert "failed" not in set(result.methods["status"])


@pytest.mark.parametrize("role", ["column", "covariates"])
def test_an_interaction_ancombc_297(role):
    with pytest.raises(InputError, match="not a formula"):
        run(*study(), **{role: "group*site"})


def test_a_swapped_reference_ancombc_238(clean):
    swapped = run(*study(), reference="b", **EVERY)
    np.testing.assert_array_equal(swapped.tests[["p", "q"]], clean.tests[["p", "q"]])
    np.testing.assert_array_equal(swapped.tests["effect"], -clean.tests["effect"])


@pytest.mark.parametrize("axis", [1, 0], ids=["features, ANCOMBC 253", "samples, ALDEx_bioc 70"])
def test_another_order(clean, axis):
    table, metadata = study()
    assert_same_result(
        run(table.sample(frac=1, axis=axis, random_state=0), metadata, **EVERY), clean
    )


def test_pairs_come_from_the_subject_column_aldex_bioc_75():
    table, metadata = make_study((12, 12), 40, carried=2, subjects="paired")
    ids = [*table.index[:12], *table.index[:11:-1]]
    by_position, by_subject, unpaired = (
        method_rows(run(t, m, methods=["t-test-rare", "maaslin2"], **subject), "maaslin2")["p"]
        for t, m, subject in [
            (table, metadata, {"subject": "person"}),
            (table.set_axis(ids), metadata.set_axis(ids), {"subject": "person"}),
            (table, metadata, {}),
        ]
    )
    np.testing.assert_allclose(by_subject, by_position, rtol=1e-4)
    assert by_subject[:4].prod() < unpaired[:4].prod() / 10


@pytest.mark.parametrize("share", [0.01, 0.4], ids=["ANCOMBC 186", "corncob 174"])
def test_a_taxon_that_one_group_lacks(share):
    table, metadata = study()
    table["new"] = (table.sum(axis=1) * share / (1 - share)).round() * (metadata["group"] == "b")
    result = run(table, metadata, **EVERY)
    row, tests = (t[t["feature-id"] == "new"] for t in (result.features, result.tests))
    assert set(result.methods["status"]) == {"ok"}
    assert row["significant"].item() and row["higher_in"].item() == "b"
    assert np.isfinite(row["log2_fold_change"].item())
    assert row["voters"].item() == tests["tested"].sum()


def test_a_sample_emptied_by_the_filter_microbiomestat_69():
    table, metadata = study()
    table.loc["s004"], table["private"] = 0, (table.index == "s004") * 5000
    dropped = run(table, metadata, **QUICK).dropped.set_index("id")["reason"]
    assert dropped["s004"] == "empty after the prevalence filter"


def test_a_deep_sample_with_one_feature_metagenomeseq_77():
    table, metadata = study()
    table.loc["s004"] = (table.columns == "f039") * 9000
    result = run(table, metadata, **EVERY)
    assert set(result.methods["status"]) == {"ok"}
    assert "one feature only: 's004'" in result.run["notes"][0]


def test_a_zero_in_every_feature_phyloseq_642():
    table, metadata = study()
    result = run(table * np.tile(1 - np.eye(20, dtype=int), 2), metadata, methods=["deseq2"])
    assert method_rows(result, "deseq2")["p"].notna().mean() > 0.8


def test_abundances_that_are_not_whole_microeco_383():
    table, metadata = study()
    methods = run(table.div(table.sum(axis=1), axis=0), metadata).methods.set_index("method")
    assert methods.loc["aldex2", "status"] == "skipped"
    assert "needs read counts" in methods.loc["aldex2", "reason"]
    assert "rounded" in run(table * 0.9, metadata, **QUICK).run["notes"][0]
