"""From a predicted log load to a load and its interval."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from ..runtime.arrays import Array
from .settings import COVERAGE, UNMEASURED_SD

NORMAL_MARGIN = float(special.ndtri(0.5 + COVERAGE / 2))  # An interval's half width, in SDs.


@dataclass(frozen=True)
class Uncertainty:
    """How far predictions of the log load are off, on held-out samples."""

    variance: float
    margin: float  # Half the width of an interval.

    @classmethod
    def of(cls, errors: Array) -> "Uncertainty":
        """The margin is conformal, and so assumes no distribution.

        A new error is equally likely to take each of n + 1 places among n known ones. So it is at
        most the k-th smallest with the probability k / (n + 1).
        """
        rank = min(int(np.ceil(COVERAGE * (len(errors) + 1))), len(errors))
        margin = np.sort(np.abs(errors))[rank - 1]
        return cls(float(errors.var()), float(margin))

    def with_shared_error(self) -> "Uncertainty":
        """For a table unlike any that the model was tested on, which may be off as a whole."""
        return replace(self, margin=float(np.hypot(self.margin, NORMAL_MARGIN * UNMEASURED_SD)))

    def doubled(self) -> "Uncertainty":
        return replace(self, margin=2 * self.margin)

    def back_transform(self, log_loads: pd.Series) -> pd.DataFrame:
        """The mean `load`, exp(log load + variance / 2) (Miller 1984), with `lower` and `upper`."""
        # With very wide errors, the mean would lie above the interval.
        correction = min(self.variance / 2, self.margin)
        logs = {
            "load": log_loads + correction,
            "lower": log_loads - self.margin,
            "upper": log_loads + self.margin,
        }
        return pd.DataFrame(logs).apply(np.exp)
