"""corncob: beta-binomial regression with a Wald test of the mean.

The mean depends on the whole design, and the overdispersion on the tested column.
"""

import math

import numpy as np

from ..runtime.arrays import Array
from ..runtime.blocks import chosen_rows, per_row
from ..runtime.compiled import kernel
from ..stats.linear import invert, least_squares
from ..stats.pvalues import normal_p
from ..stats.small_systems import dot, factorise, solve
from ..stats.special import log_gamma_and_derivatives
from ..study.abundances import Abundances
from ..study.design import Design
from ..study.options import Options
from .outcome import Outcome, from_p

LOGIT_LIMIT = 18.02  # corncob keeps the overdispersion 1.5e-8 away from 0 and 1.


@kernel
def _likelihood(
    counts: Array,
    depths: Array,
    cells: tuple[Array, Array, Array],
    theta: Array,
    slope: Array,
    curvature: Array,
) -> float:
    """The log likelihood. Fills its gradient, and the lower triangle of minus its Hessian.

    `x @ theta` is the logit of the mean, and `z @ theta` that of the overdispersion. Each of their
    rows holds for a run of samples, up to one of `ends`.
    """
    (x, z, ends), q = cells, len(theta)
    for j in range(q):
        slope[j] = 0.0
        for k in range(q):
            curvature[j, k] = 0.0
    total, start = 0.0, 0
    for i in range(len(ends)):
        mean, spread = dot(x[i], theta), dot(z[i], theta)
        if not abs(spread) < LOGIT_LIMIT:
            return -math.inf
        mu, size = 1 / (1 + math.exp(-mean)), math.exp(-spread)
        a, b = mu * size, (1 - mu) * size
        at_a, at_b = log_gamma_and_derivatives(a), log_gamma_and_derivatives(b)
        at_size = log_gamma_and_derivatives(size)
        da = db = ds = ta = tb = ts = 0.0
        for s in range(start, ends[i]):
            hits = log_gamma_and_derivatives(a + counts[s]) if counts[s] > 0 else at_a
            misses = log_gamma_and_derivatives(b + depths[s] - counts[s])
            trials = log_gamma_and_derivatives(size + depths[s])
            total += (hits[0] - at_a[0]) + (misses[0] - at_b[0]) - (trials[0] - at_size[0])
            da, ta = da + (hits[1] - at_a[1]), ta + (hits[2] - at_a[2])
            db, tb = db + (misses[1] - at_b[1]), tb + (misses[2] - at_b[2])
            ds, ts = ds + (trials[1] - at_size[1]), ts + (trials[2] - at_size[2])
        start = ends[i]
        shift = a * (1 - mu)
        by_mean, by_spread = shift * (da - db), size * ds - a * da - b * db
        mean_mean = -(1 - 2 * mu) * by_mean - shift * shift * (ta + tb)
        mean_spread = by_mean + shift * (a * ta - b * tb)
        spread_spread = by_spread + size * size * ts - a * a * ta - b * b * tb
        for j in range(q):
            slope[j] += by_mean * x[i, j] + by_spread * z[i, j]
            with_x = mean_mean * x[i, j] + mean_spread * z[i, j]
            with_z = mean_spread * x[i, j] + spread_spread * z[i, j]
            for k in range(j + 1):
                curvature[j, k] += with_x * x[i, k] + with_z * z[i, k]
    return total


@kernel
def _fit_rows(
    counts: Array,
    depths: Array,
    cells: tuple[Array, Array, Array],
    thetas: Array,
    information: Array,
) -> None:
    """Newton steps, damped until they stay in a trust region and climb."""
    q = thetas.shape[1]
    slope, new_slope, step, trial = np.empty(q), np.empty(q), np.empty(q), np.empty(q)
    new_curvature, factor = np.empty((q, q)), np.empty((q, q))
    for feature in range(len(counts)):
        theta, curvature, radius = thetas[feature], information[feature], 2.0
        value = _likelihood(counts[feature], depths, cells, theta, slope, curvature)
        for _ in range(100):
            damping = 0.0
            while damping < 1e30:
                for j in range(q):
                    step[j] = slope[j]
                    for k in range(j + 1):
                        factor[j, k] = curvature[j, k]
                    factor[j, j] += damping
                if not math.isnan(factorise(factor)):
                    solve(factor, step)
                    if dot(step, step) <= radius * radius:
                        break
                damping = max(2 * damping, 1e-6)
            if not dot(step, slope) > 1e-8:
                break
            for j in range(q):
                trial[j] = theta[j] + step[j]
            new_value = _likelihood(counts[feature], depths, cells, trial, new_slope, new_curvature)
            if new_value > value:
                value, radius = new_value, min(2 * radius, 4.0)
                for j in range(q):
                    theta[j], slope[j] = trial[j], new_slope[j]
                    for k in range(j + 1):
                        curvature[j, k] = new_curvature[j, k]
            else:
                radius = math.sqrt(dot(step, step)) / 4


def prepare(data: Abundances) -> Abundances:
    return data


def test(data: Abundances, design: Design, options: Options) -> Outcome:
    # A feature that a whole level lacks has no finite estimate.
    fitted = ~design.misses_a_level(data.present) & (data.present.sum(axis=1) > 1)
    # Equal rows in a run share their special functions.
    order = np.lexsort(design.matrix.T)
    mean_x, depths = design.matrix[order], data.depths[order]
    spread_x = mean_x[:, : design.tested_columns.stop]
    p = mean_x.shape[1]
    x = np.ascontiguousarray(np.hstack([mean_x, 0 * spread_x]))
    z = np.ascontiguousarray(np.hstack([0 * mean_x, spread_x]))

    ends = np.append(np.flatnonzero(np.diff(x, axis=0).any(axis=1)) + 1, len(x))
    cells = x[ends - 1], z[ends - 1], ends
    groups = np.ones((len(x), 1)) if design.is_numeric else spread_x

    def fit(counts: Array) -> tuple[Array, Array]:
        counts, thetas = counts.take(order, axis=1), np.zeros((len(counts), x.shape[1]))
        shares = least_squares(counts / depths, groups).coefficients @ groups.T
        logits = np.log(shares / (1 - shares))
        thetas[:, : groups.shape[1]] = least_squares(logits, groups).coefficients
        information = np.empty((*thetas.shape, x.shape[1]))
        _fit_rows(counts, depths, cells, thetas, information)
        return thetas, information

    thetas, information = per_row(fit, chosen_rows(data.counts, fitted))

    # An overdispersion at the binomial limit has no information left. It drops out as aliased.
    covariance, aliased, _ = invert(information + np.tril(information, -1).swapaxes(1, 2))
    contrasts = design.contrasts(x)
    effect = np.where(aliased[:, :p].any(axis=1), np.nan, contrasts @ thetas.T)
    se = np.sqrt(np.einsum("ci,fij,cj->cf", contrasts, covariance, contrasts))
    return from_p(effect, effect / se, normal_p(effect / se), options.alpha, se=se).to_all_features(
        fitted
    )
