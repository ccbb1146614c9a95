"""What the reader must be told about a design: uneven depth, and signs of repeated sampling."""

import re

import numpy as np
import pandas as pd

from .abundances import Abundances
from .cohort import Cohort
from .columns import has_value
from .design import Design
from .options import Options

_SUBJECT_NAME = re.compile(
    r"(^|[^a-z])(subject|patient|participant|individual|person|host|donor|child|animal|mouse|cage"
    r"|plot|pair|twin|household)s?([^a-z]?(id|no|number|code|name))?$",
    re.IGNORECASE,
)


def depth_notes(data: Abundances, design: Design) -> list[str]:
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


def subject_notes(cohort: Cohort, column: str, options: Options) -> list[str]:
    if options.subject is not None:
        return []
    return [
        f"Column {name!r} looks like a subject identifier: {cells.nunique()} values for "
        f"{len(cells)} samples. Samples of one subject are not independent, so every p and q here "
        "may be far too small. If it is one, run again with it as `subject`."
        for name, cells in cohort.metadata.items()
        if name not in (column, *options.covariates) and looks_like_subjects(cells)
    ]
