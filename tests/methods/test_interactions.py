"""Every method that fits a model tests the product, and no main effect."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from ..helpers import method_rows, run
from ..support.data import UNFILTERED
from .interactions import CASES, INTERACTING, MAIN_EFFECTS_ONLY, analyse, study

MODELS = [
    "aldex2",
    "ancom-ii",
    "corncob",
    "deseq2",
    "edger",
    "limma-voom-tmm",
    "limma-voom-tmmwsp",
    "maaslin2",
    "maaslin2-rare",
    "linda",
    "maaslin3",
    "birdman",
]


def models_for(name):
    return [method for method in MODELS if method != "corncob" or not CASES[name].subject]


@cache
def result_of(name):
    return analyse(CASES[name], models_for(name), interaction_reference=None)


@pytest.mark.parametrize("name, method", [(name, m) for name in CASES for m in models_for(name)])
def test_an_interaction_is_found_and_main_effects_are_not(name, method):
    result = result_of(name)
    rows = method_rows(result, method)
    contrasts = list(result.features["contrast"].unique())
    assert list(rows["contrast"].unique()) == contrasts
    widest = rows[rows["contrast"] == contrasts[-1]]
    assert (widest.loc[INTERACTING, "effect"] > 0).all()
    assert widest.loc[INTERACTING, "significant"].sum() >= 3
    assert widest.loc[MAIN_EFFECTS_ONLY, "significant"].sum() <= 1


@pytest.mark.parametrize("name", ["2 by 2", "group by number", "number by number", "trial"])
def test_it_is_the_product_adjusted_for_both_columns(name):
    case = CASES[name]
    table, metadata = study(case)
    first, second = (
        pd.get_dummies(metadata[[column]]).iloc[:, -1].astype(float)
        for column in (case.column, case.interaction)
    )
    product = first * second
    if product.nunique() == 2:
        product = product.map({0: "no", 1: "yes"})
    methods = [method for method in MODELS if method != "corncob"]  # Its overdispersion differs.
    by_hand = analyse(
        case,
        methods,
        metadata.assign(product=product),
        column="product",
        interaction=None,
        covariates=[case.column, case.interaction],
    )
    for method in methods:
        ours, expected = (method_rows(result, method) for result in (result_of(name), by_hand))
        if method == "maaslin3" and case.subject:
            # Only the interaction knows the cells, in which presence can be separated.
            prevalence = (table > 0).groupby([first, second]).mean()
            is_separated = prevalence.isin([0, 1]).any() & (table == 0).any()
            assert is_separated.mean() < 0.5
            ours, expected = ours[~is_separated], expected[~is_separated]
        for column in ("effect", "statistic", "p"):
            size = expected[column].abs().median()
            np.testing.assert_allclose(
                ours[column], expected[column], rtol=1e-3, atol=1e-3 * size, err_msg=method
            )


def test_corncob_fits_each_cell_of_a_2_by_2_alone():
    case = CASES["2 by 2"]
    table, metadata = study(case)
    changes = []
    for _, arm in metadata.groupby("arm"):
        result = run(
            table.loc[arm.index], arm[["visit"]], "visit", methods=["corncob"], **UNFILTERED
        )
        changes.append(method_rows(result, "corncob"))
    control, treated = (rows.loc[INTERACTING + MAIN_EFFECTS_ONLY] for rows in changes)
    ours = method_rows(result_of("2 by 2"), "corncob").loc[control.index]
    np.testing.assert_allclose(ours["effect"], treated["effect"] - control["effect"], atol=1e-3)
    np.testing.assert_allclose(ours["se"], np.hypot(treated["se"], control["se"]), rtol=1e-3)


@pytest.mark.parametrize("name", ["2 by 2", "trial"])
@pytest.mark.parametrize(
    "references, sign",
    [
        ({"reference": "treated"}, -1),
        ({"interaction_reference": "v1"}, -1),
        ({"reference": "treated", "interaction_reference": "v1"}, 1),
    ],
)
def test_a_reference_sets_the_sign_and_nothing_else(name, references, sign):
    usual = result_of(name).tests
    swapped = analyse(CASES[name], models_for(name), **references).tests
    np.testing.assert_array_equal(swapped["effect"], sign * usual["effect"])
    np.testing.assert_array_equal(swapped["statistic"].abs(), usual["statistic"].abs())
    same = ["p", "q", "se", "significant", "tested"]
    pd.testing.assert_frame_equal(swapped[same], usual[same], check_exact=True)


def test_a_group_that_lacks_a_feature_is_no_interaction_for_ancom_ii():
    table, metadata = study(CASES["2 by 2"])
    table = table.assign(f020=np.where(metadata["arm"] == "treated", 50, 0))
    options = {"interaction": "visit", "methods": ["ancom-ii"], "ancom_structural_zeros": True}
    result = run(table, metadata[["arm", "visit"]], "arm", **options)
    assert not method_rows(result, "ancom-ii").loc["f020", "significant"]
