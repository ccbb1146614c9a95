"""From a predicted log load to a load and its interval."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from .settings import COVERAGE, UNMEASURED_SD

NORMAL_MARGIN = float(special.ndtri(0.5 + COVERAGE / 2))  # An interval's half width, in SDs.


class Spread(NamedTuple):
    """Of held-out errors in log load."""

    variance: float
    margin: float

    @classmethod
    def of(cls, errors: Array) -> "Spread":
        """The margin is conformal: it assumes no distribution."""
        rank = min(int(np.ceil(COVERAGE * (len(errors) + 1))), len(errors))
        return cls(float(errors.var()), float(np.sort(np.abs(errors))[rank - 1]))

    def widened(self) -> "Spread":
        """For samples unlike any that the model was tested on."""
        return self._replace(margin=float(np.hypot(self.margin, NORMAL_MARGIN * UNMEASURED_SD)))

    def loads(self, logs: Array) -> Array:
        """Columns: the mean load (Miller's correction), and the ends of the interval."""
        # With very wide errors, the mean would lie above the interval.
        steps = [min(self.variance / 2, self.margin), -self.margin, self.margin]
        return np.exp(logs[:, None] + steps)
