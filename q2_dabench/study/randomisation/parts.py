"""The tested term's part at one level, and the two ways in which it is randomised.

A part has a *direction* per tested column: what is left of that column at its level, at unit
length. Its score is the product of a direction with a feature's residuals. Each kind of part
writes that as the product of a *response* with a *labelling*, so that one matrix product gives the
scores of all features under all labellings.
"""

from functools import cached_property

import numpy as np

from ...runtime.arrays import Array
from ...stats.mixed import membership
from ...stats.residualise import unit_length
from .levels import Level
from .strata import shuffle_within

# A variance from few blocks is rough, and dividing by it would tie all strong features. So it is
# shrunk as if there were this many more blocks, with scores of zero.
PRIOR_BLOCKS = 10
# A block with many samples is still one sign, so it counts for at most this many typical blocks.
MAX_BLOCK_WEIGHT = 2
TRACE = 0.05  # Of the heaviest block's share. A block with less is not counted as a unit.


def _orthonormal(stack: Array) -> Array:
    """Gram-Schmidt on each set of rows of a stack. A row that adds nothing becomes zero."""
    result = np.empty_like(stack)
    for k in range(stack.shape[1]):
        earlier = result[:, :k]
        along_earlier = np.einsum("bku,bu->bk", earlier, stack[:, k])
        result[:, k] = unit_length(stack[:, k] - np.einsum("bku,bk->bu", earlier, along_earlier))
    return result


def _typical(information: Array) -> float:
    """The median, with blocks counted by the fourth root of their information.

    A covariate leaves a trace of the tested column in subjects in whom that never changes. They
    must count for little, and yet one huge block must not outweigh all others.
    """
    ordered = np.sort(information)
    counts = np.cumsum(ordered**0.25)
    return ordered[counts.searchsorted(counts[-1] / 2)]


class Part:
    """`rotation` takes the tested columns to those that are scored."""

    def __init__(self, level: Level, rotation: Array) -> None:
        self.level = level
        columns = rotation @ level.tested_part
        columns[np.square(columns).sum(axis=1) < 1e-8] = 0
        self.directions = _orthonormal(self._weighted(columns)[None])[0]
        self.information = np.square(np.sum(columns * self.directions, axis=1))
        self.rotation = np.where(self.information[:, None] > 0, rotation, 0)

    def _weighted(self, columns: Array) -> Array:
        return columns


class PermutedPart(Part):
    """Units change places within their stratum: exact where they are exchangeable."""

    @property
    def units(self) -> tuple[int, str]:
        """How many independent units inform it, and their name."""
        return int(np.sum(np.abs(self.directions).max(axis=0) > 1e-9)), self.level.name

    @property
    def real(self) -> Array:
        return self.directions

    def draw(self, times: int, random: np.random.Generator) -> Array:
        """Labellings by columns by units."""
        level = self.level
        orders = shuffle_within(level.strata, times, random)
        if level.stratified:
            # Labels keep their few values, as residuals would not. Sparse features show that.
            shuffled = (self.rotation @ level.tested.T)[:, orders] * level.others.roots
        else:
            shuffled = self.directions[:, orders]
        rows = shuffled.swapaxes(0, 1).reshape(-1, len(level.strata))
        return _orthonormal(level.others.residuals(rows).reshape(times, *self.directions.shape))

    def likeness(self, labellings: Array) -> Array:
        """Labellings by columns: the correlation with the real one or, of several, with theirs."""
        correlations = np.einsum("bku,ju->bkj", labellings, self.real)
        if np.count_nonzero(self.information) == 1:
            return correlations.sum(axis=2)
        return np.linalg.norm(correlations, axis=2)  # Groups may trade names.

    def responses(self, residuals: Array) -> Array:
        """Rows by columns by units. All columns share them, so that axis has length one."""
        return residuals[:, None]

    def score_variance(self, responses: Array, variance: Array) -> Array:
        return variance[:, None]

    def missed_third_moment(self, residuals: Array) -> Array:
        """Permuted scores are as skewed as the real one."""
        return np.zeros((len(residuals), 1))


