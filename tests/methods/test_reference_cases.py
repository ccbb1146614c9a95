from functools import cache

import numpy as np
import pytest

from q2_dabench.methods.registry import PAPER_METHODS

from ..helpers import method_rows, needs_shared_data, run
from ..support import data
from .agreement import assert_agrees, assert_estimates_agree

pytestmark = needs_shared_data
RECORDED = [*(method.name for method in PAPER_METHODS), "ancom-bc", "ancom-bc2", "linda"]
NOT_RECORDED = {("obesity", "ancom-bc"), ("obesity", "ancom-bc2")}


@cache
def result(case, rarefied):
    methods = [name for name in RECORDED if (name in data.TAKE_RAREFIED) == rarefied]
    table, metadata = data.study(f"reference/{case}", "rarefied" if rarefied else "table")
    return run(table, metadata, methods=methods, rule="majority", **data.UNFILTERED)


def original(case, method):
    """With its standard errors, and in our conventions."""
    theirs = data.read(f"reference/{case}/expected/{method}.tsv.gz")
    detail = data.read(f"reference/{case}/detail/{method}.tsv.gz")
    for name in detail.columns.intersection(["se", "lfcSE", "stderr"]):
        theirs["se"] = detail[name]
    if method == "t-test-rare":  # R's t is of the first group less the second.
        theirs["statistic"] *= -1
    if method == "t-test-rare" or method.startswith("limma"):
        theirs["se"] = theirs["effect"] / theirs["statistic"]
    if method.startswith("wilcoxon"):  # R's W counts the pairs that the first group wins.
        pairs = data.read(f"reference/{case}/metadata.tsv")["group"].value_counts().prod()
        theirs["effect"] = 1 - 2 * theirs["statistic"] / pairs
        theirs["statistic"] = np.nan
    return theirs


@pytest.mark.parametrize(
    "case, method", [(c, m) for c in data.CASES for m in RECORDED if (c, m) not in NOT_RECORDED]
)
def test_agrees_with_the_original(case, method):
    ours = method_rows(result(case, method in data.TAKE_RAREFIED), method)
    theirs = original(case, method)
    assert set(ours.index) == set(theirs.index)
    assert_agrees(method, ours, theirs.loc[ours.index])
    assert_estimates_agree(method, ours, theirs.loc[ours.index])


@pytest.mark.parametrize("case", ["mall", "cdi"])
def test_ancom_bc2_sensitivity_check(case):
    ours = method_rows(result(case, False), "ancom-bc2")
    theirs = data.read(f"reference/{case}/detail/ancom-bc2.tsv.gz").loc[ours.index]
    assert list(ours["passed_sensitivity"]) == list(theirs["passed_ss"])


def test_ancom_ii_direction_is_that_of_the_ranks():
    """The script's own effect points the other way for 10 of these 39 features."""
    ancom, ranks = (method_rows(result("cdi", False), m) for m in ("ancom-ii", "wilcoxon-clr"))
    assert (ancom["effect"] * ranks["effect"] > 0)[ancom["significant"]].all()
