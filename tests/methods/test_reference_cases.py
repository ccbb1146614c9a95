from functools import cache

import pytest

from q2_dabench.methods.registry import METHODS

from ..helpers import method_rows, needs_shared_data, run
from ..support import data
from .agreement import assert_agrees

pytestmark = needs_shared_data
RECORDED = [name for name in METHODS if name not in ("maaslin3", "birdman")]
NOT_RECORDED = {("obesity", "ancom-bc"), ("obesity", "ancom-bc2")}


@cache
def result(case, rarefied):
    methods = [name for name in RECORDED if (name in data.TAKE_RAREFIED) == rarefied]
    table, metadata = data.study(f"reference/{case}", "rarefied" if rarefied else "table")
    return run(table, metadata, methods=methods, rule="majority", **data.UNFILTERED)


@pytest.mark.parametrize(
    "case, method", [(c, m) for c in data.CASES for m in RECORDED if (c, m) not in NOT_RECORDED]
)
def test_agrees_with_the_original(case, method):
    ours = method_rows(result(case, method in data.TAKE_RAREFIED), method)
    theirs = data.read(f"reference/{case}/expected/{method}.tsv.gz")
    assert set(ours.index) == set(theirs.index)
    assert_agrees(method, ours, theirs.loc[ours.index])


@pytest.mark.parametrize("case", ["mall", "cdi"])
def test_ancom_bc2_sensitivity_check(case):
    ours = method_rows(result(case, False), "ancom-bc2")
    theirs = data.read(f"reference/{case}/detail/ancom-bc2.tsv.gz").loc[ours.index]
    assert list(ours["passed_sensitivity"]) == list(theirs["passed_ss"])


def test_ancom_ii_direction_is_that_of_the_ranks():
    """The script's own effect points the other way for 10 of these 39 features."""
    ancom, ranks = (method_rows(result("cdi", False), m) for m in ("ancom-ii", "wilcoxon-clr"))
    assert (ancom["effect"] * ranks["effect"] > 0)[ancom["significant"]].all()
