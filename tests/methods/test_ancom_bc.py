"""Random intercepts and interactions, against the original's recorded outputs."""

from pathlib import Path

import pandas as pd
import pytest

from ..helpers import method_rows, run
from ..support.data import UNFILTERED
from .agreement import assert_agrees, assert_estimates_agree
from .test_recorded_originals import METADATA, TABLE

DESIGNS = {
    "subjects": {"covariates": ["age"], "subject": "person"},
    "nested": {"covariates": ["age"], "subject": "person", "cluster": "cage"},
    "by-site": {"covariates": ["age"], "interaction": "site"},
    "by-age": {"interaction": "age"},
    "subjects-by-site": {"interaction": "site", "subject": "person"},
}
EXPECTED = pd.read_csv(Path(__file__).parent / "originals" / "ancom_bc.tsv", sep="\t", index_col=0)
RECORDED = dict(list(EXPECTED.groupby(["design", "method"])))


@pytest.mark.parametrize("design, method", RECORDED)
def test_agrees_with_the_original(design, method):
    theirs = RECORDED[design, method].assign(significant=lambda rows: rows["q"] < 0.05)
    options = DESIGNS[design] | UNFILTERED | {"assume_independent": True}
    ours = method_rows(run(TABLE.T, METADATA, methods=[method], **options), method)
    ours = ours.loc[theirs.index]
    assert_agrees(method, ours, theirs)
    assert_estimates_agree(method, ours, theirs)
    if method == "ancom-bc2":
        assert list(ours["passed_sensitivity"]) == list(theirs["passed"])
