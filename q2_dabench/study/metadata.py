"""The metadata's rows and columns, matched to the table and to the names that the user gave."""

import difflib

import pandas as pd

from ..runtime.arrays import Array
from .columns import folded
from .errors import InputError, listing
from .table import unique_text


def read_metadata(metadata: pd.DataFrame, samples: Array, named: list[str]) -> pd.DataFrame:
    """The rows of the table's samples, in the table's order."""
    if not isinstance(metadata, pd.DataFrame):
        raise InputError("`metadata` must be a DataFrame, indexed by sample ID.")
    for name in named:
        _require_column(metadata, name)
    rows = metadata.set_axis([str(name) for name in metadata.index])
    rows = rows[rows.index.isin(samples)]
    unique_text(rows.index, "sample IDs of the metadata")
    if len(absent := pd.Index(samples).difference(rows.index)):
        advice = _advice_on_absent(absent, metadata, none_match=rows.empty)
        raise InputError(
            f"Samples of the table are not in the metadata: {listing(absent)}. {advice}"
        )
    return rows.loc[samples]


def _advice_on_absent(absent: pd.Index, metadata: pd.DataFrame, none_match: bool) -> str:
    wanted = set(absent.map(folded))
    if near := [name for name in metadata.index if folded(str(name)) in wanted]:
        return (
            f"It has {listing(near, 3)}, which differ by letter case or spaces. Spell them alike."
        )
    if not none_match:
        return "Add them to the metadata, or filter them out of the table."
    if holders := [name for name, ids in metadata.items() if absent[0] in set(ids.map(str))]:
        return f"The IDs are in a column, not the index. Use `metadata.set_index({holders[0]!r})`."
    return (
        f"None match: the metadata has {listing(metadata.index, 3)}. Check that samples are the "
        "rows of a DataFrame, or the columns of a BIOM table, and that IDs such as 001 were read "
        "as text."
    )


def _require_column(metadata: pd.DataFrame, name: str) -> None:
    if list(metadata.columns).count(name) > 1:
        raise InputError(f"The metadata has several columns named {name!r}. Rename all but one.")
    if name not in metadata.columns:
        known = {str(column).casefold(): column for column in metadata.columns}
        near = [known[match] for match in difflib.get_close_matches(str(name).casefold(), known)]
        hint = (
            f"Did you mean {listing(near)}?" if near else f"It has {listing(metadata.columns, 20)}."
        )
        formula = " Give one column name, not a formula." if set(str(name)) & set("~+*:") else ""
        raise InputError(f"The metadata has no column {name!r}. {hint}{formula}")
