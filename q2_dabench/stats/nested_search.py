"""The REML deviance of two nested random intercepts, and the search for its minimum.

`a` and `b` are the subjects' and the clusters' variance over the residual variance. A subject with
s samples has the weight w = 1 / (1 + a s), as in `mixed`. Over the subjects of a cluster, let t be
the sum of w s, and u the sum of w times the subject's sums of [x, y]. By Sherman and Morrison's
formula, the cluster takes b u u' / (1 + b t) from the moments, and adds ln(1 + b t) to ln det(V).

The search is Newton's, on ln(1 + ratio * the size of the level's largest unit). That is 0 where the
variance is, and the deviance of a balanced design is nearly convex in it.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array
from ..runtime.compiled import kernel
from .mixed import MAX_CORRELATION, profiled_deviance
from .small_systems import dot
from .special import add_log

# Each pair of these is tried first, against local minima. A flat deviance leaves the first.
STARTING_RATIOS = (1.0, 0.0, 10.0)
HIGHEST = -math.log(1 - MAX_CORRELATION)
DIFFERENCE = 1e-3  # The step of the finite differences.
LAST_STEP = 1e-3  # Newton's next step would be about its square.
LONGEST_STEP = 2.0  # A factor of 7 in a variance. The quadratic model holds no further.
MAX_STEPS = 50
FLAT = 1e-9  # Deviances of up to 1e5, to 14 digits, cannot be told apart more finely.
LEAST_CURVATURE = FLAT / DIFFERENCE**2


class Reduced(NamedTuple):
    """Features first. Without clusters, `sums` and `cluster_of` have no subjects."""

    moments: Array  # These three are those of `Strata`.
    sizes: Array
    subjects: Array
    sums: Array  # By subject: of [x, y], and last the number of samples.
    cluster_of: Array  # Per subject, for all features.
    largest: Array  # The samples of the largest subject and cluster, for all features.


class _Scratch(NamedTuple):
    pooled: Array
    squares: Array
    weight_of_size: Array
    cluster_sums: Array  # u and t, by cluster.
    shrunk: Array


@kernel
def fill_subject_sums(y: Array, seen: Array, x: Array, subjects: Array, sums: Array) -> None:
    p = x.shape[1]
    for f in range(len(y)):
        for i in range(len(x)):
            if seen[f, i]:
                for j in range(p):
                    sums[f, subjects[i], j] += x[i, j]
                sums[f, subjects[i], p] += y[f, i]
                sums[f, subjects[i], p + 1] += 1


@kernel
def _scratch(data: Reduced) -> _Scratch:
    q = data.moments.shape[2]
    clusters = data.cluster_of.max() + 1 if len(data.cluster_of) else 0
    return _Scratch(
        np.empty((q, q)),
        np.empty(q),
        np.empty(int(data.sizes[-1]) + 1),
        np.empty((q + 1, clusters)),
        np.empty(clusters),
    )


@kernel
def _remove_clusters(sums: Array, cluster_of: Array, b: float, scratch: _Scratch) -> float:
    """Take the clusters' part from the pooled moments. Returns their part of ln det(V)."""
    pooled, _, weight_of_size, u, shrunk = scratch
    q = len(pooled)
    u[:] = 0.0
    for subject in range(len(sums)):
        size = int(sums[subject, q])
        if size:
            weight = weight_of_size[size]
            cluster = np.uint64(cluster_of[subject])  # Unsigned, so Numba checks no sign.
            for j in range(q + 1):
                u[j, cluster] += weight * sums[subject, j]
    logs, product = 0.0, 1.0
    for c in range(len(shrunk)):
        logs, product = add_log(logs, product, 1 + b * u[q, c])
    for j in range(q):
        for c in range(len(shrunk)):
            shrunk[c] = b * u[j, c] / (1 + b * u[q, c])
        for k in range(j + 1):
            pooled[j, k] -= dot(shrunk, u[k])
    return logs + math.log(product)


@kernel
def _pool(data: Reduced, f: int, a: float, b: float, scratch: _Scratch) -> tuple[float, float]:
    """Fill the lower triangle of [x, y]'W[x, y]. Returns the number of samples, and ln det(V)."""
    pooled = scratch.pooled
    pooled[:] = 0.0
    n = logs = 0.0
    for s in range(len(data.sizes)):
        if s and not data.subjects[f, s]:
            continue
        size = data.sizes[s]
        n += data.subjects[f, s] * size
        logs += data.subjects[f, s] * math.log(1 + a * size)
        weight = 1 / (1 + a * size)
        scratch.weight_of_size[int(size)] = weight
        for j in range(len(pooled)):
            for k in range(j + 1):
                pooled[j, k] += weight * data.moments[f, s, j, k]
    if b:
        logs += _remove_clusters(data.sums[f], data.cluster_of, b, scratch)
    return n, logs


@kernel
def fill_fits(data: Reduced, ratios: Array, moments: Array, deviances: Array) -> None:
    """For each feature and each of its pairs of ratios. Of the moments, the lower triangle."""
    scratch = _scratch(data)
    for f in range(len(ratios)):
        for point in range(ratios.shape[1]):
            n, logs = _pool(data, f, ratios[f, point, 0], ratios[f, point, 1], scratch)
            for j in range(len(scratch.pooled)):
                for k in range(j + 1):
                    moments[f, point, j, k] = moments[f, point, k, j] = scratch.pooled[j, k]
            deviances[f, point] = profiled_deviance(scratch.pooled, n, logs, scratch.squares)


