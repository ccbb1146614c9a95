"""Usage examples of the load actions, on simulated data."""

from typing import Any

import numpy as np
import qiime2

import q2_dabench

from .examples import _analyse


def _study(use: Any) -> dict[str, Any]:
    """The treated group has a third of the load. A quarter of the loads are not measured."""

    def metadata() -> qiime2.Metadata:
        rows = q2_dabench.example_study(60, 60).metadata
        noise = np.random.default_rng(0).lognormal(0, 0.2, len(rows))
        rows["load"] = np.where(rows["group"] == "treated", 4e10, 1.2e11) * noise
        rows.loc[rows.index[45:], "load"] = np.nan
        return qiime2.Metadata(rows)

    def table() -> qiime2.Artifact:
        counts = q2_dabench.example_study(60, 60).table
        return qiime2.Artifact.import_data("FeatureTable[Frequency]", counts)

    return {
        "table": use.init_artifact("table", table),
        "metadata": use.init_metadata("metadata", metadata),
    }


def _estimate(use: Any, **inputs: Any) -> Any:
    _, loads, report = use.action(
        use.UsageAction("dabench", "estimate_absolute_abundance"),
        use.UsageInputs(**inputs),
        use.UsageOutputNames(absolute_table="absolute_table", loads="loads", report="load_report"),
    )
    loads.assert_output_type("DABenchLoads")
    return loads


def _fit(use: Any, study: dict[str, Any]) -> Any:
    model, _ = use.action(
        use.UsageAction("dabench", "fit_load_model"),
        use.UsageInputs(**study, load_column="load"),
        use.UsageOutputNames(model="model", report="model_report"),
    )
    model.assert_output_type("DABenchLoadModel")
    return model


def estimate(use: Any) -> None:
    _estimate(use, **_study(use), load_column="load")


def fit(use: Any) -> None:
    _fit(use, _study(use))


def reuse(use: Any) -> None:
    study = _study(use)
    _estimate(use, table=study["table"], model=_fit(use, study))


def absolute_consensus(use: Any) -> None:
    study = _study(use)
    loads = _estimate(use, **study, load_column="load")
    _analyse(use, "consensus_differential_abundance", study, loads=loads, column="group")


def representations(use: Any) -> None:
    options = {"column": "group", "load_column": "load", "models": ["logistic-regression"]}
    _analyse(use, "compare_representations", _study(use), **options)
