import numpy as np
import pytest
from scipy import stats

from q2_dabench.methods import aldex2, edger
from q2_dabench.methods.registry import METHODS

from ..helpers import assert_same_result, make_study, method_rows, run
from ..support.data import UNFILTERED

RANK_AND_T = {"t-test-rare", "wilcoxon-clr", "wilcoxon-rare"}
NO_COVARIATES = RANK_AND_T | {"lefse", "metagenomeseq"}
NO_SUBJECTS = {"corncob", "lefse", "metagenomeseq", "ancom-bc"}
ONLY_PAIRED = RANK_AND_T | {"aldex2", "deseq2", "edger"}


def test_default_methods():
    methods = run(*make_study()).methods
    assert set(methods["method"]) == set(METHODS) - {"ancom-bc", "birdman"}
    assert set(methods["status"]) == {"ok"} and set(methods["engine"]) == {"native"}


@pytest.mark.parametrize(
    "subjects, options, skipped",
    [
        (None, {}, set()),
        (None, {"covariates": ["age"]}, NO_COVARIATES),
        ("paired", {"subject": "person"}, NO_SUBJECTS),
        ("paired", {"subject": "person", "covariates": ["age"]}, NO_SUBJECTS | NO_COVARIATES),
        ("nested", {"subject": "person"}, NO_SUBJECTS | ONLY_PAIRED),
    ],
)
def test_a_method_honours_the_design_or_is_skipped(subjects, options, skipped):
    study = make_study((24, 24), 60, carried=2, subjects=subjects)
    result = run(*study, methods=list(METHODS), **options)
    status = result.methods.set_index("method")
    assert set(status.index[status["status"] != "ok"]) == skipped
    assert all(
        status.loc[name, "status"] == "skipped" and status.loc[name, "reason"] for name in skipped
    )
    assert result.features["voters"].max() == len(METHODS) - len(skipped)
    changed = result.tests[result.tests["feature-id"] < "f006"].dropna(subset="effect")
    assert set(changed["method"]) == set(METHODS) - skipped
    assert (changed.groupby("method")["effect"].median() > 0).all()


def test_one_failed_method_does_not_stop_the_run(monkeypatch):
    monkeypatch.setattr(edger, "test", lambda *_: 1 / 0)
    result = run(*make_study(), methods=["edger", "maaslin2"])
    assert list(result.methods["status"]) == ["failed", "ok"]
    assert "ZeroDivisionError" in result.methods["reason"][0]
    assert set(result.features["voters"]) == {1}


def test_bad_features_do_not_stop_a_method():
    table, metadata = make_study()
    table["one read"] = np.arange(30) == 3
    table["one group"] = np.where(metadata["group"] == "b", 400 + np.arange(30), 0)
    table["constant"] = 5
    result = run(table, metadata, methods=list(METHODS), **UNFILTERED)
    assert set(result.methods["status"]) == {"ok"}
    assert not method_rows(result, "corncob").loc["one group", "tested"]
    assert "could not be tested" in result.methods.set_index("method").loc["corncob", "reason"]
    two_part = method_rows(result, "maaslin3").loc["one group"]
    assert two_part["p"] < 0.01 and two_part["effect"] > 0
    feature = result.features.set_index("feature-id").loc["one group"]
    assert feature["significant"] and feature["higher_in"] == "b"
    assert feature["voters"] < len(METHODS) and np.isfinite(feature["log2_fold_change"])


def test_pairs_come_from_the_column_not_the_position():
    table, metadata = make_study((12, 12), subjects="paired")
    metadata.loc[metadata["group"] == "b", "person"] = metadata["person"][:12].to_numpy()[::-1]
    rows = method_rows(
        run(table, metadata, methods=["wilcoxon-clr"], subject="person", **UNFILTERED),
        "wilcoxon-clr",
    )
    logs = np.log(table[rows.index] + 1)
    clr = logs.sub(logs.mean(axis=1), axis=0)["f001"].to_numpy()
    expected = stats.wilcoxon(clr[12:][::-1], clr[:12], correction=True, method="approx").pvalue
    assert rows.loc["f001", "p"] == pytest.approx(expected)


def test_lefse_needs_both_the_screen_and_a_score_above_two():
    table, metadata = make_study((25, 25), carried=2)
    table = table * 200
    table = table.assign(trace=np.where(metadata["group"] == "b", 60, 0))
    table["filler"] = table.sum(axis=1).max() - table.sum(axis=1)
    rows = method_rows(run(table, metadata, methods=["lefse"], **UNFILTERED), "lefse")
    expected = [stats.kruskal(table[f][:25], table[f][25:]).pvalue for f in rows.index]
    np.testing.assert_allclose(rows["p"], expected)
    assert rows.loc["trace", "p"] < 1e-6 and not rows.loc["trace", "significant"]
    assert list(rows["significant"]) == list((rows["p"] < 0.05) & (rows["statistic"] > 2))
    assert rows["significant"].any()


def test_aldex2_is_the_same_whether_instances_are_kept_or_drawn_again(monkeypatch):
    kept = run(*make_study(), methods=["aldex2"])
    monkeypatch.setattr(aldex2, "MAX_KEPT_VALUES", 0)
    assert_same_result(kept, run(*make_study(), methods=["aldex2"]))
