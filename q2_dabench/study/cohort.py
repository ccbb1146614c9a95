"""The samples and features that are analysed, and a record of the rest."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from .abundances import Abundances
from .checks import MAX_CELLS, require_at_most
from .columns import labelled_samples
from .errors import InputError, listing
from .inputs import Inputs
from .options import Options
from .table import Table, describe_values
from .taxonomy import collapse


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

    def fingerprint(self, columns: Sequence[str]) -> str:
        """Tells this table, with these columns of its metadata, from any other."""
        digest = hashlib.sha256(np.ascontiguousarray(self.data.counts).data)
        digest.update(self.metadata[list(columns)].to_csv().encode())
        return digest.hexdigest()


def samples_needed(min_prevalence: float, samples: int) -> int:
    """In how many samples a feature must be present. 0.1 of 30 is 3, despite rounding."""
    return max(int(np.ceil(min_prevalence * samples - 1e-9)), 1)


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


def build_cohort(inputs: Inputs, columns: Sequence[str], options: Options) -> Cohort:
    """Leave out unlabelled samples, collapse, filter by prevalence, then drop shallow samples."""
    dropped = []
    for column in columns:
        labelled = labelled_samples(inputs.metadata[column])
        dropped += [("sample", s, f"no value in {column}") for s in inputs.table.samples[~labelled]]
        inputs = inputs.with_samples(labelled)
    table = inputs.table
    are_reads, note = describe_values(table)
    table = table.rounded() if are_reads else table
    lineages = inputs.lineages
    if options.level is not None:
        table = collapse(table, lineages, options.level)
        lineages = pd.Series(table.features, index=table.features)

    rare_share = (
        np.mean(table.occurrences[table.occurrences > 0] < 0.1 * len(table.samples))
        if table.values.nnz
        else 0
    )
    needed = samples_needed(options.min_prevalence, len(table.samples))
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
