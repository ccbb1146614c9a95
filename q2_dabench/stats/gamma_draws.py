"""Exact gamma draws in bulk, in single precision. NumPy's take several times as long."""

import math

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel

MIN_DRAW = 1e-20  # Keeps the logarithm of a draw finite.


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
    np.log(radii, out=radii)
    np.negative(radii, out=radii)
    np.sqrt(radii, out=radii)
    angles *= np.float32(2 * np.pi)
    normals = np.empty((2, len(radii)), np.float32)
    np.cos(angles, out=normals[0])
    np.sin(angles, out=normals[1])
    normals *= radii
    return normals.ravel()[:n]


@kernel
def _transform(
    draws: Array, nonzero: Array, d: Array, c: Array, uniforms: Array, rejected: Array
) -> int:
    """Turn normal draws x of variance 1/2 into gamma draws. Returns how many were rejected.

    For a count of 0, x^2 has the shape 1/2. The others get one round of Marsaglia and Tsang's
    (2000) method: with d the shape less 1/3 and t = c x, the draw d (1 + t)^3 is accepted if

        ln u <= 3 d (ln(1 + t) - t + t^2/2 - t^3/3).

    By Taylor's remainder the right side is at least -b, where b = 3 d t^4 / (4 min(1, 1 + t)). As
    ln u <= u - 1, b < 1 - u is enough, and that nearly always spares the logarithms.
    """
    failures = 0
    for k in range(len(nonzero)):
        d_k = np.float64(d[k])
        t = np.float64(draws[nonzero[k]] * c[k])
        u = uniforms[k]
        uniforms[k] = d_k * (1 + t) * (1 + t) * (1 + t)  # The draw waits in the used-up place.
        if 0.75 * d_k * (t * t) * (t * t) < (1 - u) * min(1.0, 1 + t):
            continue
        if t <= -1 or math.log(u) > 3 * d_k * (math.log1p(t) - t * (1 - t * (1 / 2 - t / 3))):
            rejected[failures] = k
            failures += 1
    for i in range(len(draws)):
        draws[i] = draws[i] * draws[i] + np.float32(MIN_DRAW)
    for k in range(len(nonzero)):
        draws[nonzero[k]] = uniforms[k]
    return failures


class HalfShiftedGammas:
    """Draws with the shapes `counts + 1/2`, for whole counts."""

    def __init__(self, counts: Array) -> None:
        self.shape = counts.shape
        self.size = counts.size
        self.nonzero = np.flatnonzero(counts > 0).astype(np.uint32)
        self.d = (counts.ravel()[self.nonzero] + (1 / 2 - 1 / 3)).astype(np.float32)
        self.c = np.sqrt(2 / (9 * self.d))  # The paper's, for normals of variance 1/2.

    def draw(self, random: np.random.Generator) -> Array:
        draws = _scaled_normals(self.size, random)
        uniforms = _uniforms(len(self.nonzero), random)
        rejected = np.empty(len(self.nonzero), np.int64)
        failures = _transform(draws, self.nonzero, self.d, self.c, uniforms, rejected)
        again = rejected[:failures]
        draws[self.nonzero[again]] = random.standard_gamma(self.d[again] + 1 / 3)
        return draws.reshape(self.shape)
