from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ..helpers import method_rows, run
from ..support.data import UNFILTERED
from .agreement import assert_agrees, assert_estimates_agree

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
    result = run(TABLE.T, METADATA, methods=[method], **DESIGNS[design], **UNFILTERED)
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
