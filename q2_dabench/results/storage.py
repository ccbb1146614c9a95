"""Results as a folder of TSV files and one JSON record."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from . import Result

FORMAT_VERSION = 1
DROPPED = {"dropped": "kind id reason"}


@dataclass(frozen=True)
class Schema:
    """How a kind of result is stored. Columns hold floats, unless named here or in `_TYPES`."""

    result: type
    main: str  # The table that a DataFrame view gives.
    tables: dict[str, str]  # The columns that each file must have. It may have more.
    text: str = ""
    whole: str = ""
    flags: str = ""
    numbers: str = ""  # Floats, though `_TYPES` says otherwise.
    indexed: str = ""  # Tables whose first column is their index. With one more, they are Series.

    @property
    def types(self) -> dict[str, Any]:
        own = {object: self.text, "int64": self.whole, bool: self.flags, float: self.numbers}
        return _TYPES | {name: kind for kind, names in own.items() for name in names.split()}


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


def read_tsv(schema: Schema, folder: Path, table: str, rows: int | None = None) -> pd.DataFrame:
    """Text stays text: a feature may be called NA or 001."""
    path = folder / f"{table}.tsv"
    columns = pd.read_csv(path, sep="\t", nrows=0).columns
    if missing := [name for name in schema.tables[table].split() if name not in columns]:
        raise ValueError(f"it lacks the columns {', '.join(missing)}")
    known = schema.types
    types = {name: known.get(name, float) for name in columns}
    empty = {name: [""] for name, kind in types.items() if kind is not object}
    frame = pd.read_csv(
        path, sep="\t", dtype=types, keep_default_na=False, na_values=empty, nrows=rows,
        float_precision="round_trip",
        lineterminator="\n",  # The writer does not quote a carriage return in text.
    )  # fmt: skip
    for name in frame.columns.intersection(["p", "q"]):
        if not frame[name].dropna().between(0, 1).all():
            raise ValueError(f"column {name} has values outside 0 to 1")
    if table in schema.indexed.split():
        frame = frame.set_index(columns[0])
        return frame[columns[1]] if len(columns) == 2 else frame
    return frame.reset_index(drop=True)


def read_record(path: Path) -> dict[str, Any]:
    stored = json.loads(path.read_text(encoding="utf-8"))
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(f"format version {version} is newer than this release: upgrade q2-dabench")
    if version != FORMAT_VERSION or not isinstance(stored.get("run"), dict):
        raise ValueError("it needs a `format_version` and a `run` record")
    return stored["run"]


def read_result(schema: Schema, folder: Path) -> Any:
    tables = {name: read_tsv(schema, folder, name) for name in schema.tables}
    return schema.result(run=read_record(folder / "run.json"), **tables)


def write_result(schema: Schema, result: Result, folder: Path) -> None:
    for name in schema.tables:
        has_index = name in schema.indexed.split()
        getattr(result, name).to_csv(folder / f"{name}.tsv", sep="\t", index=has_index)
    record = json.dumps({"format_version": FORMAT_VERSION, "run": result.run}, indent=1)
    (folder / "run.json").write_text(record, encoding="utf-8")
