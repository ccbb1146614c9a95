"""Metadata columns: found, typed and checked."""

import difflib
import unicodedata
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from .errors import InputError, listing
from .options import Options
from .table import unique_text

MISSING_SPELLINGS = {"na", "n/a", "#n/a", "nan", "null", "missing", "not provided", "not collected"}
MAX_CODES = 10  # Up to this many whole numbers could be group codes.


@dataclass(frozen=True)
class Variable:
    """Numbers, or codes into sorted `levels`."""

    name: str
    values: Array
    levels: tuple[str, ...] = ()

    def take(self, chosen: Array) -> "Variable":
        if not self.levels:
            return Variable(self.name, self.values[chosen])
        used, codes = np.unique(self.values[chosen], return_inverse=True)
        return Variable(self.name, codes, tuple(self.levels[code] for code in used))

    @property
    def as_text(self) -> list[str]:
        """Each sample's label or number."""
        if self.levels:
            return [self.levels[code] for code in self.values]
        return [str(value) for value in self.values]

    @property
    def columns(self) -> Array:
        """Its columns in a model matrix: the numbers, or an indicator per level but the first."""
        if not self.levels:
            return self.values[:, None].astype(float)
        return (self.values[:, None] == np.arange(1, len(self.levels))).astype(float)

    @property
    def df(self) -> int:
        return max(len(self.levels) - 1, 1)

    @property
    def scale(self) -> float:
        """Its units per unit of `standardised_columns`."""
        return 1.0 if self.levels else float(self.values.std(ddof=1))

    @property
    def standardised_columns(self) -> Array:
        if self.levels:
            return self.columns
        return (self.columns - self.columns.mean()) / self.scale

    @property
    def ranked(self) -> "Variable":
        """Numbers as their midranks. Groups stay as they are."""
        if self.levels:
            return self
        return Variable(self.name, pd.Series(self.values).rank().to_numpy())

    def difference(self, pair: tuple[int, int]) -> Array:
        """The weights on its columns that give the second level of `pair` minus the first."""
        first, second = pair
        indicators = np.eye(self.df + 1)[:, 1:]
        return indicators[second] - indicators[first]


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


def _folded(text: str) -> str:
    """What is left of a name without the differences that typing makes."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def _advice_on_absent(absent: pd.Index, metadata: pd.DataFrame, none_match: bool) -> str:
    wanted = set(absent.map(_folded))
    if near := [name for name in metadata.index if _folded(str(name)) in wanted]:
        return (
            f"It has {listing(near, 3)}, which differ by letter case or spaces. Spell them alike."
        )
    if not none_match:
        return "Add them to the metadata, or filter them out of the table."
    if holders := [name for name, cells in metadata.items() if absent[0] in set(cells.map(str))]:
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


def has_value(cells: pd.Series) -> Array:
    return (cells.notna() & (cells.astype(str).str.strip() != "")).to_numpy()


def labelled_samples(cells: pd.Series) -> Array:
    """Which samples have a value. Some must."""
    labelled = has_value(cells)
    if not labelled.any():
        raise InputError(f"Column {cells.name!r} has no value for any sample of the table.")
    return labelled


def label(value: object) -> str:
    """Text stays as given. A whole number loses the '.0' that readers of metadata add."""
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    return str(value)


def as_labels(cells: pd.Series) -> Variable:
    text = [label(cell) for cell in cells]
    levels = sorted(set(text))
    spellings: dict[str, list[str]] = {}
    for level in levels:
        spellings.setdefault(_folded(level), []).append(level)
    if clashes := [level for group in spellings.values() if len(group) > 1 for level in group]:
        raise InputError(
            f"Column {cells.name!r} has labels that differ only by letter case, spaces, a final "
            "full stop or Unicode form: "
            f"{listing(clashes)}. Spell each label one way, or give them clearly different names."
        )
    numbers = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce")
    if numbers.notna().all():
        levels = [levels[i] for i in np.argsort(numbers.to_numpy(), kind="stable")]
    return Variable(cells.name, pd.Index(levels, dtype=object).get_indexer(text), tuple(levels))


def read_variable(cells: pd.Series, options: Options) -> Variable:
    """Groups or numbers, as the user states or as the values leave no doubt."""
    name = cells.name
    if _is_declared_labels(cells, options):
        return as_labels(cells)
    text = cells.map(label).astype(object)
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float)
    is_number, distinct = np.isfinite(numbers), text.nunique()
    strays = text[~is_number]
    if name not in options.numeric and distinct <= 2:
        return as_labels(cells)
    if strays.empty:
        whole = np.all(numbers == np.rint(numbers))
        if whole and distinct <= MAX_CODES and name not in options.numeric:
            raise InputError(
                f"Column {name!r} holds the whole numbers {listing(as_labels(cells).levels, 10)}, "
                "which could be groups or a score. Name it in `categorical` or in `numeric`."
            )
        return Variable(name, numbers)
    looks_numeric = is_number | text.str.fullmatch(r"\s*[<>]?=?\s*-?[\d.,]+\s*%?").to_numpy(bool)
    if name in options.numeric or looks_numeric.mean() >= 0.5:
        raise InputError(
            f"Column {name!r} holds numbers, apart from {listing(strays.unique())} (samples "
            f"{listing(strays.index, 4)}). Write plain numbers with a decimal point, and leave "
            "missing cells empty. If these are labels, name the column in `categorical`."
        )
    return read_labels(cells, options)


def _is_declared_labels(cells: pd.Series, options: Options) -> bool:
    by_type = isinstance(cells.dtype, pd.CategoricalDtype) and cells.name not in options.numeric
    return cells.name in options.categorical or by_type


def read_labels(cells: pd.Series, options: Options) -> Variable:
    """As `as_labels`, but `NA` could be a gap, and would tie unrelated samples together."""
    spelled = cells[cells.astype(str).str.strip().str.casefold().isin(MISSING_SPELLINGS)]
    if len(spelled) and not _is_declared_labels(cells, options):
        declare = (
            ", or name the column in `categorical`" if "categorical" in options.offered else ""
        )
        raise InputError(
            f"Column {cells.name!r} has {listing(spelled.unique())} in {listing(spelled.index, 4)}"
            ", which could be a label or a missing value. Empty those cells if they are missing. "
            f"Otherwise choose another label{declare}."
        )
    return as_labels(cells)


def require_complete(cells: pd.Series, role: str) -> pd.Series:
    if len(gaps := cells.index[~has_value(cells)]):
        raise InputError(
            f"The {role} {cells.name!r} has no value for {len(gaps)} samples: {listing(gaps)}. "
            f"Fill the gaps, filter those samples out of the table, or leave out the {role}."
        )
    return cells
