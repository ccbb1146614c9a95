"""Results as a folder of TSV files and one JSON record."""

import json
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from ..results import (
    ComparisonResult,
    ConsensusResult,
    CrossStudyResult,
    PermanovaResult,
    PowerResult,
    Result,
    ShuffleResult,
    SplitHalfResult,
)

FORMAT_VERSION = 1
Stored = TypeVar("Stored", bound=Result)

# The columns that each file must have. It may have more.
_DROPPED = {"dropped": "kind id reason"}
TABLES: dict[type, dict[str, str]] = {
    ConsensusResult: {
        "features": "feature-id contrast compared reference higher_in log2_fold_change se votes "
        "opposite_votes voters score p q significant note auroc_relative auroc_clr prevalence "
        "mean_share taxon lineage",
        "tests": "feature-id contrast method effect statistic p q significant tested",
        "methods": "method status reason engine version samples features calls effect_unit",
        "overall": "feature-id score p q significant",
        "samples": "sample-id value depth",
        "abundances": "feature-id sample-id share",
        **_DROPPED,
    },
    ShuffleResult: {
        "replicates": "replicate method tested calls status reason",
        "summary": "method replicates mean_calls mean_percent_called share_with_calls lower upper "
        "verdict",
        "splits": "replicate depth_ratio labels",
        "p_values": "method level count",
        **_DROPPED,
    },
    PowerResult: {
        "replicates": "replicate fold_change samples method status reason implanted found calls "
        "false_calls",
        "summary": "method fold_change samples power power_se fdr fdr_se true_calls replicates "
        "reason",
        **_DROPPED,
    },
    PermanovaResult: {"terms": "term df sum_of_squares r2 f p", **_DROPPED},
    CrossStudyResult: {
        "features": "feature-id studies significant_in higher_in log2_fold_change se lower upper p "
        "q q_hartung_knapp tau2 i2 significant opposite_in sign_conflict leave_one_out_lowest "
        "leave_one_out_highest leave_one_out_q",
        "effects": "feature-id study log2_fold_change se q significant",
        "summary": "method significant_features max_overlap mean_expected mean_observed "
        "fold_difference p direction_agreement mean_expected_matched p_matched",
        "overlap": "method studies features expected",
        "studies": "study features matched calls compared reference samples",
        "dropped": "kind id reason study",
    },
    ComparisonResult: {
        "datasets": "dataset samples median_depth depth_range depth_variation sparsity richness "
        "rare_share r2",
        "methods": "dataset method calls percent_called median_share auroc_relative auroc_clr",
        "correlations": "method characteristic rho p",
        "overlap": "method agreeing calls top",
        "jaccard": "method other distance",
    },
    SplitHalfResult: {
        "replicates": "replicate method status reason calls recurring contradicted",
        "summary": "method replicates mean_calls share_recurring share_contradicted reason",
        **_DROPPED,
    },
}
_TEXT = (
    "feature-id sample-id id contrast reference higher_in note taxon lineage method status reason "
    "engine version effect_unit value kind verdict labels term compared study dataset other "
    "characteristic"
)
_WHOLE = (
    "votes opposite_votes voters samples features calls replicate replicates count implanted found "
    "false_calls df studies significant_in opposite_in significant_features max_overlap matched "
    "agreeing top recurring contradicted"
)
_TYPES: dict[str, Any] = dict.fromkeys(_TEXT.split(), object) | dict.fromkeys(
    _WHOLE.split(), "int64"
)
_TYPES |= {"significant": bool, "sign_conflict": bool, "passed_sensitivity": "boolean"}


def read_tsv(path: Path, required: str, rows: int | None = None) -> pd.DataFrame:
    """Text stays text: a feature may be called NA or 001."""
    columns = pd.read_csv(path, sep="\t", nrows=0).columns
    if missing := [name for name in required.split() if name not in columns]:
        raise ValueError(f"it lacks the columns {', '.join(missing)}")
    known = _TYPES | {"tested": "int64" if "replicate" in columns else bool}
    types = {name: known.get(name, float) for name in columns}
    empty = {name: [""] for name, kind in types.items() if kind is not object}
    frame = pd.read_csv(
        path, sep="\t", dtype=types, keep_default_na=False, na_values=empty, nrows=rows,
        float_precision="round_trip",
    )  # fmt: skip
    for name in frame.columns.intersection(["p", "q"]):
        if not frame[name].dropna().between(0, 1).all():
            raise ValueError(f"column {name} has values outside 0 to 1")
    return frame.reset_index(drop=True)


def read_record(path: Path) -> dict[str, Any]:
    stored = json.loads(path.read_text(encoding="utf-8"))
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(f"format version {version} is newer than this release: upgrade q2-dabench")
    if version != FORMAT_VERSION or not isinstance(stored.get("run"), dict):
        raise ValueError("it needs a `format_version` and a `run` record")
    return stored["run"]


def read_result(kind: type[Stored], folder: Path) -> Stored:
    tables = {name: read_tsv(folder / f"{name}.tsv", need) for name, need in TABLES[kind].items()}
    return kind(run=read_record(folder / "run.json"), **tables)


def write_result(result: Result, folder: Path) -> None:
    for name in TABLES[type(result)]:
        getattr(result, name).to_csv(folder / f"{name}.tsv", sep="\t", index=False)
    record = json.dumps({"format_version": FORMAT_VERSION, "run": result.run}, indent=1)
    (folder / "run.json").write_text(record, encoding="utf-8")
