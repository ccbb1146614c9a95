"""The design: what is tested, what it is adjusted for, and which samples belong together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..runtime.arrays import Array
from ..runtime.blocks import Rows, derive
from ..stats.linear import Estimates, independent_columns, least_squares
from ..stats.mixed import membership, satterthwaite, stratify
from ..stats.permanova import added_directions
from ..stats.residualise import within_groups
from .columns import Variable
from .errors import InputError, listing

MIN_IN_GROUP = 3


def _scaled(variable: Variable) -> Array:
    columns = variable.columns
    return columns if variable.levels else (columns - columns.mean()) / columns.std(ddof=1)


def _centred(y: Array, seen: Array | bool = True) -> Array:
    return y - y.mean(axis=1, keepdims=True, where=seen)


@dataclass(frozen=True)
class Design:
    """Levels and pairs are in sorted order, whatever the reference. Signs are flipped later."""

    tested: Variable
    pairs: tuple[tuple[int, int], ...] = ((0, 1),)
    covariates: tuple[Variable, ...] = ()
    subjects: Array | None = None  # Codes. None unless some subject has several samples.

    @property
    def is_numeric(self) -> bool:
        return not self.tested.levels

    @property
    def is_plain(self) -> bool:
        """Independent groups, and nothing else."""
        return not self.is_numeric and not self.covariates and self.subjects is None

    @property
    def in_second_group(self) -> Array:
        """With two groups, which samples are in the second."""
        return self.tested.values == 1

    @cached_property
    def matrix(self) -> Array:
        """Intercept, tested column, covariates. Numbers are standardised, for conditioning."""
        terms = [_scaled(variable) for variable in (self.tested, *self.covariates)]
        return np.column_stack([np.ones(len(self.tested.values)), *terms])

    @property
    def unscaled_matrix(self) -> Array:
        """For the methods whose result depends on the covariates' units."""
        terms = [variable.columns for variable in (self.tested, *self.covariates)]
        return np.column_stack([np.ones(len(self.tested.values)), *terms])

    @property
    def tested_columns(self) -> slice:
        return slice(1, max(len(self.tested.levels), 2))

    @property
    def nuisance(self) -> Array:
        return np.delete(self.matrix, self.tested_columns, axis=1)

    @property
    def tested_directions(self) -> Array:
        """Rows: an orthonormal basis of what the tested column adds to the other terms."""
        return added_directions(self.matrix[:, self.tested_columns], self.nuisance)

    @property
    def tested_sd(self) -> float:
        """Units of the tested column per unit of `matrix`."""
        return float(self.tested.values.std(ddof=1)) if self.is_numeric else 1.0

    def contrasts(self, x: Array, scaled: bool = True) -> Array:
        """One row per pair, for a model matrix that starts as `matrix` does."""
        rows = np.zeros((len(self.pairs), x.shape[1]))
        for row, (low, high) in zip(rows, self.pairs, strict=True):
            row[low], row[high] = -(low > 0), 1
        return rows / self.tested_sd if scaled else rows

    @cached_property
    def varies_within_subject(self) -> Array:
        """Per subject, whether the tested column varies within it."""
        assert self.subjects is not None
        first = self.tested.values[np.unique(self.subjects, return_index=True)[1]]
        return np.bincount(self.subjects, self.tested.values != first[self.subjects]) > 0

    @property
    def is_paired(self) -> bool:
        """Whether most subjects were seen in several conditions. A lost sample does not undo it."""
        if self.subjects is None:
            return False
        return bool(
            self.varies_within_subject.mean() >= 0.5 and self.varies_within_subject.sum() >= 2
        )

    @cached_property
    def blocked_matrix(self) -> Array:
        """`matrix` and an indicator per subject. Covariates that those absorb are left out."""
        if self.subjects is None:
            return self.matrix
        blocks = membership(self.subjects).toarray()[1:].T
        own = independent_columns(within_groups(self.matrix, self.subjects))
        own[0] = True
        if not own[self.tested_columns].all():
            raise ValueError("Some groups share no subject, so they cannot be compared within one.")
        return np.column_stack([self.matrix[:, own], blocks])

    @cached_property
    def _sides(self) -> list[sparse.csr_matrix]:
        """For each group: subjects with both groups, by their samples in this one."""
        assert self.subjects is not None
        member = membership(self.subjects)[self.varies_within_subject]
        return [
            member.multiply(group).tocsr()
            for group in (~self.in_second_group, self.in_second_group)
        ]

    def differences(self, values: Array) -> Array:
        """Features by subjects with both groups: the second group's mean minus the first's."""
        by_sample = np.ascontiguousarray(values.T)
        first, second = ((side @ by_sample).T / (side @ self.matrix[:, 0]) for side in self._sides)
        return second - first

    @property
    def paired_samples(self) -> int | None:
        """How many samples `differences` uses, if there are subjects."""
        return (
            None if self.subjects is None else int(self.varies_within_subject[self.subjects].sum())
        )

    def misses_a_level(self, present: Array) -> Array:
        """Per feature, whether some level of some factor has it in no sample."""
        missing = np.zeros(len(present), bool)
        for factor in (self.tested, *self.covariates):
            for code in range(len(factor.levels)):
                missing |= ~present.compress(factor.values == code, axis=1).any(axis=1)
        return missing

    def take(self, chosen: Array) -> "Design":
        """The design of some samples. Covariates that have become redundant are left out."""
        tested = self.tested.take(chosen)
        design = Design(tested, self.pairs, (), repeated_subjects(self.subjects, chosen))
        for covariate in (variable.take(chosen) for variable in self.covariates):
            wider = replace(design, covariates=(*design.covariates, covariate))
            if np.ptp(covariate.values) and independent_columns(wider.matrix).all():
                design = wider
            elif np.ptp(covariate.values):
                raise InputError(
                    f"The covariate {covariate.name!r} is collinear with the rest of the design in "
                    f"the samples of {listing(tested.levels or [tested.name])}. Leave it out."
                )
        return design

    def of_pair(self, pair: tuple[int, int]) -> tuple[Array, "Design"]:
        """The samples of two groups, and their design."""
        chosen = np.isin(self.tested.values, pair) | self.is_numeric
        return chosen, self if chosen.all() else replace(self, pairs=((0, 1),)).take(chosen)

    def estimate(
        self, y: Rows, seen: Array | None = None, contrasts: Array | None = None
    ) -> Estimates:
        """By least squares or, with subjects, by a random intercept. By default, of the pairs."""
        x = self.matrix
        contrasts = self.contrasts(x) if contrasts is None else contrasts
        centred = derive(_centred, y) if seen is None else derive(_centred, y, seen)
        if self.subjects is None:
            return least_squares(centred, x, seen).estimates(contrasts)
        return satterthwaite(stratify(centred, x, self.subjects, seen), contrasts)


def repeated_subjects(codes: Array | None, chosen: Array | slice = slice(None)) -> Array | None:
    """Subject codes from 0, or None if no subject has two samples."""
    if codes is None:
        return None
    distinct, compact = np.unique(codes[chosen], return_inverse=True)
    return compact if len(distinct) < len(compact) else None
