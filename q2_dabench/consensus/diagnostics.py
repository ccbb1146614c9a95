"""What the reader must be told about the design and the calibration."""

import re

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, cache_if_small, derive, per_row
from ..stats.linear import least_squares
from ..stats.rank_tests import rank_sum
from ..stats.ranks import midranks
from ..study.abundances import Abundances
from ..study.cohort import Cohort
from ..study.columns import has_value
from ..study.design import Design
from ..study.options import Options
from .estimator.size_factors import REFERENCE_SHARE
from .verdicts import Verdict

_SUBJECT_NAME = re.compile(
    r"(^|[^a-z])(subject|patient|participant|individual|person|host|donor|child|animal|mouse|cage"
    r"|plot|pair|twin|household)s?([^a-z]?(id|no|number|code|name))?$",
    re.IGNORECASE,
)
MIN_FOR_BASELINE = 20


def depth_note(data: Abundances, design: Design) -> list[str]:
    estimates = design.estimate(np.log2(data.depths)[None])
    folds = 2 ** np.abs(estimates.effect * design.tested_sd)
    clear = (estimates.p < 0.01) & (folds > 1.2)
    if not data.are_reads or not clear.any():
        return []
    where = "per SD of" if design.is_numeric else "between groups of"
    return [
        f"Sequencing depth differs {folds[clear].max():.1f}-fold {where} {design.tested.name!r}. "
        "Methods on CLR values or log counts then call rare features falsely. The calibrated rule "
        "matches depths first; a vote does not. A batch effect may lie behind it."
    ]


def looks_like_subjects(cells: pd.Series) -> bool:
    values = cells[has_value(cells)].astype(str)
    distinct = values.nunique()
    if len(values) < 0.9 * len(cells) or not 2 <= distinct <= 0.9 * len(values):
        return False
    if _SUBJECT_NAME.search(str(cells.name)):
        return True
    codes = values.str.fullmatch(r"[^\W\d]+[-_. ]?\d+").all()
    return bool(codes and distinct >= 6 and distinct <= len(values) / 1.5)


def subject_note(cohort: Cohort, column: str, options: Options) -> list[str]:
    if options.subject is not None:
        return []
    return [
        f"Column {name!r} looks like a subject identifier: {cells.nunique()} values for "
        f"{len(cells)} samples. Samples of one subject are not independent, so every p and q here "
        "may be far too small. If it is one, run again with it as `subject`."
        for name, cells in cohort.metadata.items()
        if name not in (column, *options.covariates) and looks_like_subjects(cells)
    ]


def calibration_notes(verdict: Verdict, contrast: str, options: Options) -> list[str]:
    notes = []
    if options.rule != "calibrated":
        return []
    if verdict.smallest_q >= options.alpha:
        notes.append(
            f"{contrast}: the design has too few distinct permutations. No q can be below "
            f"{verdict.smallest_q:.2f}, so nothing can be called. The features are still ranked by "
            "`score`. More samples, or more subjects, are the only remedy."
        )
    if verdict.significant.mean() > 1 - REFERENCE_SHARE:
        notes.append(
            f"{contrast}: {verdict.significant.mean():.0%} of the features change, so the "
            "assumption that nearly all are unchanged fails. Read the calls as changes relative "
            "to the typical feature, which may itself have changed. The false discovery rate for "
            "absolute change may then be higher than stated."
        )
    if len(verdict.q) < MIN_FOR_BASELINE:
        notes.append(
            f"With only {len(verdict.q)} features, the typical unchanged feature is poorly "
            "defined. Read the calls as changes relative to the other features."
        )
    return notes


def aitchison_r2(data: Abundances, design: Design) -> float:
    """The tested column's marginal PERMANOVA R2. Euclidean, so it needs no distance matrix."""
    clr = cache_if_small(
        derive(lambda rows: rows - rows.mean(axis=1, keepdims=True), data.aitchison_rows)
    )
    total, reduced, full = (
        least_squares(clr, x).rss.sum()
        for x in (design.matrix[:, :1], design.nuisance, design.matrix)
    )
    return float(np.nan_to_num((reduced - full) / total))


def aurocs(data: Abundances, design: Design, pair: tuple[int, int]) -> dict[str, Array | float]:
    """How well each feature alone separates two groups, in either direction."""
    if design.is_numeric:
        return {"auroc_relative": np.nan, "auroc_clr": np.nan}
    samples, two_groups = design.of_pair(pair)

    def of_ranks(ranks: Rows) -> Array:
        return (
            1 + np.abs(per_row(lambda rows: rank_sum(rows, two_groups.in_second_group)[2], ranks))
        ) / 2

    def ranked(values: Rows) -> Rows:
        return derive(lambda rows: midranks(rows.compress(samples, axis=1)), values)

    # With all samples, the CLR's ranks are those that `wilcoxon-clr` has kept.
    clr_ranks = data.aitchison_ranks if samples.all() else ranked(data.aitchison_rows)
    return {"auroc_relative": of_ranks(ranked(data.shares)), "auroc_clr": of_ranks(clr_ranks)}