@kernel
def _deviance(data: Reduced, f: int, inner: float, outer: float, scratch: _Scratch) -> float:
    """At a point on the scale of the search."""
    a = math.expm1(inner) / data.largest[0]
    b = math.expm1(outer) / data.largest[1]
    n, logs = _pool(data, f, a, b, scratch)
    return profiled_deviance(scratch.pooled, n, logs, scratch.squares)


@kernel
def _slope_and_curvature(below: float, at: float, above: float) -> tuple[float, float]:
    return (above - below) / (2 * DIFFERENCE), (above - 2 * at + below) / DIFFERENCE**2


@kernel
def _is_held(position: float, slope: float) -> bool:
    """Whether the way downhill leads out of bounds."""
    return (position <= 0 and slope > 0) or (position >= HIGHEST and slope < 0)


@kernel
def _downhill(slope: float, curvature: float) -> float:
    """Newton's step along one direction, turned round if the deviance is concave there."""
    step = -slope / max(abs(curvature), LEAST_CURVATURE)
    return min(max(step, -LONGEST_STEP), LONGEST_STEP)


@kernel
def _newton_step(
    data: Reduced, f: int, inner: float, outer: float, at: float, scratch: _Scratch
) -> tuple[float, float]:
    inner_below = _deviance(data, f, inner - DIFFERENCE, outer, scratch)
    inner_above = _deviance(data, f, inner + DIFFERENCE, outer, scratch)
    g1, h11 = _slope_and_curvature(inner_below, at, inner_above)
    if not len(data.cluster_of):
        return _downhill(g1, h11), 0.0
    outer_below = _deviance(data, f, inner, outer - DIFFERENCE, scratch)
    outer_above = _deviance(data, f, inner, outer + DIFFERENCE, scratch)
    g2, h22 = _slope_and_curvature(outer_below, at, outer_above)
    if _is_held(inner, g1) or _is_held(outer, g2):
        return _downhill(g1, h11), _downhill(g2, h22)

    both_above = _deviance(data, f, inner + DIFFERENCE, outer + DIFFERENCE, scratch)
    h12 = (both_above - inner_above - outer_above + at) / DIFFERENCE**2
    # Along the Hessian's two eigenvectors, the steps are independent.
    angle = math.atan2(2 * h12, h11 - h22) / 2
    cos = math.cos(angle)
    sin = math.sin(angle)
    larger = h11 * cos**2 + 2 * h12 * cos * sin + h22 * sin**2
    first = _downhill(g1 * cos + g2 * sin, larger)
    second = _downhill(g2 * cos - g1 * sin, h11 + h22 - larger)
    inner_step = first * cos - second * sin
    outer_step = first * sin + second * cos
    if _is_held(inner, -inner_step) or _is_held(outer, -outer_step):
        return _downhill(g1, h11), _downhill(g2, h22)
    return inner_step, outer_step


@kernel
def _bounded(position: float) -> float:
    return min(max(position, 0.0), HIGHEST)


@kernel
def _descend(
    data: Reduced, f: int, inner: float, outer: float, scratch: _Scratch
) -> tuple[float, float]:
    """Newton steps, each halved until it lowers the deviance."""
    at = _deviance(data, f, inner, outer, scratch)
    for _ in range(MAX_STEPS):
        inner_step, outer_step = _newton_step(data, f, inner, outer, at, scratch)
        if not math.isfinite(at + inner_step + outer_step):  # A perfect fit.
            break
        while True:
            new_inner = _bounded(inner + inner_step)
            new_outer = _bounded(outer + outer_step)
            if max(abs(new_inner - inner), abs(new_outer - outer)) < LAST_STEP:
                return new_inner, new_outer
            trial = _deviance(data, f, new_inner, new_outer, scratch)
            if trial < at - FLAT:
                break
            inner_step /= 2
            outer_step /= 2
        inner = new_inner
        outer = new_outer
        at = trial
    return inner, outer


@kernel
def _best_start(data: Reduced, f: int, scratch: _Scratch) -> tuple[float, float]:
    lowest = math.inf
    best = (0.0, 0.0)
    for a in STARTING_RATIOS:
        for b in STARTING_RATIOS:
            if b and not len(data.cluster_of):
                continue
            n, logs = _pool(data, f, a, b, scratch)
            deviance = profiled_deviance(scratch.pooled, n, logs, scratch.squares)
            if deviance < lowest - FLAT:
                lowest = deviance
                best = (a, b)
    return best


@kernel
def improve_ratios(data: Reduced, ratios: Array) -> None:
    """Overwrite each feature's a and b with the REML estimates. NaN asks for a fresh start."""
    scratch = _scratch(data)
    for f in range(len(ratios)):
        a = ratios[f, 0]
        b = ratios[f, 1]
        if math.isnan(a):
            a, b = _best_start(data, f, scratch)
        inner = math.log1p(a * data.largest[0])
        outer = math.log1p(b * data.largest[1])
        inner, outer = _descend(data, f, inner, outer, scratch)
        ratios[f, 0] = math.expm1(inner) / data.largest[0]
        ratios[f, 1] = math.expm1(outer) / data.largest[1]
