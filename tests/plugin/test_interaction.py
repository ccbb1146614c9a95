"""An interaction's columns, through an artifact and as Metadata."""

import numpy as np
import pytest
import qiime2

import q2_dabench

from ..helpers import assert_same_result, run
from ..report.studies import trial

NUMBERS = [
    f"{kind}_{side}{ending}"
    for kind in ("change_in", "effect_at")
    for side in ("compared", "reference")
    for ending in ("", "_se")
]


@pytest.mark.parametrize("visits, contrasts", [(["0", "02"], 1), (["0", "01", "02"], 2)])
def test_its_columns_come_back_exactly_and_are_metadata(visits, contrasts):
    table, metadata = trial(cages=12, features=20)
    metadata["visit"] = metadata["visit"].map({"v0": "0", "v1": "01", "v2": "02"})
    metadata = metadata[metadata["visit"].isin(visits)]
    table = table.loc[metadata.index]
    design = {"interaction": "visit", "subject": "mouse", "cluster": "cage"}
    result = run(table, metadata, "arm", categorical=["visit"], methods=["linda"], **design)
    artifact = qiime2.Artifact.import_data("DABenchConsensus", result)
    assert_same_result(artifact.view(q2_dabench.ConsensusResult), result)

    view = artifact.view(qiime2.Metadata).to_dataframe()
    assert result.features["contrast"].nunique() == contrasts
    assert ("q (overall)" in view) == (contrasts > 1)
    for visit in visits[1:]:
        ending = f" (treated vs control by {visit} vs 0)" if contrasts > 1 else ""
        rows = result.features[result.features["interaction_compared"] == visit]
        shown = view.loc[rows["feature-id"]]
        assert set(shown[f"interaction_compared{ending}"]) == {visit}
        for name in NUMBERS:
            np.testing.assert_array_equal(shown[name + ending], rows[name])
