"""The feature table: checked, sparse and in sorted order."""

from dataclasses import dataclass, replace

import biom
import numpy as np
import pandas as pd
from scipy import sparse

from ..runtime.arrays import Array
from .errors import InputError, listing

MAX_READS = 1e9  # A sample with more holds cells or copies per gram, not reads.
MAX_PERCENT_TOTAL = 101  # Percentages, with room for their rounding.
EQUAL_TOTALS = 0.01  # Sequencing never gives totals that all lie within this share of the largest.
# The BIOM ID of a table that was scaled by loads. Its totals alone could pass for reads.
ABSOLUTE_TABLE_ID = "q2-dabench absolute abundances"


@dataclass(frozen=True)
class Table:
    values: sparse.csr_matrix  # Features by samples, with no stored zeros.
    features: Array
    samples: Array
    is_absolute: bool = False

    @property
    def depths(self) -> Array:
        return np.asarray(self.values.sum(axis=0)).ravel()

    @property
    def occurrences(self) -> Array:
        """Per feature, how many samples have it."""
        return np.diff(self.values.indptr)

    def with_samples(self, chosen: Array) -> "Table":
        return replace(self, values=self.values[:, chosen], samples=self.samples[chosen])

    def with_features(self, chosen: Array) -> "Table":
        return replace(self, values=self.values[chosen], features=self.features[chosen])

    def summed_by(self, names: Array) -> "Table":
        """One feature per distinct name, in sorted order."""
        codes, distinct = pd.factorize(names, sort=True)
        member = sparse.csr_matrix((np.ones(len(codes)), (codes, np.arange(len(codes)))))
        return replace(self, values=member @ self.values, features=np.asarray(distinct, object))

    def rounded(self) -> "Table":
        values = self.values.rint()
        values.eliminate_zeros()
        return replace(self, values=values)


def unique_text(ids: pd.Index | Array, what: str) -> Array:
    text = pd.Index([str(name) for name in ids], dtype=object)
    if text.has_duplicates:
        repeated = listing(text[text.duplicated()].unique())
        raise InputError(f"These {what} occur more than once: {repeated}. Make them unique.")
    return text.to_numpy()


def _frame_values(frame: pd.DataFrame) -> sparse.csr_matrix:
    try:
        return sparse.csr_matrix(frame.to_numpy(dtype=float, na_value=np.nan).T)
    except (TypeError, ValueError) as error:
        text = frame.select_dtypes(exclude="number").columns
        raise InputError(
            f"The table has values that are not numbers, in {listing(text)}. "
            "It must hold abundances only, with the sample IDs as its index."
        ) from error


def _require_abundances(values: sparse.csr_matrix, features: Array, samples: Array) -> None:
    invalid = np.flatnonzero(~np.isfinite(values.data) | (values.data < 0))
    if len(invalid):
        entries = values.tocoo()
        first = invalid[0]
        raise InputError(
            f"The table has {len(invalid)} negative or non-finite values, such as "
            f"{entries.data[first]:g} for feature {features[entries.row[first]]!r} in sample "
            f"{samples[entries.col[first]]!r}. Give untransformed counts, with 0 for absence."
        )


def read_table(table: biom.Table | pd.DataFrame) -> Table:
    if isinstance(table, biom.Table):
        values = sparse.csr_matrix(table.matrix_data, dtype=float)
        features = table.ids("observation")
        samples = table.ids("sample")
    elif isinstance(table, pd.DataFrame):
        values = _frame_values(table)
        features = table.columns
        samples = table.index
    else:
        raise InputError(f"The table is a {type(table).__name__}. Give a biom.Table or DataFrame.")
    features = unique_text(features, "feature IDs")
    samples = unique_text(samples, "sample IDs")
    if not len(features) or not len(samples):
        raise InputError(f"The table is empty: {len(samples)} samples, {len(features)} features.")
    _require_abundances(values, features, samples)
    is_absolute = isinstance(table, biom.Table) and table.table_id == ABSOLUTE_TABLE_ID
    ordered = Table(values, features, samples, is_absolute).with_features(np.argsort(features))
    ordered = ordered.with_samples(np.argsort(samples))
    ordered.values.eliminate_zeros()
    ordered.values.sort_indices()
    return ordered


def describe_values(table: Table) -> tuple[bool, str]:
    """Whether the table holds read counts, and what the user must be told about it."""
    depths = table.depths[table.depths > 0]
    relative = (
        " Only methods that are valid for proportions ran, and the test is relative: it compares "
        "shares of each sample. For an absolute answer, give the consensus microbial loads "
        "(`loads` or `load_column`)."
    )
    if table.is_absolute:
        return False, f"The table was scaled by loads, so it holds no read counts.{relative}"
    if depths.max(initial=0) >= MAX_READS:
        return False, f"Sample totals reach {depths.max():.3g}, too many to be reads.{relative}"
    if np.all(table.values.data == np.rint(table.values.data)):
        return True, ""
    # Per-million and percentage tables have fractions and one total for all samples.
    has_one_total = np.ptp(depths) < EQUAL_TOTALS * depths.max()
    if has_one_total or np.median(depths) <= MAX_PERCENT_TOTAL:
        return False, f"The table holds proportions, not read counts.{relative}"
    return True, "The table has fractional counts. They were rounded to whole reads."
