"""Exact gamma draws in bulk, in single precision. NumPy's take several times as long."""

import math

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel


def _uniforms(n: int, random: np.random.Generator) -> Array:
    """Above 0 and at most 1, two from each random word."""
    values = random.bit_generator.random_raw((n + 1) // 2).view(np.int32)[:n].astype(np.float32)
    np.abs(values, out=values)
    values += np.float32(0.5)
    values *= np.float32(2**-31)
    return values


def _scaled_normals(n: int, random: np.random.Generator) -> Array:
    """Normal with variance 1/2, by Box and Muller's method, whose functions NumPy vectorises."""
    radii, angles = _uniforms(n + n % 2, random).reshape(2, -1)
    np.sqrt(np.negative(np.log(radii, out=radii), out=radii), out=radii)
    angles *= np.float32(2 * np.pi)
    normals = np.empty((2, len(radii)), np.float32)
    np.cos(angles, out=normals[0])
    np.sin(angles, out=normals[1])
    normals *= radii
    return normals.ravel()[:n]


@kernel
def _transform(
    draws: Array, cells: Array, modes: Array, steps: Array, uniforms: Array, rejected: Array
) -> int:
    """One round of Marsaglia and Tsang's (2000) method at `cells`. Shape 1/2 elsewhere."""
    failures = 0
    for k in range(len(cells)):
        d, t, u = np.float64(modes[k]), np.float64(draws[cells[k]] * steps[k]), uniforms[k]
        uniforms[k] = d * (1 + t) * (1 + t) * (1 + t)
        # The first test bounds the second, and nearly always spares its logarithms.
        if 0.75 * d * (t * t) * (t * t) < (1 - u) * min(1.0, 1 + t):
            continue
        if t <= -1 or math.log(u) > 3 * d * (math.log1p(t) - t * (1 - t * (1 / 2 - t / 3))):
            rejected[failures] = k
            failures += 1
    for i in range(len(draws)):
        draws[i] = draws[i] * draws[i] + np.float32(1e-20)
    for k in range(len(cells)):
        draws[cells[k]] = uniforms[k]
    return failures


class HalfShiftedGammas:
    """Draws with the shapes `counts + 1/2`, for whole counts."""

    def __init__(self, counts: Array) -> None:
        self.shape, self.size = counts.shape, counts.size
        self.cells = np.flatnonzero(counts > 0).astype(np.uint32)
        self.modes = (counts.ravel()[self.cells] + (1 / 2 - 1 / 3)).astype(np.float32)
        self.steps = np.sqrt(2 / (9 * self.modes))

    def draw(self, random: np.random.Generator) -> Array:
        draws, uniforms = _scaled_normals(self.size, random), _uniforms(len(self.cells), random)
        rejected = np.empty(len(self.cells), np.int64)
        again = rejected[
            : _transform(draws, self.cells, self.modes, self.steps, uniforms, rejected)
        ]
        draws[self.cells[again]] = random.standard_gamma(self.modes[again] + 1 / 3)
        return draws.reshape(self.shape)
