"""Shuffles, power and split halves keep the units of a design whole."""

import numpy as np
import pytest

from q2_dabench import (
    InputError,
    estimate_power,
    merge_power,
    merge_shuffles,
    shuffle_fdr,
    split_half_replicability,
)
from q2_dabench.resampling import split_half

from ..helpers import make_study
from ..support.repeats import simulate, trial

LINDA = {"methods": ["linda"]}
CAGED = {"subject": "mouse", "cluster": "cage"} | LINDA


def caged(given_to):
    mouse = np.arange(192) // 2
    cage = mouse // 4
    group = {"mouse": mouse, "cage": cage}[given_to] % 2
    return simulate({"group": group, "mouse": mouse, "cage": cage}, shared=[(mouse, 1), (cage, 1)])


def test_shuffles_show_what_drift_does_to_a_mixed_model():
    person, visit = np.divmod(np.arange(64), 8)
    period = 2 * person + (visit >= 4)
    study = simulate({"group": visit >= 4, "person": person}, shared=[(period, 1)])
    result = shuffle_fdr(
        *study, "group", subject="person", shuffle="labels", replicates=30, **LINDA
    )
    shares = result.summary.set_index("method")["share_with_calls"]
    assert shares["linda"] > 0.9 and shares["consensus"] <= 0.1


@pytest.mark.parametrize("shuffle", ["group", "labels"])
@pytest.mark.parametrize("given_to, groups_per_cage", [("cage", 1), ("mouse", 2)])
def test_random_labels_are_given_as_the_real_ones_were(shuffle, given_to, groups_per_cage):
    table, metadata = caged(given_to)
    result = shuffle_fdr(table, metadata, "group", shuffle=shuffle, replicates=2, **CAGED)
    labels = result.labels(1)
    assert set(labels.groupby(metadata["mouse"]).nunique()) == {1}
    assert set(labels.groupby(metadata["cage"]).nunique()) == {groups_per_cage}
    assert not labels.equals(result.labels(2))


@pytest.mark.parametrize(
    "given_to, unit, size", [("cage", "clusters", 12), ("mouse", "subjects", 20)]
)
def test_power_counts_the_units_that_are_given_a_group(given_to, unit, size):
    result = estimate_power(*caged(given_to), "group", fold_changes=[8], replicates=1, **CAGED)
    assert result.run["unit"] == unit and result.run["sample_sizes"][0] == size


def test_power_of_an_interaction():
    options = {"subject": "person", "interaction": "visit", "replicates": 4} | LINDA
    result = estimate_power(*trial(lambda arm, visit: visit), "group", fold_changes=[16], **options)
    consensus = result.summary.query("method == 'consensus'").iloc[0]
    assert consensus["power"] > 0.8 and consensus["fdr"] < 0.15


@pytest.mark.parametrize("given_to, cages_per_half", [("cage", 12), ("mouse", 24)])
def test_split_halves_keep_the_compared_units_whole(monkeypatch, given_to, cages_per_half):
    designs = []
    monkeypatch.setattr(split_half, "all_calls", lambda _, design: designs.append(design) or [])
    monkeypatch.setattr(split_half, "_summary", lambda counts: counts)
    split_half_replicability(*caged(given_to), "group", replicates=1, **CAGED)
    assert [design.clusters.max() + 1 for design in designs] == [cages_per_half] * 2
    assert [design.subjects.max() + 1 for design in designs] == [48] * 2


def test_a_split_that_leaves_a_covariate_collinear_is_drawn_again():
    table, metadata = make_study((10, 10))
    metadata["batch"] = metadata["group"].where(np.arange(20) >= 2, "b")
    result = split_half_replicability(table, metadata, "group", covariates=["batch"], **LINDA)
    assert list(result.summary["replicates"]) == [20, 20]


@pytest.mark.parametrize(
    "run, merge", [(shuffle_fdr, merge_shuffles), (estimate_power, merge_power)]
)
def test_batches_of_different_tables_do_not_merge(run, merge):
    table, metadata = make_study(carried=2)
    swapped = table.rename(columns={"f000": "f001", "f001": "f000"})
    options = {"replicates": 2, "batches": 2} | LINDA
    first = run(table, metadata, "group", batch=1, **options)
    with pytest.raises(InputError, match="different inputs"):
        merge([first, run(swapped, metadata, "group", batch=2, **options)])


def test_one_number_is_no_list_of_fold_changes():
    with pytest.raises(InputError, match="`fold_changes` is 4. It must be a list"):
        estimate_power(*make_study(), "group", fold_changes=4)
