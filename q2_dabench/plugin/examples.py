"""Usage examples, on simulated data."""

from typing import Any

import qiime2

import q2_dabench


def _study(use: Any) -> dict[str, Any]:
    def table() -> qiime2.Artifact:
        return qiime2.Artifact.import_data(
            "FeatureTable[Frequency]", q2_dabench.example_study(40, 60).table
        )

    def metadata() -> qiime2.Metadata:
        return qiime2.Metadata(q2_dabench.example_study(40, 60).metadata)

    return {
        "table": use.init_artifact("table", table),
        "metadata": use.init_metadata("metadata", metadata),
    }


def _analyse(use: Any, action: str, inputs: dict[str, Any] | None = None, **parameters: Any) -> Any:
    results, report = use.action(
        use.UsageAction("dabench", action),
        use.UsageInputs(**(inputs or _study(use)), **parameters),
        use.UsageOutputNames(results=f"{action}_results", report=f"{action}_report"),
    )
    report.assert_output_type("Visualization")
    return results


def consensus(use: Any) -> Any:
    return _analyse(use, "consensus_differential_abundance", column="group", reference="control")


def adjusted_consensus(use: Any) -> None:
    _analyse(use, "consensus_differential_abundance", column="group", covariates=["age", "site"])


def shuffle(use: Any) -> None:
    _analyse(use, "shuffle_fdr", column="group", group="control", replicates=10)


def power(use: Any) -> None:
    _analyse(use, "estimate_power", column="group", fold_changes=[4.0, 8.0], replicates=3)


def permanova(use: Any) -> None:
    _analyse(use, "permanova", columns=["group", "age"])


def cross_study(use: Any) -> None:
    study = _study(use)
    inputs = study | {"table": [study["table"]]}
    _analyse(use, "cross_study_consistency", inputs, column="group", study_column="site")


def comparison(use: Any) -> None:
    _analyse(use, "compare_methods", {"results": [consensus(use)]})


def split_half(use: Any) -> None:
    _analyse(use, "split_half_replicability", column="group", replicates=3)


def overlap(use: Any) -> None:
    (report,) = use.action(
        use.UsageAction("dabench", "overlap_profiles"),
        use.UsageInputs(results=[consensus(use)]),
        use.UsageOutputNames(visualization="overlap"),
    )
    report.assert_output_type("Visualization")
