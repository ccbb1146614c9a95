from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ..helpers import method_rows, run
from ..support.data import UNFILTERED
from .agreement import assert_agrees, assert_estimates_agree

# The originals were also run without the table's subjects.
AS_RECORDED = UNFILTERED | {"assume_independent": True}
DESIGNS = {
    "plain": {},
    "covariates": {"covariates": ["age", "site"]},
    "subjects": {"covariates": ["age"], "subject": "person"},
}
TABLE, METADATA, EXPECTED = (
    pd.read_csv(Path(__file__).parent / "originals" / f"{name}.tsv", sep="\t", index_col=0)
    for name in ("table", "metadata", "expected")
)
RECORDED = dict(list(EXPECTED.groupby(["design", "method"])))


def implied_se(design, method, theirs):
    """The original's standard errors, from its effects and its statistics or p-values."""
    if method in ("linda", "ancom-bc", "ancom-bc2"):
        return theirs["effect"] / theirs["statistic"]
    if method == "corncob":
        return theirs["effect"].abs() / stats.norm.isf(theirs["p"] / 2)
    if method == "maaslin2" and design != "subjects":  # A mixed model's df is not recorded.
        df = len(METADATA) - 2 - len(DESIGNS[design].get("covariates", []))
        return theirs["effect"].abs() / stats.t.isf(theirs["p"] / 2, df)
    return np.nan


@pytest.mark.parametrize("design, method", RECORDED)
def test_agrees_with_the_original(design, method):
    theirs = RECORDED[design, method].assign(significant=lambda rows: rows["q"] < 0.05)
    theirs["se"] = implied_se(design, method, theirs)
    result = run(TABLE.T, METADATA, methods=[method], **DESIGNS[design], **AS_RECORDED)
    ours = method_rows(result, method).loc[theirs.index]
    if method == "ancom-ii":
        w = theirs["statistic"]
        theirs["significant"] = w > 0.9 * (w.count() - 1)
    if (design, method) == ("subjects", "maaslin3"):
        # The original's mixed model of presence diverges where a group has none or only zeros.
        varies = (TABLE > 0).T.groupby(METADATA["group"]).nunique().min() == 2
        assert varies.mean() > 0.85
        ours, theirs = ours[varies], theirs[varies]
    assert_agrees(method, ours, theirs, by_lme4=design == "subjects")
    assert_estimates_agree(method, ours, theirs, by_lme4=design == "subjects")


def test_maaslin3_statistic_is_that_of_the_model_with_the_smaller_p():
    """The original's joint result has no statistic, so ours is held to the two p-values."""
    rows = method_rows(run(TABLE.T, METADATA, methods=["maaslin3"], **AS_RECORDED), "maaslin3")
    size = rows["statistic"].abs()
    df = (TABLE.loc[rows.index] > 0).sum(axis=1) - 2
    by_abundance = np.isclose(2 * stats.t.sf(size, df), rows["abundance_p"], atol=0)
    by_prevalence = np.isclose(2 * stats.norm.sf(size), rows["prevalence_p"], atol=0)
    assert by_abundance.any() and by_prevalence.any()
    assert np.all(by_abundance | by_prevalence)


def test_ancom_ii_effect_is_the_clr_difference():
    """The recorded effect is the script's, which ours departs from."""
    rows = method_rows(run(TABLE.T, METADATA, methods=["ancom-ii"], **AS_RECORDED), "ancom-ii")
    logs = np.log(TABLE + 1)
    means = (logs - logs.mean()).T.groupby(METADATA["group"]).mean()
    np.testing.assert_allclose(rows["effect"], (means.loc["b"] - means.loc["a"])[rows.index])