class FlippedPart(Part):
    """Each block's share of the score changes sign as a whole (Hemerik et al. 2020).

    That keeps any dependence within a block, and any difference in variance between blocks.
    """

    def __init__(self, level: Level, rotation: Array, blocks: Array, name: str) -> None:
        self.blocks = blocks
        super().__init__(level, rotation)
        member = membership(blocks)
        self.summing = [member.multiply(direction).tocsr() for direction in self.directions]
        shares = (member @ np.square(self.directions).T).T
        self.real = np.sqrt(shares)
        self.units = (int(np.sum(shares.max(axis=0) > TRACE * shares.max())), name)
        # Kish's effective number: blocks that hold little of the direction count for little.
        self.effective_blocks = 1 / np.maximum(np.square(shares).sum(axis=1), 1e-9)

    def _weighted(self, columns: Array) -> Array:
        """With the heaviest blocks held down. Those of one unit are no surer for being heavy."""
        information = np.bincount(self.blocks, np.square(columns).sum(axis=0))
        if len(information) == len(self.blocks) or not information.any():
            return columns
        cap = MAX_BLOCK_WEIGHT * _typical(information)
        weights = cap / np.maximum(information, cap)
        return self.level.others.residuals(columns * weights[self.blocks])

    def _leverage_factors(self, column: int) -> Array:
        """Per block, what makes up for the other terms, which shrink its residuals.

        With h the share of its piece of the direction that they remove, 1 / sqrt(1 - h) restores
        the variance, and 1 / (1 - h) the score of a feature that this block alone has: HC2 and HC3
        of MacKinnon and White (1985). The blocks of least leverage get the first, and blocks of
        high leverage nearly the second.
        """
        squares = np.square(self.real[column])
        left = squares - self.level.others.explained_squares(self.summing[column])
        counts = left > 1e-12
        if not counts.any():
            return np.zeros(len(left))
        inflation = np.divide(squares, left, out=np.zeros_like(left), where=counts)
        return inflation / np.sqrt(inflation[counts].min())

    def draw(self, times: int, random: np.random.Generator) -> Array:
        """Labellings by columns by blocks."""
        signs = random.choice([-1.0, 1.0], (times, self.real.shape[1]))
        factors = np.array([self._leverage_factors(column) for column in range(len(self.real))])
        return signs[:, None] * (factors * self.real)

    def likeness(self, labellings: Array) -> Array:
        """Labellings by columns: the correlation of their signs with the real ones."""
        return np.sum(np.sign(labellings) * np.square(self.real), axis=2)

    def responses(self, residuals: Array) -> Array:
        """Rows by columns by blocks."""
        by_unit = np.ascontiguousarray(residuals.T)
        scores = np.stack([(summing @ by_unit).T for summing in self.summing], axis=1)
        return scores / np.where(self.real > 1e-9, self.real, np.inf)

    def score_variance(self, responses: Array, variance: Array) -> Array:
        """The larger of what independent units would give, and what the blocks show.

        Neither depends on the signs. The first alone misses drift within blocks. The second alone
        is far too small for a sparse feature that happens to miss every rare exposure.
        """
        of_blocks = np.square(responses * self.real).sum(axis=2)
        trust = self.effective_blocks / (self.effective_blocks + PRIOR_BLOCKS)
        return np.maximum(variance[:, None], trust * of_blocks)

    @cached_property
    def _cube_weights(self) -> Array:
        """Columns by units. Under shuffling within parents, these give a score's third moment."""
        parents = self.level.parents
        sizes = np.bincount(parents)
        factors = np.where(sizes > 2, sizes / np.maximum((sizes - 1) * (sizes - 2), 1), 0)
        cubes = (membership(parents) @ (self.directions**3).T).T
        return (factors * cubes)[:, parents]

    def missed_third_moment(self, residuals: Array) -> Array:
        """Rows by columns. Flipped scores are symmetric, but the real one need not be.

        A sparse feature that happens to meet a rare exposure gives a large score of one sign only.
        """
        return (residuals * residuals * residuals) @ self._cube_weights.T

    def without_effect(self, residuals: Array) -> Array:
        return residuals - residuals @ self.directions.T @ self.directions

    def excess_variance(self, residuals: Array) -> Array:
        """Per row, the sandwich variance of the first column's score over the model's, or 1."""
        residuals = self.without_effect(residuals)
        blocks = self.effective_blocks[0]
        if blocks < 2:
            return np.ones(len(residuals))
        scores = self.summing[0] @ residuals.T
        sandwich = np.square(scores).sum(axis=0) * blocks / (blocks - 1)
        model = np.square(residuals).sum(axis=1) / max(self.level.others.df - 1, 1)
        return np.maximum(sandwich / np.maximum(model, 1e-20), 1)
