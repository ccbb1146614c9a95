"""Small symmetric systems inside compiled loops.

Elimination runs from the last column and skips zeros, so that a blocking term at the end of a
design costs the square of its size, not the cube.
"""

import math

from ..runtime.arrays import Array
from ..runtime.compiled import kernel


@kernel
def cross_products(x: Array, weights: Array, ridge: Array, out: Array) -> None:
    """The lower triangle of x' diag(weights) x + diag(ridge)."""
    rows, p = x.shape
    for j in range(p):
        for k in range(j):
            out[j, k] = 0.0
        out[j, j] = ridge[j]
    for i in range(rows):
        for j in range(p):
            if x[i, j] != 0:
                weighted = weights[i] * x[i, j]
                for k in range(j + 1):
                    out[j, k] += weighted * x[i, k]


@kernel
def factorise(matrix: Array) -> float:
    """Overwrite a lower triangle with L and D of L'DL. Returns the log determinant.

    The result is NaN unless the matrix is positive definite.
    """
    log_determinant = 0.0
    for k in range(len(matrix) - 1, -1, -1):
        pivot = matrix[k, k]
        if not pivot > 0:
            return math.nan
        log_determinant += math.log(pivot)
        for j in range(k - 1, -1, -1):
            if matrix[k, j] != 0:
                multiplier = matrix[k, j] / pivot
                for i in range(j + 1):
                    matrix[j, i] -= multiplier * matrix[k, i]
                matrix[k, j] = multiplier
    return log_determinant


@kernel
def solve(factor: Array, vector: Array) -> None:
    """Overwrite `vector` with the solution, given the result of `factorise`."""
    p = len(vector)
    for k in range(p - 1, -1, -1):
        for j in range(k):
            vector[j] -= factor[k, j] * vector[k]
    for k in range(p):
        vector[k] /= factor[k, k]
        for j in range(k):
            vector[k] -= factor[k, j] * vector[j]


@kernel
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
