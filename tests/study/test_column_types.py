"""Whole numbers: which stop a run as possible codes, and which are read as a quantity."""

import numpy as np
import pandas as pd
import pytest

import q2_dabench
from q2_dabench import InputError
from q2_dabench.study.column_types import read_variable
from q2_dabench.study.options import Options
from q2_dabench.study.study import read_study

from ..helpers import make_study

TYPES_OFFERED = Options.of({"categorical": None, "numeric": None})


def repeated(name, values):
    return pd.Series(np.repeat(list(values), 6), name=name)


@pytest.mark.parametrize(
    "name, values",
    [
        ("x", range(1, 13)),
        ("x", range(12)),
        ("x", range(101, 113)),
        ("x", range(2301, 2316)),
        ("x", [2, 3, 4, 6, 7, 9, 10, 11, 14, 15, 17]),
        ("day", range(20210301, 20210328, 2)),
        ("extraction_day", range(1, 13)),
        ("SeqRun", range(37, 400, 30)),
        ("patient_no", range(18, 60)),
    ],
)
def test_possible_codes_stop(name, values):
    with pytest.raises(InputError, match=f"'{name}'.*`categorical` or in `numeric`"):
        read_variable(repeated(name, values), TYPES_OFFERED)
    assert not read_variable(repeated(name, values), Options(numeric=[name])).levels


@pytest.mark.parametrize(
    "name, values",
    [(name, range(1, 18)) for name in ("age", "Age (years)", "subject_age", "edad", "Âge")]
    + [("year", range(2005, 2021)), ("week_num", range(25)), ("x", range(18, 91))],
)
def test_quantities_pass(name, values):
    column = repeated(name, values)
    assert list(read_variable(column, TYPES_OFFERED).values) == list(column)


@pytest.mark.parametrize("values", [[1, 2, 3], range(1, 13), [1.5, 2.5, "1,5"]])
def test_no_advice_names_an_option_that_is_not_offered(values):
    with pytest.raises(InputError) as error:
        read_variable(repeated("x", values), Options())
    assert "`" not in str(error.value)


@pytest.mark.parametrize("role", ["covariates", "interaction"])
def test_the_table_tells_batches_from_a_smooth_quantity(role):
    table, metadata = make_study((48, 48), carried=2)
    random = np.random.default_rng(0)
    codes = np.arange(96) % 12
    metadata = metadata[["group"]].assign(x=31 + codes)
    options = Options(**{role: "x"})
    smooth = np.outer(((codes - 5) / 5) ** 2, random.normal(0, 0.7, 80))
    read_study(table * np.exp(smooth), metadata, "group", None, options)
    jumps = random.normal(0, 0.7, (12, 80))[codes]
    with pytest.raises(InputError, match="'x'.*the table jumps"):
        read_study(table * np.exp(jumps), metadata, "group", None, options)


def test_batches_named_as_days_stop_but_years_do_not():
    table, metadata = make_study((48, 48), carried=2)
    codes = np.arange(96) % 12
    metadata = metadata[["group"]].assign(day=1 + codes, year=2005 + codes)
    read_study(table, metadata, "group", None, Options(covariates="day"))
    table = table * np.exp(np.random.default_rng(0).normal(0, 0.7, (12, 80))[codes])
    read_study(table, metadata, "group", None, Options(covariates="year"))
    with pytest.raises(InputError, match="'day'.*the table jumps"):
        read_study(table, metadata, "group", None, Options(covariates="day"))


def test_a_subset_with_few_ages_does_not_stop_a_run():
    table, metadata = make_study((24, 10), 24)
    metadata["age"] = 20 + np.arange(34) // 3  # The first group has 8 of the 12.
    quick = {"methods": ["linda"], "rule": "majority", "replicates": 2, "n_jobs": 1}
    result = q2_dabench.estimate_power(
        table, metadata, "group", covariates=["age"], sample_sizes=[12], **quick
    )
    assert set(result.summary["samples"]) == {12}


def test_a_few_children_do_not_make_adult_ages_look_numbered():
    ages = pd.Series([2, 6, 7, 9, *repeated("x", range(18, 80))], name="x")
    assert not read_variable(ages, TYPES_OFFERED).levels
