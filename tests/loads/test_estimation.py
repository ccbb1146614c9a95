import numpy as np
import pandas as pd
import pytest
from scipy import spatial, stats
from sklearn import metrics

from q2_dabench import InputError, estimate_absolute_abundance, fit_load_model
from q2_dabench.loads.intervals import Uncertainty
from q2_dabench.loads.scores import chance_of_correlation

from ..helpers import QUICK, needs_shared_data, run
from ..support import data
from .studies import assert_same, estimate, hide, lineages, with_loads

RIDGE = {"estimator": "ridge"}


@pytest.fixture(scope="module")
def study():
    return with_loads()


@pytest.fixture(scope="module")
def result(study):
    return estimate(study[0], hide(study[1]), compare=["ridge"])


def test_measured_loads_stay_and_the_table_is_shares_times_loads(study, result):
    table, metadata = study
    loads, measured = result.loads, hide(metadata)["load"].dropna()
    assert list(loads.index[loads["source"] == "measured"]) == list(measured.index)
    assert (loads.loc[measured.index, "load"] == measured).all()
    expected = table.div(table.sum(axis=1), axis=0).mul(loads["load"], axis=0)
    np.testing.assert_allclose(result.table.to_dataframe(dense=True).T, expected)
    predicted = loads[loads["source"] == "predicted"]
    assert (
        (predicted["lower"] < predicted["load"]) & (predicted["load"] < predicted["upper"])
    ).all()
    assert np.log(predicted["load"]).corr(np.log(metadata["load"])) > 0.8


def test_scores_match_other_libraries(study, result):
    held, scores = result.held_out, result.metrics
    true, logs = np.log(held["load"]), np.log(held["lower"] * held["upper"]) / 2
    assert scores["r2_log"] == pytest.approx(metrics.r2_score(true, logs))
    assert scores["mae_raw"] == pytest.approx(
        metrics.mean_absolute_error(held["load"], held["predicted"])
    )
    assert scores["spearman"] == pytest.approx(stats.spearmanr(true, logs)[0])
    in_fold = held["fold"] == 1
    correction = np.var((true - logs)[~in_fold]) / 2
    np.testing.assert_allclose(np.log(held["predicted"][in_fold]), logs[in_fold] + correction)

    shares = study[0].div(study[0].sum(axis=1), axis=0).loc[held["sample-id"]].to_numpy()

    def axes(loads):
        distances = spatial.distance.pdist(shares * np.c_[loads], "braycurtis")
        centring = np.eye(len(shares)) - 1 / len(shares)
        squares = spatial.distance.squareform(distances) ** 2
        eigenvalues, vectors = np.linalg.eigh(centring @ squares @ centring / -2)
        return vectors[:, -2:] * np.sqrt(eigenvalues[-2:])

    expected = [
        spatial.procrustes(axes(held["load"]), axes(loads))[2]
        for loads in (held["predicted"], np.ones(len(held)))
    ]
    by_name = result.scores.set_index("estimator")["procrustes_m2"]
    assert list(by_name.index) == ["ensemble", "ridge", "mean-load"]
    assert list(by_name[["ensemble", "mean-load"]]) == pytest.approx(expected)


def test_shap_finds_the_taxa_behind_the_load(result):
    top = result.importance.head(2).set_index("feature-id")["trend"]
    assert top["f028"] > 0.5 and top["f029"] < -0.5


def test_the_learning_curve_rises_to_the_reported_score(result):
    curve = result.learning_curve["r2_log"]
    assert curve.iloc[0] < curve.iloc[-1] == result.metrics["r2_log"]


def test_a_held_out_prediction_ignores_its_own_load(study, result):
    metadata, held = hide(study[1]), result.held_out.set_index("sample-id")
    metadata.loc[held.index[0], "load"] *= 3
    changed = estimate(study[0], metadata).held_out.set_index("sample-id")
    same = np.isclose(changed["lower"] * changed["upper"], held["lower"] * held["upper"])
    assert list(same) == list(held["fold"] == held["fold"].iloc[0])
    assert (result.loads["held_out"][held.index] == held["predicted"]).all()


def test_order_and_threads_change_nothing(study, result):
    table, metadata = study[0].iloc[::-1, ::-1], hide(study[1]).iloc[::-1]
    assert_same(estimate(table, metadata, compare=["ridge"], n_jobs=2), result)


