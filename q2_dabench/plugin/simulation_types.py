"""The semantic types of simulations, and of the checks on them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import biom
import h5py
import pandas as pd
import qiime2
from q2_types.feature_table import BIOMV210Format
from qiime2.plugin import SemanticType, ValidationError, model

from ..results.simulation import (
    CharacteristicsResult,
    ClaimsResult,
    EquivalenceResult,
    SimulationResult,
)
from ..results.storage import DROPPED, Schema, read_record, read_result, read_tsv, write_result
from .formats import DABenchRunFormat, DABenchTableFormat, ResultFolder, define_type

_VALUES = {"values": "template source replicate", "dropped": "kind id reason template"}
DABenchCharacteristics, DABenchCharacteristicsDirFmt = define_type(
    "DABenchCharacteristics",
    Schema(
        CharacteristicsResult,
        "values",
        {"samples": "template source auc nearest_ratio", **_VALUES},
        text="template source",
    ),
    __name__,
)
DABenchEquivalence, DABenchEquivalenceDirFmt = define_type(
    "DABenchEquivalence",
    Schema(
        EquivalenceResult,
        "tests",
        {
            "tests": "template source characteristic difference se p equivalent",
            "summary": "source templates tested non_equivalent outliers mean_difference auc "
            "nearest_ratio",
            "templates": "template source tested non_equivalent unusual mean_difference excluded "
            "auc nearest_ratio",
            "margins": "characteristic log2 margin reason",
            "scaled": "template source replicate PC1 PC2",
            **_VALUES,
        },
        text="template source",
        whole="templates tested non_equivalent unusual outliers",
        flags="equivalent excluded log2",
    ),
    __name__,
)
DABenchClaims, DABenchClaimsDirFmt = define_type(
    "DABenchClaims",
    Schema(
        ClaimsResult,
        "claims",
        {
            "claims": "source claim text data kind judged held measure value lower upper verdict "
            "needed reason",
            "outcomes": "template source replicate claim holds",
            "calls": "template source replicate data method status reason features calls",
            "overlap": "source data method agreeing hits",
            "mismatches": "source claim characteristic slope p",
            "predictors": "source claim characteristic log_odds",
            "trees": "source claim rule judged share",
            **_VALUES,
        },
        text="template source claim text data measure rule",
        whole="judged held needed",
        flags="holds",
        numbers="value",
    ),
    __name__,
)

DABenchSimulation = SemanticType("DABenchSimulation")


class DABenchSimulationDirFmt(ResultFolder):
    """As the other results, with a BIOM file per replicate."""

    schema = Schema(
        dict,
        "truth",
        {"truth": "replicate feature-id differential higher_in", "metadata": "sample-id value"}
        | DROPPED,
        flags="differential",
    )
    run = model.File("run.json", format=DABenchRunFormat)
    truth = model.File("truth.tsv", format=DABenchTableFormat)
    metadata = model.File("metadata.tsv", format=DABenchTableFormat)
    dropped = model.File("dropped.tsv", format=DABenchTableFormat)
    tables = model.FileCollection(r"replicate-\d+\.biom", format=BIOMV210Format)

    @tables.set_path_maker
    def table_name(self, number: int) -> str:
        return f"replicate-{number}.biom"

    def table_paths(self) -> list[Path]:
        replicates = read_record(self.path / "run.json")["replicates"]
        return [Path(self.path, f"replicate-{number + 1}.biom") for number in range(replicates)]

    def _validate_(self, level: str) -> None:
        super()._validate_(level)
        if lost := [path.name for path in self.table_paths() if not path.exists()]:
            raise ValidationError(f"These replicates are missing: {', '.join(lost)}.")


def read_replicate(path: Path) -> biom.Table:
    with h5py.File(path) as file:
        return biom.Table.from_hdf5(file)


def _metadata(folder: DABenchSimulationDirFmt) -> pd.DataFrame:
    labels = read_tsv(folder.schema, folder.path, "metadata").set_index("sample-id")
    return labels.rename(columns={"value": read_record(folder.path / "run.json")["column"]})


def _write(result: SimulationResult) -> DABenchSimulationDirFmt:
    folder, labels = DABenchSimulationDirFmt(), result.metadata.set_axis(["value"], axis=1)
    write_result(folder.schema, replace(result, metadata=labels.reset_index()), folder.path)
    for table, path in zip(result.tables, folder.table_paths(), strict=True):
        with h5py.File(path, "w") as file:
            table.to_hdf5(file, "q2-dabench", compress=False)  # The archive is compressed.
    return folder


def _read(folder: DABenchSimulationDirFmt) -> SimulationResult:
    stored = read_result(folder.schema, folder.path) | {"metadata": _metadata(folder)}
    return SimulationResult(tuple(map(read_replicate, folder.table_paths())), **stored)


def _truth(folder: DABenchSimulationDirFmt) -> pd.DataFrame:
    return read_tsv(folder.schema, folder.path, "truth")


def _as_metadata(folder: DABenchSimulationDirFmt) -> qiime2.Metadata:
    return qiime2.Metadata(_metadata(folder))


def register_simulation_type(plugin: Any) -> None:
    plugin.register_formats(DABenchSimulationDirFmt)
    plugin.register_semantic_types(DABenchSimulation)
    plugin.register_artifact_class(DABenchSimulation, DABenchSimulationDirFmt)
    for transformer in (_write, _read, _truth, _as_metadata):
        plugin.register_transformer(transformer)
