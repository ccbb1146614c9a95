"""Small symmetric systems inside compiled loops.

A matrix is its lower triangle. If it has more rows than columns, each further row is a block (see
`compact_design`): its products with the shared columns, then its diagonal element. Elimination
runs from the last row, so blocks never fill in, and cost time in proportion to their number.
"""

import math

from ..runtime.arrays import Array
from ..runtime.compiled import kernel
from .special import add_log


@kernel
def cross_products(x: Array, block: Array, weights: Array, ridge: Array, out: Array) -> None:
    """x' diag(weights) x + diag(ridge), where row i also has a 1 for `block[i]` (-1: none)."""
    rows, p = x.shape
    for j in range(len(out)):
        for k in range(min(j, p)):
            out[j, k] = 0.0
        out[j, min(j, p)] = ridge[j]
    for i in range(rows):
        for j in range(p):
            if x[i, j] == 0:  # As most indicators are.
                continue
            weighted = weights[i] * x[i, j]
            for k in range(j + 1):
                out[j, k] += weighted * x[i, k]
            if block[i] >= 0:
                out[p + block[i], j] += weighted
        if block[i] >= 0:
            out[p + block[i], p] += weights[i]


@kernel
def factorise(matrix: Array) -> float:
    """Overwrite a lower triangle with L and D of L'DL. Returns the log determinant.

    The result is NaN unless the matrix is positive definite.
    """
    logs, product = 0.0, 1.0
    for k in range(len(matrix) - 1, -1, -1):
        diagonal = min(k, matrix.shape[1] - 1)
        pivot = matrix[k, diagonal]
        if not pivot > 0:
            return math.nan
        logs, product = add_log(logs, product, pivot)
        for j in range(diagonal - 1, -1, -1):
            multiplier = matrix[k, j] / pivot
            for i in range(j + 1):
                matrix[j, i] -= multiplier * matrix[k, i]
            matrix[k, j] = multiplier
    return logs + math.log(product)


@kernel
def solve(factor: Array, vector: Array) -> None:
    """Overwrite `vector` with the solution, given the result of `factorise`."""
    p = len(vector)
    last = factor.shape[1] - 1
    for k in range(p - 1, -1, -1):
        for j in range(min(k, last)):
            vector[j] -= factor[k, j] * vector[k]
    for k in range(p):
        vector[k] /= factor[k, min(k, last)]
        for j in range(min(k, last)):
            vector[k] -= factor[k, j] * vector[j]


@kernel
def newton_step(
    x: Array,
    block: Array,
    scores: Array,
    weights: Array,
    ridge: Array,
    coefficients: Array,
    information: Array,
    step: Array,
) -> bool:
    """Fills `step` with (x' W x + ridge)^-1 (x' scores - ridge * coefficients), if that exists."""
    cross_products(x, block, weights, ridge, information)
    if math.isnan(factorise(information)):
        return False
    rows, p = x.shape
    for j in range(len(step)):
        step[j] = -ridge[j] * coefficients[j]
    for i in range(rows):
        for j in range(p):
            step[j] += x[i, j] * scores[i]
        if block[i] >= 0:
            step[p + block[i]] += scores[i]
    solve(information, step)
    return True


@kernel
def predictor(x: Array, block: Array, row: int, coefficients: Array) -> float:
    """A row of x, as in `cross_products`, times the coefficients."""
    total = coefficients[x.shape[1] + block[row]] if block[row] >= 0 else 0.0
    for j in range(x.shape[1]):
        total += x[row, j] * coefficients[j]
    return total


@kernel
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