@pytest.mark.parametrize("unit", [1e-13, 1e3])
def test_the_unit_of_load_and_proportions_change_nothing(study, unit):
    table, metadata = study[0], hide(study[1])
    shares = table.div(table.sum(axis=1), axis=0)
    scaled = estimate(shares, metadata.assign(load=metadata["load"] * unit), **RIDGE).loads
    np.testing.assert_allclose(
        scaled["load"] / unit, estimate(table, metadata, **RIDGE).loads["load"]
    )


def test_intervals_cover_hidden_loads():
    table, metadata = with_loads((500, 500), 12)
    loads = estimate(table, hide(metadata, 2), **RIDGE).loads.query("source == 'predicted'")
    assert (
        0.85 < metadata["load"][loads.index].between(loads["lower"], loads["upper"]).mean() < 0.95
    )


def people(seed=0):
    """Twelve people, whose loads have nothing to do with their lasting communities."""
    random, person = np.random.default_rng(seed), np.repeat(np.arange(12), 6)
    logs = random.normal(0, 2, (12, 30))[person] + random.normal(0, 0.2, (72, 30))
    table = pd.DataFrame(random.poisson(200 * np.exp(logs))).rename(index="s{:02}".format)
    loads = np.exp(random.normal(20, 1, 12)[person] + random.normal(0, 0.1, 72))
    return table, pd.DataFrame({"load": loads, "donor": person}, table.index)


def test_recognising_the_subject_is_no_skill():
    table, metadata = people()
    with pytest.raises(InputError, match="'donor' puts 54 samples into 12 groups.*recognising"):
        estimate(table, hide(metadata), **RIDGE)
    unaware = estimate(table, hide(metadata), assume_independent=True, **RIDGE)
    assert unaware.metrics["r2_log"] > 0.8
    assert "against this evidence. Column 'donor'" in unaware.run["notes"][0]
    assert "close neighbour" in estimate(table, metadata[["load"]], **RIDGE).run["notes"][0]
    with pytest.raises(InputError, match="no held-out skill"):
        estimate(table, hide(metadata), subject="donor", **RIDGE)
    held = estimate(table, metadata, subject="donor", **RIDGE).held_out
    assert (held.groupby(metadata["donor"].to_numpy())["fold"].nunique() == 1).all()


def test_held_out_predictions_never_see_their_subject():
    table, metadata = with_loads(subjects="nested")
    metadata, options = hide(metadata), {"subject": "person", **RIDGE}
    of_first = metadata["person"] == metadata["person"].iloc[0]
    before = estimate(table, metadata, **options).loads
    after = estimate(
        table, metadata.assign(load=metadata["load"] * (1 + of_first)), **options
    ).loads
    moved = {name: np.log(after[name] / before[name])["s000"] for name in ("load", "held_out")}
    # The back-transform correction, which all samples share, still moves a little.
    assert abs(moved["held_out"]) < 0.02 < moved["load"]


def test_independent_samples_get_no_warning(result):
    assert result.run["notes"] == []


def test_a_new_subject_has_a_wider_interval_than_a_measured_one():
    table, metadata = with_loads((60, 60), subjects="nested", noise=0.05)
    codes = pd.factorize(metadata["person"])[0]
    metadata["load"] *= np.random.default_rng(0).lognormal(0, 0.4, len(codes))[codes]
    metadata = hide(metadata, 10).assign(load=lambda rows: rows["load"].mask(codes == 1))
    loads = estimate(table, metadata, subject="person").loads
    widths = (loads["upper"] / loads["lower"])[loads["source"] == "predicted"]
    new = metadata["person"][widths.index] == metadata["person"][codes == 1].iloc[0]
    assert widths[new].min() > widths[~new].max()


def test_shuffled_loads_are_refused_unless_nothing_needs_predicting(study):
    table, metadata = study
    metadata = metadata.assign(load=np.random.default_rng(1).permutation(metadata["load"]))
    with pytest.raises(InputError, match="no held-out skill.*R2"):
        estimate(table, hide(metadata))
    with pytest.raises(InputError, match="no held-out skill"):
        fit_load_model(table, metadata, "load", **RIDGE)
    assert "would have been refused" in estimate(table, metadata, **RIDGE).run["notes"][0]


@pytest.mark.parametrize("samples", [1, 3])
def test_a_few_measured_samples_are_just_scaled(study, samples):
    result = estimate(study[0].head(samples), study[1])
    np.testing.assert_allclose(result.table.sum("sample"), study[1]["load"].head(samples))
    assert result.metrics.isna().all()


