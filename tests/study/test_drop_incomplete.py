"""`drop_incomplete` gives the result of the table without the samples that have gaps."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import q2_dabench as q

from ..helpers import make_study

FAST = {"methods": ["linda"], "rule": "majority"}
ANALYSES = [
    (partial(q.consensus_differential_abundance, **FAST), "features"),
    (partial(q.shuffle_fdr, replicates=2, **FAST), "summary"),
    (partial(q.estimate_power, replicates=1, fold_changes=[4], **FAST), "summary"),
    (partial(q.split_half_replicability, replicates=1, **FAST), "summary"),
    (partial(q.cross_study_consistency, study_column="site", **FAST), "features"),
    (partial(q.permanova, permutations=20), "terms"),
]


@pytest.mark.parametrize("analysis, part", ANALYSES)
def test_samples_with_gaps_are_left_out_and_named(analysis, part):
    table, metadata = make_study((21, 20), 24)
    gaps = ["s001", "s002"]  # Without them, the other group is the largest.
    metadata.loc[gaps, "age"] = np.nan
    analyse = partial(analysis, covariates=["age"], n_jobs=1)
    if analysis.func is not q.permanova:  # Its covariates are tested columns, which may have gaps.
        with pytest.raises(q.InputError, match="'age'.*'s001', 's002'.*`drop_incomplete`"):
            analyse(table, metadata, "group")
    result = analyse(table, metadata, "group", drop_incomplete=True)
    expected = analyse(table.drop(gaps), metadata, "group")
    pd.testing.assert_frame_equal(getattr(result, part), getattr(expected, part), check_exact=True)
    assert list(result.dropped.set_index("id")["reason"][gaps]) == ["no value in age"] * 2
