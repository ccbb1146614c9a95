"""A real table with its groups, whole and sparse: what simulators imitate."""

from dataclasses import dataclass
from typing import Any

import biom
import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..study.columns import Variable, has_value, read_variable
from ..study.design_checks import build_design
from ..study.errors import InputError, listing
from ..study.inputs import read_inputs
from ..study.options import Options
from ..study.table import Table, describe_values


@dataclass(frozen=True)
class Template:
    table: Table
    groups: Variable
    dropped: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def members(self) -> list[Array]:
        """Each group's sample positions."""
        return [np.flatnonzero(self.groups.values == g) for g in range(len(self.groups.levels))]

    @property
    def metadata(self) -> pd.DataFrame:
        labels = np.array(self.groups.levels, object)[self.groups.values]
        index = pd.Index(self.table.samples, name="sample-id")
        return pd.DataFrame({self.groups.name: labels}, index=index)

    @property
    def key(self) -> tuple[Any, ...]:
        """What every table simulated from it shares with it."""
        return tuple(self.table.samples), tuple(self.table.features), self.table.depths.sum()


def read_template(
    table: biom.Table | pd.DataFrame, metadata: pd.DataFrame, column: str
) -> Template:
    """Only samples with no label or no read are left out. Features without a read stay."""
    options = Options()
    inputs = read_inputs(table, metadata, [column], None, options)
    are_reads, note = describe_values(inputs.table)
    if not are_reads:
        raise InputError(
            "A template must hold read counts. This table holds proportions, or totals too large "
            "to be reads. Give the counts that it was made from."
        )
    counts = inputs.table.rounded()
    labelled, filled = has_value(inputs.metadata[column]), counts.depths > 0
    dropped = [("sample", s, f"no value in {column}") for s in counts.samples[~labelled]]
    dropped += [("sample", s, "no reads") for s in counts.samples[labelled & ~filled]]
    kept = labelled & filled
    if not kept.any():
        raise InputError(f"No sample has both reads and a value in {column!r}.")
    counts, rows = counts.with_samples(kept), inputs.metadata[kept]
    if np.count_nonzero(counts.occurrences) < 2:
        raise InputError("A template needs at least two features with reads.")
    groups = _read_groups(rows[column])
    build_design(groups, rows, options, len(dropped))
    frame = pd.DataFrame(dropped, columns=["kind", "id", "reason"]).reset_index(drop=True)
    return Template(counts, groups, frame, (note,) if note else ())


def _read_groups(cells: pd.Series) -> Variable:
    """Only groups will do here, so whole-number codes are not ambiguous."""
    codes = pd.to_numeric(cells.astype(object), errors="coerce")
    are_codes = (codes % 1 == 0).all() and codes.nunique() <= len(cells) / 3
    groups = read_variable(cells, Options(categorical=[cells.name] if are_codes else []))
    if not groups.levels:
        raise InputError(
            f"Column {cells.name!r} holds numbers, such as {listing(cells.unique(), 3)}. "
            "Templates are calibrated per group: give a column of groups."
        )
    return groups
