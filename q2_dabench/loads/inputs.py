"""The table, metadata and taxonomy of an analysis that keeps every sample with a read."""

from dataclasses import dataclass, replace

import biom
import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..study.columns import read_subjects
from ..study.inputs import read_inputs
from ..study.options import Options
from ..study.table import Table, describe_values, read_table
from ..study.taxonomy import collapse, read_lineages, readable_name
from .matching import taxon_keys


@dataclass(frozen=True)
class Profiles:
    table: Table
    lineages: pd.Series
    metadata: pd.DataFrame
    are_reads: bool

    def with_samples(self, chosen: Array) -> "Profiles":
        return replace(self, table=self.table.with_samples(chosen), metadata=self.metadata[chosen])

    def collapsed(self, level: str | None) -> "Profiles":
        if level is None:
            return self
        table = collapse(self.table, self.lineages, level)
        return replace(self, table=table, lineages=pd.Series(table.features, table.features))

    def merged_by_name(self, level: str | None) -> "Profiles":
        """Lineages that share a name become one feature, as they do when a model is reused."""
        if level is None:
            return self
        first = self.lineages.groupby(taxon_keys(self.lineages, level)).transform("first")
        table = self.table.summed_by(first.to_numpy())
        return replace(self, table=table, lineages=self.lineages[table.features])

    @property
    def taxa(self) -> Array:
        return self.lineages.map({own: readable_name(own) for own in set(self.lineages)}).to_numpy()

    def units(self, subject: str | None) -> Array:
        if subject is None:
            return np.arange(len(self.metadata))
        return read_subjects(self.metadata[subject], Options())


def read_profiles(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame | None,
    columns: list[str],
    taxonomy: pd.Series | pd.DataFrame | None,
    options: Options,
) -> Profiles:
    if metadata is None and not columns and options.subject is None:
        metadata = pd.DataFrame(index=read_table(table).samples)
    inputs = read_inputs(table, metadata, columns, taxonomy, options)
    lineages = pd.Series("", index=inputs.table.features)
    if taxonomy is not None:
        lineages = read_lineages(taxonomy, inputs.table.features)
    return Profiles(inputs.table, lineages, inputs.metadata, describe_values(inputs.table)[0])
