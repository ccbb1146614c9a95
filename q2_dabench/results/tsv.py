"""One table of a result, read from its TSV file with the types that were written."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from .schemas import Column

_FLAGS = {"True": True, "False": False, "": None}


def require_whole_file(path: Path) -> None:
    with path.open("rb") as file:
        if b"\t" not in file.readline():
            raise ValueError("it has no tab-separated header")
        file.seek(-1, os.SEEK_END)
        if file.read() != b"\n":
            raise ValueError("it ends in the middle of a line")


def header(path: Path) -> list[str]:
    return list(pd.read_csv(path, sep="\t", nrows=0).columns)


def read_tsv(
    path: Path, columns: Mapping[str, Column], version: int, rows: int | None = None
) -> pd.DataFrame:
    """A file of format `version`, with today's `columns`. A feature may be called NA or 001."""
    require_whole_file(path)
    present = header(path)
    absent = [name for name, column in columns.items() if column.required and name not in present]
    if lost := [name for name in absent if columns[name].since <= version]:
        raise ValueError(f"it lacks the columns {', '.join(lost)}")

    types = {name: columns[name].dtype if name in columns else object for name in present}
    table = pd.read_csv(
        path,
        sep="\t",
        dtype=types,
        keep_default_na=False,
        na_values={name: [""] for name in present if types[name] is not object},
        nrows=rows,
        float_precision="round_trip",
        lineterminator="\n",  # The writer does not quote a carriage return in text.
    ).reset_index(drop=True)
    for name in present:
        if name not in columns:
            table[name] = _flags_or_numbers(table[name])
    for name in absent:
        table[name] = _gaps(columns[name], len(table))
    _require_probabilities(table)
    return table


def empty_table(columns: Mapping[str, Column]) -> pd.DataFrame:
    required = {name: column for name, column in columns.items() if column.required}
    return pd.DataFrame({name: _gaps(column, 0) for name, column in required.items()})


def _flags_or_numbers(text: pd.Series) -> pd.Series:
    """A column that no schema lists, such as a method's own. It is empty in the others' rows."""
    is_empty = text == ""
    if not is_empty.all() and text.isin(list(_FLAGS)).all():
        return text.map(_FLAGS).astype("boolean")
    try:
        return text.mask(is_empty, "nan").astype(float)
    except ValueError:
        raise ValueError(f"its column {text.name} holds neither numbers nor flags") from None


def _gaps(column: Column, length: int) -> pd.Series:
    gap = "" if column.dtype is object else None
    return pd.Series([gap] * length, dtype=column.dtype)


def _require_probabilities(table: pd.DataFrame) -> None:
    for name in table.columns.intersection(["p", "q"]):
        if not table[name].dropna().between(0, 1).all():
            raise ValueError(f"column {name} has values outside 0 to 1")
