"""What an interaction is the difference of: each factor's effect on each side of the other."""

import numpy as np

from ...runtime.arrays import Array
from ...study.design import Design


def simple_effect_contrasts(design: Design) -> list[Array]:
    """For two groups or a number on each side; none without an interaction.

    The rows give the modifier's effect in the first and the second group of the tested column,
    and then the tested column's effect in those of the modifier. A number's two sides are one SD
    below its mean and one above.
    """
    if design.modifier is None:
        return []
    product, tested, modifier = design.terms[:3]
    rows = []
    for changing, held in ((modifier, tested), (tested, modifier)):
        sides = (0, 1) if held.factors[0].levels else (-1, 1)
        for side in sides:
            row = np.zeros(design.matrix.shape[1])
            row[changing.columns] = 1
            row[product.columns] = side
            rows.append(row / changing.factors[0].scale)
    return rows
