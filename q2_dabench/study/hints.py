"""What the reader must be told about a design: uneven depth, few units, and overlap."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .abundances import Abundances
from .columns import Variable
from .design import Design
from .errors import listing
from .options import Options
from .randomisation import Randomisation

MIN_INFORMATION_LEFT = 0.1  # The usual limit of 10 on the variance inflation factor.


def depth_notes(data: Abundances, design: Design) -> list[str]:
    estimates = design.estimate(np.log2(data.depths)[None])
    folds = 2 ** np.abs(estimates.effect * design.tested_sd)
    clear = (estimates.p < 0.01) & (folds > 1.2)
    if not data.are_reads or not clear.any():
        return []
    where = "per SD of" if design.is_numeric else "between groups of"
    if design.modifier is not None:
        where = "with"
    return [
        f"Sequencing depth differs {folds[clear].max():.1f}-fold {where} {design.terms[0].name!r}. "
        "Methods on CLR values or log counts then call rare features falsely. The calibrated rule "
        "matches depths first; a vote does not. A batch effect may lie behind it."
    ]


def too_few_units(units: tuple[int, str], options: Options) -> str:
    """Why no result can be significant. `units` is `Randomisation.units`."""
    count, name = units
    if not count:
        return "the covariates leave nothing of the tested column to compare."
    advice = f"More {name} are the only remedy."
    if column := {"subjects": options.subject, "clusters": options.cluster}.get(name):
        advice = (
            f"More samples of the same {name} would not help. For an answer about these {name} "
            f"alone, name {column!r} in `covariates` instead."
        )
    return (
        f"too few independent units. The comparison rests on {count} {name}, which allow too few "
        f"distinct permutations. {advice}"
    )


def overlap_notes(design: Design) -> list[str]:
    """Names the covariates that all but equal the tested term."""

    def information(covariates: Sequence[Variable]) -> float:
        return Randomisation(
            replace(design, covariates=tuple(covariates)), stratified=False
        ).information

    if not design.covariates:
        return []
    unadjusted = information([])
    left = information(design.covariates) / unadjusted if unadjusted else 1
    if left >= MIN_INFORMATION_LEFT:
        return []
    alone = [c for c in design.covariates if information([c]) < MIN_INFORMATION_LEFT * unadjusted]
    names = listing(covariate.name for covariate in alone or design.covariates)
    return [
        f"{design.terms[0].name!r} is all but equal to what it is adjusted for: {names}. Only "
        f"{left:.1%} of its variation is left to test, so real differences will be missed, and "
        "effects are rough. This study cannot tell the two apart."
    ]
