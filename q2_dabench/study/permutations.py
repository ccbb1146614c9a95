"""Relabellings that are as likely as the real labels when the tested column has no effect."""

import numpy as np

from ..runtime.arrays import Array
from ..stats.linear import orthonormal_basis
from ..stats.mixed import membership
from ..stats.residualise import Adjustment
from .design import Design

SMALLEST_STRATUM, MAX_STRATA = 10, 8
MIN_TO_FLIP = 10  # Fewer subjects have too few sign patterns.


def _strata(tested: Array, nuisance: Array) -> Array:
    """Units whose covariates predict the tested column about equally. Equal ones stay together."""
    basis = orthonormal_basis(nuisance)
    predicted = basis @ (basis.T @ (tested - tested.mean(axis=0)))
    axis = np.linalg.svd(predicted, full_matrices=False)[2][0]
    along = np.round(predicted @ axis * np.sign(axis[np.abs(axis).argmax()]), 9)
    _, rank, counts = np.unique(along, return_inverse=True, return_counts=True)
    strata, current, filled, left = [], 0, 0, len(along)
    for count in counts:
        if filled >= max(SMALLEST_STRATUM, len(along) / MAX_STRATA) and left >= SMALLEST_STRATUM:
            current, filled = current + 1, 0
        strata.append(current)
        filled, left = filled + count, left - count
    return np.array(strata)[rank]


def shuffle_within(strata: Array, times: int, random: np.random.Generator) -> Array:
    """Rows of indices, each a random permutation that keeps every unit in its stratum."""
    orders = np.empty((times, len(strata)), np.intp)
    for members in (np.flatnonzero(strata == stratum) for stratum in np.unique(strata)):
        orders[:, members] = random.permuted(np.tile(members, (times, 1)), axis=1)
    return orders


class Exchangeable:
    """A design as independent units, with everything but the tested column projected out.

    Units are samples or, where subjects are compared with each other, the subjects' means.
    """

    def __init__(self, design: Design, stratified: bool = True) -> None:
        tested, nuisance = design.matrix[:, design.tested_columns], design.nuisance
        self.averaging, self.flips = None, False
        if design.subjects is not None and design.is_paired:
            self.strata, self.flips = (
                design.subjects,
                design.varies_within_subject.sum() >= MIN_TO_FLIP,
            )
        else:
            if design.subjects is not None:
                member = membership(design.subjects)
                self.averaging = member.multiply(1 / member.sum(axis=1)).tocsr()
                tested, nuisance = self.averaging @ tested, self.averaging @ nuisance
            self.strata = _strata(tested, nuisance) if stratified else np.zeros(len(tested), int)
        self.others = Adjustment(self.strata, nuisance)
        self.df = self.others.df
        self.tested = self._directions(tested.T[None])[0]
        # Shuffled labels keep their two values, as residuals would not. Sparse features show that.
        self.shuffled = tested.T if stratified else self.tested

    def _directions(self, labellings: Array) -> Array:
        """Labellings by tested columns by units, made orthonormal; zero where nothing is left."""
        rows = labellings.reshape(-1, labellings.shape[2])
        directions = self.others.residuals(rows).reshape(labellings.shape)
        for k in range(labellings.shape[1]):
            own, earlier = directions[:, k], directions[:, :k]
            own -= np.einsum("bku,bk->bu", earlier, np.einsum("bku,bu->bk", earlier, own))
            own[:] = unit_length(own)
        return directions

    def responses(self, values: Array) -> Array:
        """Features by units, scaled so that the product with a labelling is a z-score."""
        values = values if self.averaging is None else (self.averaging @ values.T).T
        return self.standardise(self.others.residuals(values))

    def standardise(self, responses: Array) -> Array:
        return unit_length(responses) * np.sqrt(self.df)

    def labellings(self, times: int, random: np.random.Generator) -> Array:
        """The real labelling, then `times` random ones."""
        if self.flips:
            # Whole subjects change sides, which keeps the dependence among their samples.
            signs = random.choice([-1.0, 1.0], (times, 1, self.strata.max() + 1))
            drawn = self.tested * signs[..., self.strata]
        else:
            drawn = self.shuffled[:, shuffle_within(self.strata, times, random)].swapaxes(0, 1)
        return np.concatenate([self.tested[None], self._directions(drawn)])


def unit_length(rows: Array) -> Array:
    lengths = np.sqrt(np.einsum("fu,fu->f", rows, rows))[:, None]
    return rows * np.where(lengths > 1e-9, 1 / lengths, 0)
