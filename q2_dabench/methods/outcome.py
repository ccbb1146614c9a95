"""What a method returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..runtime.arrays import Array, to_all_features
from ..stats.linear import Estimates
from ..stats.pvalues import benjamini_hochberg


class NotApplicable(Exception):
    """The method has no valid form for this study. The message is shown as the reason."""


@dataclass(frozen=True)
class Outcome:
    """Contrasts by features, second level minus first. `tested` features could have been called."""

    effect: Array
    statistic: Array
    p: Array
    q: Array
    significant: Array
    tested: Array
    extras: dict[str, Array] = field(default_factory=dict)
    samples: int | None = None  # Set by a method that leaves samples out.
    note: str = ""

    def to_all_features(self, features: Array) -> "Outcome":
        """From the chosen features to all of them, leaving the others untested."""

        def widen(values: Array) -> Array:
            fill = False if values.dtype == bool else np.nan
            return to_all_features(np.atleast_2d(values), features, fill)

        extras = {name: widen(values) for name, values in self.extras.items()}
        columns: dict[str, Any] = {name: widen(getattr(self, name)) for name in OUTCOME_COLUMNS}
        return replace(self, extras=extras, **columns)

    def reversed(self, signed_statistic: bool) -> "Outcome":
        """First level minus second. An extra whose name ends in `_effect` has a sign too."""
        extras = {
            name: -values if name.endswith("_effect") else values
            for name, values in self.extras.items()
        }
        if "lower" in extras:
            extras["lower"] = -self.extras["upper"]
            extras["upper"] = -self.extras["lower"]
        statistic = -self.statistic if signed_statistic else self.statistic
        return replace(self, effect=-self.effect, statistic=statistic, extras=extras)


OUTCOME_COLUMNS = ("effect", "statistic", "p", "q", "significant", "tested")


def from_p(
    effect: Array,
    statistic: Array | None,
    p: Array,
    alpha: float,
    q: Array | None = None,
    **extras: Array,
) -> Outcome:
    """Call q below alpha. By default, q is Benjamini-Hochberg's within each contrast."""
    p = np.atleast_2d(p)
    q = benjamini_hochberg(p) if q is None else np.atleast_2d(q)
    statistic = np.full(p.shape, np.nan) if statistic is None else np.atleast_2d(statistic)
    extras = {name: np.atleast_2d(values) for name, values in extras.items()}
    return Outcome(
        effect=np.atleast_2d(effect),
        statistic=statistic,
        p=p,
        q=q,
        significant=q < alpha,
        tested=~np.isnan(q),
        extras=extras,
    )


def from_estimates(estimates: Estimates, alpha: float) -> Outcome:
    return from_p(estimates.effect, estimates.t, estimates.p, alpha, se=estimates.se)
