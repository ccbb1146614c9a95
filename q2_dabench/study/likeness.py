"""How alike the samples within a column's groups are, and what it costs to ignore that.

Let a feature vary by s_e between units and by s_g between groups, whose indicators are Z. A test
along the unit vector d then has the variance s_e + s_g |Z'd|^2, but takes the residual variance
for it. Their ratio is the design effect. For groups of m, it is near 1 + (m - 1) rho_x rho_y,
with the intraclass correlations of the tested term and of the feature.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..stats.linear import orthonormal_basis
from ..stats.mixed import membership
from ..stats.permanova import added_directions
from ..stats.residualise import Residualiser, unit_length, within_groups
from .design import Design

GROUPS_PER_DEGREE = 5  # A trend in a column's numbers may use up a fifth of its groups,
MAX_DEGREE = 3  # and is at most a cubic.
BATCH = 20  # Permutations at a time.
LEAST_PERMUTATIONS = 200
LEAST_ALLOWED = 3  # Permutations that reach the real value, so that no unlucky one decides.
BEYOND_DOUBT = 10  # This many SDs above the permutations' mean need no more of them.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Tier:
    """One level of a design: its samples, subjects or clusters, compared within the next."""

    design: Design
    units: Array  # By sample.
    parents: Array  # By unit.

    def means(self, by_sample: Array) -> Array:
        return (membership(self.units) @ by_sample) / np.bincount(self.units)[:, None]

    def _centred(self, by_sample: Array) -> Array:
        return within_groups(self.means(by_sample), self.parents)

    @cached_property
    def first_samples(self) -> Array:
        return np.unique(self.units, return_index=True)[1]

    @cached_property
    def matrix(self) -> Array:
        return self._centred(self.design.matrix)

    @cached_property
    def nuisance(self) -> Array:
        return np.delete(self.matrix, self.design.tested_columns, axis=1)

    @cached_property
    def tested(self) -> Array:
        """Units by orthonormal columns: what the tested term adds to the others."""
        return added_directions(self.matrix[:, self.design.tested_columns], self.nuisance).T

    @cached_property
    def factors(self) -> list[Array]:
        """The same for each side of an interaction, by itself."""
        if self.design.modifier is None:
            return []
        bases = (orthonormal_basis(self._centred(f.columns)) for f in self.design.factors)
        return [basis for basis in bases if basis.size]

    @cached_property
    def weight(self) -> float:
        """The share of the tested term's variation that lies at this level."""
        means = self.means(self.design.tested_directions.T)
        centred = within_groups(means, self.parents, np.bincount(self.units))
        return float(np.square(centred[self.units]).sum() / means.shape[1])


def tiers_of(design: Design) -> list[Tier]:
    """From the samples up."""
    samples = np.arange(len(design.tested.values))
    named = [codes for codes in (design.subjects, design.clusters) if codes is not None]
    levels = []
    for units, above in pairwise([samples, *named, np.zeros_like(samples)]):
        parents = np.empty(units.max() + 1, int)
        parents[units] = above
        levels.append(Tier(design, units, parents))
    return levels


def rough_z(codes: Array, directions: Array) -> float:
    """How many SDs the products within groups lie above chance. Quick, to sift many columns."""
    units = len(codes)
    sizes = np.bincount(codes)
    pairs = sizes @ (sizes - 1)
    if not pairs:
        return 0.0
    products = np.mean([np.square(np.bincount(codes, d)).sum() - 1 for d in directions.T])
    by_chance = -pairs / (units * (units - 1))
    return float((products - by_chance) * units / np.sqrt(2 * pairs * directions.shape[1]))


def effective_count(codes: Array) -> float:
    """How many groups of one size would hold as many pairs: the inverse of Simpson's index."""
    return float(len(codes) ** 2 / max(np.square(np.bincount(codes)).sum(), 1))


