"""The samples and features that are analysed, and a record of the rest."""

from dataclasses import dataclass

import biom
import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from .abundances import Abundances
from .checks import MAX_CELLS, require_at_most
from .columns import has_value, read_metadata
from .errors import InputError, listing
from .options import Options
from .table import Table, describe_values, read_table
from .taxonomy import collapse, read_lineages


@dataclass(frozen=True)
class Inputs:
    """The user's table and metadata, checked and aligned, but not filtered."""

    table: Table
    metadata: pd.DataFrame
    taxonomy: pd.Series | None

    def with_samples(self, chosen: Array) -> "Inputs":
        return Inputs(self.table.with_samples(chosen), self.metadata[chosen], self.taxonomy)


@dataclass(frozen=True)
class Cohort:
    """Everything about a study that does not depend on its labels."""

    data: Abundances
    features: Array
    lineages: Array
    metadata: pd.DataFrame
    dropped: pd.DataFrame
    min_depth: float
    rare_share: float  # Of the features before filtering, those in under a tenth of the samples.
    notes: tuple[str, ...]

    @property
    def samples_dropped(self) -> int:
        return int((self.dropped["kind"] == "sample").sum())


def read_inputs(
    table: biom.Table | pd.DataFrame,
    metadata: pd.DataFrame,
    columns: list[str],
    taxonomy: pd.Series | None,
    options: Options,
) -> Inputs:
    if options.level is not None and taxonomy is None:
        raise InputError(f"`level` is {options.level!r}, but there is no `taxonomy`. Give one.")
    checked = read_table(table)
    subject = [] if options.subject is None else [options.subject]
    named = [*columns, *options.covariates, *subject, *options.categorical, *options.numeric]
    rows = read_metadata(metadata, checked.samples, named)
    if not checked.values.nnz:
        raise InputError("Every value of the table is zero. Give read counts or proportions.")
    return Inputs(checked, rows, taxonomy)


def _depth_reasons(depths: Array, are_reads: bool, options: Options) -> tuple[list[str], float]:
    """Why each sample is dropped (empty text if it stays), and the least depth allowed."""
    least = np.median(depths) / 10 if options.min_depth is None else options.min_depth
    least, rarefaction = (least, options.rarefaction_depth or 0) if are_reads else (0, 0)

    def reason(depth: float) -> str:
        if depth == 0:
            return "empty after the prevalence filter"
        if depth < least:
            return f"too shallow: {depth:.0f} reads, under the minimum depth of {least:g}"
        if depth < rarefaction:
            return f"too shallow: {depth:.0f} reads, under the rarefaction depth of {rarefaction}"
        return ""

    return [reason(depth) for depth in depths], float(least)


def _single_feature_note(table: Table) -> str:
    if not len(samples := table.samples[table.values.getnnz(axis=0) == 1]):
        return ""
    return (
        f"These samples have one feature only: {listing(samples)}. They were analysed, though "
        "the original metagenomeSeq would stop at them. Check that they are not controls."
    )


def build_cohort(inputs: Inputs, columns: list[str], options: Options) -> Cohort:
    """Leave out unlabelled samples, collapse, filter by prevalence, then drop shallow samples."""
    dropped = []
    for column in columns:
        labelled = has_value(inputs.metadata[column])
        if not labelled.any():
            raise InputError(f"Column {column!r} has no value for any sample of the table.")
        dropped += [("sample", s, f"no value in {column}") for s in inputs.table.samples[~labelled]]
        inputs = inputs.with_samples(labelled)
    table = inputs.table
    are_reads, note = describe_values(table)
    table = table.rounded() if are_reads else table
    lineages = pd.Series("", index=table.features)
    if inputs.taxonomy is not None:
        lineages = read_lineages(inputs.taxonomy, table.features)
    if options.level is not None:
        table = collapse(table, lineages, options.level)
        lineages = pd.Series(table.features, index=table.features)

    rare_share = (
        np.mean(table.occurrences[table.occurrences > 0] < 0.1 * len(table.samples))
        if table.values.nnz
        else 0
    )
    needed = max(int(np.ceil(options.min_prevalence * len(table.samples) - 1e-9)), 1)
    common = table.occurrences >= needed
    if not common.any():
        raise InputError(
            f"Nothing is left after filtering: no feature is present in {needed} of the "
            f"{len(table.samples)} samples; the most is {table.occurrences.max()}. "
            "Lower `min_prevalence`."
        )
    rare = f"present in under {needed} samples" if needed > 1 else "present in no sample"
    dropped += [("feature", feature, rare) for feature in table.features[~common]]
    table = table.with_features(common)

    reasons, min_depth = _depth_reasons(table.depths, are_reads, options)
    deep = np.array([not reason for reason in reasons])
    if not deep.any():
        raise InputError(
            f"Nothing is left after filtering: the deepest sample has {table.depths.max():.0f} "
            "reads. Lower `min_depth` or `rarefaction_depth`."
        )
    dropped += [("sample", s, why) for s, why in zip(table.samples, reasons, strict=True) if why]
    table = table.with_samples(deep)
    seen = table.occurrences > 0
    dropped += [("feature", f, "present only in dropped samples") for f in table.features[~seen]]
    table = table.with_features(seen)
    if len(table.features) < 2:
        raise InputError(
            f"Only the feature {table.features[0]!r} is left after filtering, and one share of "
            "a whole cannot change. Lower `min_prevalence`, or choose a lower `level`."
        )

    cells, advice = (
        len(table.features) * len(table.samples),
        "Raise `min_prevalence`, or set `level`.",
    )
    require_at_most(cells, MAX_CELLS, "cells in the filtered table", advice)
    depth = (options.rarefaction_depth or int(table.depths.min())) if are_reads else 0
    return Cohort(
        data=Abundances(table.values.toarray(), are_reads, depth, options.random_seed),
        features=table.features,
        lineages=lineages[table.features].to_numpy(),
        metadata=inputs.metadata[deep],
        dropped=pd.DataFrame(dropped, columns=["kind", "id", "reason"]).reset_index(drop=True),
        min_depth=min_depth,
        rare_share=float(rare_share),
        notes=tuple(filter(None, [note, _single_feature_note(table)])),
    )
