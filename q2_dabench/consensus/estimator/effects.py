"""The log2 fold change and its standard error, and what an interaction is the difference of."""

import numpy as np

from ...runtime.arrays import Array
from ...runtime.blocks import per_row
from ...stats.linear import Estimates
from ...study.design import Design
from ...study.randomisation import Randomisation
from ...study.randomisation.levels import varies_within
from .size_factors import Baseline


def _simple_effects(design: Design) -> list[tuple[Array, bool]]:
    """Each one's contrast, and whether it is a change within subjects."""
    if design.modifier is None:
        return []
    product, tested, modifier = design.terms[:3]
    effects = []
    for changing, held in ((modifier, tested), (tested, modifier)):
        (factor,) = changing.factors
        is_within = design.subjects is not None and varies_within(factor.values, design.subjects)
        sides = (0, 1) if held.factors[0].levels else (-1, 1)
        for side in sides:
            row = np.zeros(design.matrix.shape[1])
            row[changing.columns] = 1
            row[product.columns] = side
            effects.append((row / factor.scale, is_within))
    return effects


def estimate_effects(baseline: Baseline, design: Design, randomisation: Randomisation) -> Estimates:
    """For a design with one contrast, which is the first row. Errors allow for drift in subjects.

    An interaction has four more rows: the modifier's effect in the first and the second group of
    the tested column, and then the tested column's effect in those of the modifier. A number's two
    sides are one SD below its mean and one above.
    """
    (tested,) = design.contrasts(design.matrix)
    contrasts, may_drift = zip((tested, True), *_simple_effects(design), strict=True)
    estimates = design.estimate(baseline.logs, contrasts=np.array(contrasts))
    if not randomisation.share_within_subjects:
        return estimates
    inflation = per_row(randomisation.drift_inflation, baseline.logs)
    inflation = np.where(np.array(may_drift)[:, None], inflation, 1)
    return estimates._replace(se=estimates.se * np.sqrt(inflation))