@dataclass(frozen=True)
class Grouping:
    """The groups that an unused column makes of a level's units."""

    name: str
    level: Tier
    codes: Array  # By unit, from 0. A unit without a value is a group of its own.
    has_value: Array
    numbers: Array | None  # By unit, if the column holds numbers.
    table: Array  # Units by features.

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    @cached_property
    def count(self) -> float:
        """The effective number of groups that have a value."""
        return effective_count(self.codes[self.has_value])

    @cached_property
    def group_count(self) -> int:
        return len(np.unique(self.codes[self.has_value]))

    @cached_property
    def _summing(self) -> sparse.csr_matrix:
        return membership(self.codes)

    # The tested term.

    def _likeness_of(self, directions: Array) -> float:
        """The share of their variance that the groups explain, adjusted for chance."""
        units, width = directions.shape
        within = np.square(within_groups(directions, self.codes)).sum() / (units - len(self.sizes))
        return float(1 - within * (units - 1) / width)

    @cached_property
    def tested_likeness(self) -> float:
        """rho_x: of the tested term or, if that is more, of one side of an interaction."""
        return max(map(self._likeness_of, (self.level.tested, *self.level.factors)))

    @cached_property
    def rank_correlation(self) -> float:
        """The strongest one of the column's numbers with the tested columns. 0 for labels."""
        if self.numbers is None:
            return 0.0
        level = self.level
        tested = np.hstack([level.tested, *level.factors])
        return float(np.abs(unit_length(self._centred_ranks) @ tested).max())

    def goes_with_tested(self, p: float) -> bool:
        """Whether that is more than by chance, at the level `p`."""
        level = self.level
        if self._beyond_chance(level.tested, Residualiser(level.parents, level.nuisance), p):
            return True
        unadjusted = Residualiser(level.parents, level.nuisance[:, :0])
        return any(self._beyond_chance(factor, unadjusted, p) for factor in level.factors)

    # The table.

    @property
    def _centred_ranks(self) -> Array:
        ranks = pd.Series(self.numbers).rank(pct=True)
        return (ranks - ranks.mean()).fillna(0).to_numpy()

    @property
    def _trend(self) -> Array:
        """Numbers may be a measure, such as age. Codes have no trend for this to remove."""
        if self.numbers is None:
            return np.empty((len(self.codes), 0))
        degree = min(self.group_count // GROUPS_PER_DEGREE, MAX_DEGREE)
        return self._centred_ranks[:, None] ** np.arange(1, degree + 1)

    @cached_property
    def _model(self) -> Residualiser:
        return Residualiser(self.level.parents, np.hstack([self.level.matrix, self._trend]))

    @cached_property
    def _residuals(self) -> Array:
        """Units by the features that still vary, each at unit length."""
        rows = unit_length(self._model.residuals(self.table.T))
        return rows[rows.any(axis=1)].T

    @cached_property
    def _traces(self) -> tuple[float, float]:
        """Of A = Z'MZ and of its square, where M makes the residuals."""
        model = self._model
        fitted = sparse.csr_matrix(self._summing @ model.basis)
        if not model.is_dense:
            fitted = sparse.hstack([self._summing @ model.indicators.T, fitted]).tocsr()
        lengths = fitted.power(2).sum(axis=1).A1
        square = self.sizes @ (self.sizes - 2 * lengths) + (fitted.T @ fitted).power(2).sum()
        return float(self.sizes.sum() - lengths.sum()), float(square)

    @cached_property
    def table_likeness(self) -> float:
        """rho_y of the average feature, by the method of moments. The design's terms are fitted."""
        df = self._model.df
        trace, trace_of_square = self._traces
        is_told_apart = df * trace_of_square - trace**2 > ROUNDING * len(self.codes) ** 2
        if df < 1 or not is_told_apart or not self._residuals.size:
            return 0.0
        between = np.square(self._summing @ self._residuals).sum(axis=0).mean()
        expectations = [[df, trace], [trace, trace_of_square]]
        of_units, of_groups = np.linalg.solve(expectations, [1, between]).clip(0)
        return float(of_groups / (of_units + of_groups))

    @property
    def likeness_z(self) -> float:
        """Roughly how many SDs the table's likeness lies above chance: enough for a note.

        By chance, the mean squared group sum is a chi-square over its degrees of freedom, which are
        the effective number of groups times that of features.
        """
        trace, trace_of_square = self._traces
        between = np.square(self._summing @ self._residuals).sum(axis=0).mean()
        correlations = self._residuals.T @ self._residuals
        features = len(correlations) ** 2 / np.square(correlations).sum()
        df = features * trace**2 / trace_of_square
        return float((between * self._model.df / trace - 1) * np.sqrt(df / 2))

    def is_alike(self, p: float) -> bool:
        """Whether the table is more alike within the groups than by chance, at the level `p`."""
        # One strong axis, such as age or enterotype, would be most of the noise: so flatten them.
        axes, lengths, _ = np.linalg.svd(self._residuals, full_matrices=False)
        return self._beyond_chance(axes * np.sqrt(lengths), self._model, p)

    # Both.

    @cached_property
    def design_effect(self) -> float:
        """The true variance of an effect, over that which a test without the groups assumes."""
        rho = self.table_likeness
        if not rho:
            return 1.0
        trace, _ = self._traces
        along_tested = np.square(self._summing @ self.level.tested).sum(axis=0).mean()
        ratio = (1 - rho + rho * along_tested) / (1 - rho + rho * trace / self._model.df)
        if self.level.factors:
            ratio = max(ratio, self._sandwich_ratio)
        return float(1 + self.level.weight * (ratio - 1))

    @property
    def _sandwich_ratio(self) -> float:
        """In an interaction it also matters that each group takes a course of its own."""
        scores = [d[:, None] * self._residuals for d in self.level.tested.T]
        by_group = sum(np.square(self._summing @ score).sum() for score in scores)
        by_unit = sum(np.square(score).sum() for score in scores)
        return float(by_group / by_unit)

    def _shares_between(self, values: Array, model: Residualiser, orders: Array) -> Array:
        """Per order of the units: the squared group sums, over the sum of squares."""
        stacked = values[orders.T].reshape(len(values), -1)
        residuals = model.residuals(stacked.T).T
        between = np.square(self._summing @ residuals).sum(axis=0).reshape(len(orders), -1)
        total = np.square(residuals).sum(axis=0).reshape(len(orders), -1)
        return between.sum(axis=1) / (total.sum(axis=1) + ROUNDING)

    def _beyond_chance(self, values: Array, model: Residualiser, p: float) -> bool:
        """Freedman and Lane's test, within parents. It ends as soon as its answer is known."""
        parents = self.level.parents
        observed = self._shares_between(values, model, np.arange(len(values))[None])[0]
        random = stream(0, "likeness")  # Whether a run stops must not depend on its seed.
        places = np.argsort(np.argsort(parents, kind="stable"))
        allowed = max(LEAST_ALLOWED, int(p * LEAST_PERMUTATIONS) - 1)
        enough_sds = min(np.sqrt(1 / p - 1), BEYOND_DOUBT)  # Cantelli's inequality.
        null = np.empty(0)
        while (allowed + 1) / (len(null) + 1) > p:
            orders = np.argsort(parents + random.random((BATCH, len(parents))))[:, places]
            null = np.append(null, self._shares_between(values, model, orders))
            if np.sum(null >= observed - ROUNDING) > allowed:
                return False
            if observed - null.mean() > enough_sds * null.std() > ROUNDING:
                break
        return True
