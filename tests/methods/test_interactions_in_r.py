"""Interactions against lmerTest, nlme, limma, DESeq2 and edgeR, which build their own matrices."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from q2_dabench.methods.ancom_ii.models import model_p_values
from q2_dabench.study.options import Options
from q2_dabench.study.study import read_study

from ..helpers import method_rows, p_distance, require_r
from ..support.data import UNFILTERED
from .agreement import CLOSED_FORM_GAP, SEARCH_GAP, SEARCH_GAP_OF_ALL, assert_agrees, relative_gaps
from .interactions import CASES, TRIAL_IN_CAGES, analyse, study

R_FUNCTIONS = {
    "deseq2": "deseq2",
    "edger": "edger",
    "limma-voom-tmm": "voom",
    "maaslin2": "maaslin2",
}


@cache
def _compare():
    robjects = require_r("DESeq2", "edgeR", "limma", "statmod", "lmerTest", "nlme")
    environment = robjects.r["new.env"]()
    robjects.r["sys.source"](str(Path(__file__).with_name("interactions.R")), environment)
    return environment["compare"]


def in_r(function, case, folder, features=slice(None)):
    table, metadata = study(case)
    table.iloc[:, features].to_csv(folder / "table.csv")
    metadata.to_csv(folder / "metadata.csv")
    terms = [f"{case.column} * {case.interaction}", *case.covariates]
    if case.cluster:
        terms.append(f"(1 | {case.cluster})")
    first_visit = case.interaction_reference or "v0"
    _compare()(function, str(folder), " + ".join(terms), bool(case.subject), first_visit)
    return pd.read_csv(folder / "result.csv")


@cache
def native(name):
    return analyse(CASES[name], R_FUNCTIONS)


def assert_same_estimates(ours, theirs, is_closed_form):
    assert len(ours) == len(theirs)
    gaps = {name: relative_gaps(ours[name], theirs[name]) for name in theirs.columns.drop("p")}
    gaps["p"] = p_distance(ours["p"], theirs["p"])
    for name, gap in gaps.items():
        assert not np.isnan(gap).any(), name
        assert gap.max() <= (CLOSED_FORM_GAP if is_closed_form else SEARCH_GAP_OF_ALL), name
        assert np.mean(gap <= SEARCH_GAP) >= 0.95, name


@pytest.mark.parametrize("method", R_FUNCTIONS)
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_formula(name, method, tmp_path):
    case = CASES[name]
    theirs = in_r(R_FUNCTIONS[method], case, tmp_path)
    ours = method_rows(native(name), method).reset_index()
    is_closed_form = method in ("limma-voom-tmm", "maaslin2") and not case.subject
    assert_same_estimates(ours, theirs, is_closed_form)


@pytest.mark.parametrize("name", ["2 by 2", "number by number", "trial", "trial by month"])
def test_ancom_ii_pairs_agree_with_nlme(name, tmp_path):
    case = CASES[name]
    table, metadata = study(case)
    theirs = in_r("ratios", case, tmp_path, slice(20))
    options = Options(
        interaction=case.interaction, subject=case.subject, assume_independent=True, **UNFILTERED
    )
    design = read_study(table, metadata, case.column, None, options).design
    p = model_p_values(np.log(table.to_numpy().T[:20] + 1), design, slice(0, 20))
    assert p_distance(p[:-1, -1], theirs["p"]).max() <= SEARCH_GAP


@pytest.mark.parametrize("name", ["2 by 3", "number by number", "trial"])
def test_the_r_engine_tests_the_same_term(name):
    require_r("DESeq2", "edgeR", "limma", "statmod")
    models = ["deseq2", "edger", "limma-voom-tmm"]
    result = analyse(CASES[name], [*models, "t-test-rare"], engine="r")
    assert list(result.methods["status"]) == ["ok", "ok", "ok", "skipped"]
    for method in models:
        ours, theirs = (method_rows(r, method).reset_index() for r in (native(name), result))
        assert_agrees(method, ours, theirs)
        assert relative_gaps(ours["effect"], theirs["effect"]).max() <= SEARCH_GAP_OF_ALL


def test_a_trial_in_cages_agrees_with_lmertest(tmp_path):
    theirs = in_r("maaslin2", TRIAL_IN_CAGES, tmp_path)
    ours = method_rows(analyse(TRIAL_IN_CAGES, ["maaslin2"]), "maaslin2").reset_index()
    assert_same_estimates(ours, theirs, is_closed_form=False)
