"""A method honours the design, or is skipped with a reason that says whose limit it is."""

import numpy as np
import pytest
from scipy import stats

from q2_dabench.methods.registry import METHODS

from ..helpers import make_study, method_rows, run
from ..support.data import UNFILTERED
from .interactions import CASES, TRIAL_IN_CAGES, analyse, study

NAMES = [name for name in METHODS if not name.startswith("ancom-bc")]
BY_DIFFERENCES = ["t-test-rare", "wilcoxon-clr", "wilcoxon-rare"]
BY_FIXED_TERMS = ["aldex2", "deseq2", "edger"]
WITHOUT_A_MODEL = {"lefse", "metagenomeseq", *BY_DIFFERENCES}
VOOM = {"limma-voom-tmm", "limma-voom-tmmwsp"}


def skipped(result):
    """The methods whose original lacks the design, and those of which only this version does."""
    assert "failed" not in set(result.methods["status"])
    reasons = result.methods.query("status == 'skipped'").set_index("method")["reason"]
    in_original = reasons.str.startswith("Like the original")
    assert (in_original != reasons.str.contains("though the original can")).all()
    return set(reasons.index[in_original]), set(reasons.index[~in_original])


def test_a_trial():
    assert skipped(analyse(CASES["trial"], NAMES)) == (WITHOUT_A_MODEL, {"corncob"})


def test_a_trial_in_cages():
    result = analyse(TRIAL_IN_CAGES, NAMES)
    in_original, only_here = skipped(result)
    assert in_original == WITHOUT_A_MODEL | VOOM | {"birdman"}
    assert only_here == {"corncob", "ancom-ii", "maaslin3"}
    assert "cluster's baseline" in result.methods.set_index("method").loc["deseq2", "reason"]


def test_whole_cages_are_compared_only_with_both_levels():
    result = analyse(TRIAL_IN_CAGES, NAMES, interaction=None)
    ran = set(result.methods.query("status == 'ok'")["method"])
    assert ran == {"maaslin2", "maaslin2-rare", "linda"}


def test_clusters_alone_are_not_called_subjects():
    result = analyse(TRIAL_IN_CAGES, NAMES, interaction=None, subject=None)
    assert skipped(result) == (WITHOUT_A_MODEL | set(BY_FIXED_TERMS), {"corncob"})
    reasons = result.methods.query("status == 'skipped'")["reason"]
    assert reasons.str.contains("cluster").all() and not reasons.str.contains("subject").any()


@pytest.mark.parametrize("switching", [1, 2, 5])
def test_two_subjects_who_switch_are_enough(switching):
    table, metadata = make_study((12, 12), subjects="paired", carried=2)
    number = metadata["person"].str[1:].astype(int)
    metadata["group"] = metadata["group"].where(number < switching, np.where(number % 2, "a", "b"))
    methods = BY_FIXED_TERMS + BY_DIFFERENCES
    result = run(table, metadata, methods=[*methods, "linda"], subject="person", **UNFILTERED)
    rows = result.methods.set_index("method").loc[methods]
    if switching == 1:
        assert rows["reason"].str.contains("'group'.* varies within only one").all()
        return
    assert rows["reason"].str.contains(f"within the {switching} of 12 subjects").all()
    assert list(rows["samples"]) == [2 * switching, 24, 24, *[2 * switching] * 3]
    logs = np.log(table + 1)
    clr = logs.sub(logs.mean(axis=1), axis=0)["f001"].to_numpy()
    changes = clr[12:][:switching] - clr[:switching]
    z = method_rows(result, "wilcoxon-clr").loc["f001", "statistic"]
    ranks = stats.rankdata(np.abs(changes))
    excess = ranks @ np.sign(changes) / 2
    assert z == pytest.approx((excess - np.sign(excess) / 2) / np.sqrt(ranks @ ranks / 4))


def test_the_product_never_stands_in_for_the_change_over_visits():
    """No control came twice, so within subjects the product is the visit."""
    case = CASES["trial"]
    metadata = study(case)[1]
    metadata = metadata.assign(
        person=metadata["person"].where(metadata["arm"] == "treated", metadata.index)
    )
    result = analyse(case, [*BY_FIXED_TERMS, "maaslin2"], metadata)
    assert list(result.methods["status"]) == ["skipped"] * 3 + ["ok"]
    assert result.methods["reason"][:3].str.contains("'arm by visit'.* cannot be told").all()


def test_the_column_never_stands_in_for_a_covariate():
    """Everyone is one year older at the second sample."""
    table, metadata = make_study((12, 12), subjects="paired")
    metadata["age"] = np.tile(metadata["age"][:12], 2) + (metadata["group"] == "b")
    result = run(table, metadata, methods=["deseq2", "linda"], subject="person", covariates=["age"])
    assert list(result.methods["status"]) == ["skipped", "ok"]


def test_the_reason_names_the_groups_that_share_no_subject():
    table, metadata = make_study((12, 12, 12), subjects="paired")
    in_c = metadata["group"] == "c"
    metadata.loc[in_c, "person"] = [f"other {k // 2}" for k in range(12)]
    result = run(table, metadata, methods=["deseq2", "t-test-rare"], subject="person")
    assert list(result.methods["status"]) == ["skipped", "skipped"]
    assert "'group' cannot be told from" in result.methods["reason"][0]
    assert "'group' ('a', 'c') varies within none" in result.methods["reason"][1]
