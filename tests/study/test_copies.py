import numpy as np
import pandas as pd
import pytest

from q2_dabench import InputError, estimate_power, fit_load_model

from ..helpers import make_study
from .test_independence import notes


def with_copies(count=1, factor=1):
    table, metadata = make_study()
    metadata = metadata.assign(x=metadata["group"], person=metadata.index, load=metadata["age"])
    table = pd.concat([table, factor * table[:count].rename("{}r".format)])
    return table, pd.concat([metadata, metadata[:count].rename("{}r".format)])


@pytest.mark.parametrize("factor", [1, 3])
@pytest.mark.parametrize("as_shares", [False, True])
def test_copies_are_named(factor, as_shares):
    table, metadata = with_copies(factor=factor)
    if as_shares:
        table = table.div(table.sum(axis=1), axis=0)
    with pytest.raises(InputError, match="copies.*'s000 = s000r'"):
        notes(table, metadata)


def test_ways_out():
    assert "within one subject" in notes(*with_copies(), subject="person")[0]
    assert "assumed to be independent" in notes(*with_copies(), assume_independent=True)[0]


def test_a_subject_is_no_way_out_for_many_copies_that_are_compared_within_it():
    table, metadata = with_copies(30)
    metadata["person"] = np.tile(np.arange(15), 4)
    with pytest.raises(InputError, match="copies"):
        notes(table, metadata[["x", "person"]], subject="person")


def test_other_analyses_stop():
    with pytest.raises(InputError, match="copies"):
        fit_load_model(*with_copies(), "load")
    with pytest.raises(InputError, match="copies"):
        estimate_power(*with_copies(), "x")


def test_a_copy_that_is_not_analysed_does_not_stop():
    table, metadata = with_copies()
    metadata.loc["s000r", "x"] = None
    assert "copies" not in str(notes(table, metadata))


@pytest.mark.parametrize("reads", [[9000], [9000, 500], [9, 4, 2, 1, 1], [1] * 40])
def test_samples_that_can_agree_by_chance(reads):
    table, metadata = with_copies()
    table.loc[["s000", "s000r"]] = np.pad(reads, (0, table.shape[1] - len(reads)))
    assert "copies" not in str(notes(table, metadata, min_depth=0))
