import numpy as np
import pandas as pd
import pytest

from q2_dabench import (
    InputError,
    compare_representations,
    consensus_differential_abundance,
    estimate_power,
    fit_load_model,
    permanova,
    shuffle_fdr,
)

from ..helpers import needs_shared_data
from ..support import data

STOP = "not independent. Column 'unit'"


def grouped(units, x, sd=1.0, seed=0, shared=0, **columns):
    """Samples of one of the `units` share a deviation of `sd`. Their own has an SD of 1."""
    random = np.random.default_rng(seed)
    codes, distinct = pd.factorize(np.asarray(units))
    logs = random.normal(4, 1, 60) + random.normal(size=(len(codes), 60)) + shared
    logs += sd * random.normal(size=(len(distinct), 60))[codes]
    table = pd.DataFrame(random.poisson(np.exp(logs))).rename("s{:03}".format).add_prefix("f")
    return table, pd.DataFrame({"x": x, "unit": units, **columns}, table.index)


def halves(count):
    return np.repeat(["a", "b"], count // 2)


def cages(**more):
    return grouped(np.arange(24) // 4, halves(24), **more)


def notes(table, metadata, column="x", **options):
    options = {"methods": ["maaslin2"], "n_jobs": 1} | options
    return consensus_differential_abundance(table, metadata, column, **options).run["notes"]


def test_forgotten_cages_stop_and_each_way_out_works():
    with pytest.raises(InputError, match=f"{STOP} puts 24 samples into 6 groups") as error:
        notes(*cages())
    assert "`covariates`" not in str(error.value)  # They would equal the tested column.
    for role in ("subject", "cluster"):
        assert f"`{role}`" in str(error.value)
        assert "'unit' puts" not in str(notes(*cages(), **{role: "unit"}))
    assert "against this evidence. Column 'unit'" in notes(*cages(), assume_independent=True)[0]


def test_the_design_effect_is_that_of_theory():
    """Groups of 5, with an intraclass correlation of a half: 1 + 4 / 2."""
    (note,) = notes(*grouped(np.arange(300) // 5, halves(300)), assume_independent=True)
    assert float(note.split("then have ")[1][:3]) == pytest.approx(3, abs=0.2)


def test_the_name_of_a_column_decides_nothing():
    table, metadata = cages(sd=0)
    assert not notes(table, metadata.rename(columns={"unit": "subject_id"}))


def test_a_real_effect_is_no_likeness():
    effect = np.outer(halves(24) == "b", np.arange(60) % 2 * 2)
    assert "'unit'" not in str(notes(*cages(sd=0, shared=effect)))


@pytest.mark.parametrize("gap", [None, "", "NA"])
def test_codes_with_gaps_and_many_single_samples(gap):
    units = np.r_[np.arange(24) // 3, 100 + np.arange(36)]
    table, metadata = grouped(units, np.array(["a", "b"])[units % 2], sd=1.5)
    metadata["unit"] = [f"p{unit}" if unit < 120 else gap for unit in units]
    with pytest.raises(InputError, match=STOP):
        notes(table, metadata)


def test_pairs_that_cross_the_groups_get_a_note():
    (note,) = notes(*grouped(np.tile(np.arange(15), 2), halves(30)))
    assert "'unit' as `subject` would gain power" in note


def test_a_cage_above_the_subjects():
    mouse = np.arange(72) // 3
    with pytest.raises(InputError, match=f"{STOP} puts 24 subjects into 8 groups.*`cluster`"):
        notes(*grouped(mouse // 3, halves(72), mouse=mouse), subject="mouse")


def test_an_animal_below_the_clusters():
    mouse = np.arange(72) // 3
    study = grouped(mouse, np.array(["a", "b"])[mouse % 2], cage=mouse // 4)
    with pytest.raises(InputError, match=f"{STOP}.*`subject`"):
        notes(*study, cluster="cage")


def test_an_interaction_stops_only_if_subjects_take_courses_of_their_own():
    person, week = np.arange(160) // 8, np.tile(np.arange(8) + 0.5, 20)
    slopes = np.random.default_rng(1).normal(0, 0.4, (20, 60))[person]
    assert "assume" not in str(notes(*grouped(person, halves(160), week=week), interaction="week"))
    study = grouped(person, halves(160), shared=slopes * (week[:, None] - 4), week=week)
    with pytest.raises(InputError, match=STOP):
        notes(*study, interaction="week")


def test_plates_that_go_with_the_group():
    plate = np.arange(160) // 20
    x = np.array(["a", "b"])[(plate % 2) ^ (np.arange(160) % 5 == 0)]
    with pytest.raises(InputError, match=f"{STOP}.*`covariates`"):
        notes(*grouped(plate, x, sd=0.4))
    assert not notes(*grouped(plate, x, sd=0.4), covariates=["unit"], categorical=["unit"])


def test_a_finer_diagnosis_is_for_the_user_to_judge():
    diagnosis = np.repeat(["healthy", "I", "II", "III", "IV"], [40, 15, 15, 15, 15])
    study = grouped(diagnosis, np.where(diagnosis == "healthy", "a", "b"), sd=0.5)
    assert "The design leaves out 'unit'" in notes(*study)[0]


def test_many_random_columns_do_not_stop():
    for seed in range(5):
        table, metadata = cages(sd=0, seed=seed)
        noise = np.random.default_rng(seed).integers(2 + np.arange(100) % 20, size=(24, 100))
        assert not notes(table, metadata.join(pd.DataFrame(noise, table.index).add_prefix("c")))


def test_unused_columns_may_hold_anything():
    table, metadata = cages(sd=0)
    cage = metadata["unit"]
    metadata = metadata.assign(
        empty=np.nan,
        lists=[[1]] * 24,
        dates=pd.to_datetime(cage, unit="D"),
        flags=cage > 1,
        kinds=cage.astype("category"),
        whole=cage.astype("Int64").mask(cage == 0),
        text=cage.astype("string").mask(cage == 0),
        mixed=cage.astype(object).mask(cage == 0, "x"),
        endless=cage.replace(0, np.inf),
    )
    assert not notes(table, metadata)


@pytest.mark.parametrize("analysis", [permanova, shuffle_fdr, estimate_power])
def test_other_analyses_stop(analysis):
    with pytest.raises(InputError, match=STOP):
        analysis(*grouped(np.arange(80) // 4, halves(80)), "x")


def test_models_stop_and_keep_clusters_whole():
    unit = np.arange(80) // 4
    loads = np.exp(np.random.default_rng(0).normal(20, 1, 20))[unit]
    table, metadata = grouped(unit, halves(80), load=loads, mouse=np.arange(80) // 2)
    with pytest.raises(InputError, match=f"{STOP} puts 40 subjects"):
        fit_load_model(table, metadata, "load", subject="mouse")
    options = {"load_column": "load", "models": ["logistic-regression"], "bootstrap": 100}
    with pytest.raises(InputError, match="recognising the group"):
        compare_representations(table, metadata, "x", **options)
    result = compare_representations(
        table, metadata, "x", subject="mouse", cluster="unit", **options
    )
    rows = result.predictions
    assert (rows.groupby(rows["sample-id"].map(metadata["unit"]))["fold"].nunique() == 1).all()


@needs_shared_data
@pytest.mark.parametrize(
    ("name", "column"),
    [("truth-ravel-bv", "group"), ("load-vandeputte2017", "group"), ("multi-crc-wirbel", "age")],
)
def test_traits_of_independent_samples_do_not_stop(name, column):
    assert "assume" not in str(notes(*data.study(f"data/{name}"), column))