def test_equal_loads_scale_but_predict_nothing(study):
    metadata = study[1].assign(load=5.0)
    np.testing.assert_allclose(estimate(study[0], metadata).table.sum("sample"), 5)
    with pytest.raises(InputError, match="all equal"):
        estimate(study[0], hide(metadata), **RIDGE)


def test_unfamiliar_samples_get_no_confident_number(study):
    table = study[0].assign(novel=0)
    table.loc[["s000", "s004"], "novel"] = table.loc[["s000", "s004"]].sum(axis=1) * [50, 2]
    table.loc["s008"], table.loc["s012"] = 0, np.eye(31, dtype=int)[29] * 3
    result = estimate(table, hide(study[1]), **RIDGE)
    loads, withheld = result.loads, ["s000", "s008", "s012"]
    assert list(loads.index[loads["load"].isna()]) == list(result.dropped["id"]) == withheld
    assert not set(withheld) & set(result.table.ids())
    widths = np.log(loads["upper"] / loads["lower"])
    assert loads["source"]["s004"] == "extrapolated"
    assert widths["s004"] == pytest.approx(2 * widths["s016"])
    assert all(name in " ".join(result.run["notes"]) for name in ("s000", "s004"))


def test_a_scaled_table_never_reaches_count_models(study):
    table, metadata = study
    scaled = estimate(table, metadata.assign(load=metadata["load"] / 1e6), **RIDGE).table
    status = run(scaled, metadata, methods=["deseq2", *QUICK["methods"]]).methods
    assert status.set_index("method")["status"]["deseq2"] == "skipped"


def test_a_level_collapses_the_table(study):
    taxonomy = lineages(study[0].columns).str[:-1].where(lambda name: name.str[-1] != "s", "k__B")
    result = estimate(study[0].head(5), study[1], taxonomy=taxonomy, level="genus")
    assert result.table.shape == (3, 5)


@pytest.mark.parametrize(
    "value, cause",
    [
        (0, "zero"),
        (-3.5, "negative"),
        ("NA", "word for missing"),
        ("1,5e9", "comma"),
        ("1,500,000", "comma"),
        ("<100", "not a finite number"),
        (np.inf, "not a finite number"),
    ],
)
def test_bad_loads_are_named(study, value, cause):
    metadata = study[1].astype({"load": object})
    metadata.loc["s007", "load"] = value
    with pytest.raises(InputError, match=f"samples 's007' it is .*{cause}"):
        estimate(study[0], metadata)


def test_the_chance_of_a_correlation_is_pearsons():
    x, y = np.random.default_rng(0).normal(size=(2, 25))
    r, p = stats.pearsonr(x, y, alternative="greater")
    assert chance_of_correlation(r, 25) == pytest.approx(p)


def test_the_margin_is_the_conformal_quantile():
    errors = np.arange(1, 20) * np.resize([1, -1], 19)  # 0.9 of 19 + 1 places is the 18th.
    assert Uncertainty.of(errors).margin == 18


def test_no_advice_names_an_option_that_is_not_offered(study):
    table, metadata = study
    metadata = metadata.assign(person=["NA", *metadata.index[1:]])
    with pytest.raises(InputError, match="could be a label or a missing value") as raised:
        estimate(table, metadata, subject="person")
    assert "categorical" not in str(raised.value)


def test_other_bad_input(study):
    table, metadata = study
    with pytest.raises(InputError, match="Too few samples.*5 .*'s004'"):
        estimate(table, metadata.assign(load=metadata["load"].head(5)))
    with pytest.raises(InputError, match="Too few subjects.*'north'"):
        estimate(table, hide(metadata), subject="site")
    with pytest.raises(InputError, match="or a fitted `model`"):
        estimate_absolute_abundance(table, metadata)
    with pytest.raises(InputError, match="`metadata` must be"):
        estimate_absolute_abundance(table, load_column="load")
    with pytest.raises(InputError, match="Choose one of 'ensemble'"):
        estimate(table, metadata, estimator="magic")


@needs_shared_data
def test_crohns_loads_are_predictable():
    scores = estimate(*data.study("data/load-vandeputte2017")).metrics
    assert scores["r2_log"] > 0.29  # The original study's XGBoost.
    assert 0.85 <= scores["coverage"] <= 0.95
