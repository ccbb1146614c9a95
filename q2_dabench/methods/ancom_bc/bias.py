"""What ANCOM-BC and ANCOM-BC2 share: the sandwich variance and the bias of a coefficient."""

import math

import numpy as np

from ...runtime.arrays import Array
from ...runtime.compiled import kernel
from ...stats.linear import contrast_variance, invert, weighted_gram

ROUNDING = 1e-24  # A smaller variance is that of a perfect fit.


def sandwich(squares: Array, x: Array, added: Array | float = 0) -> Array:
    """From the squared residuals, dense or sparse."""
    bread = invert((x.T @ x)[None])[0]
    return bread @ (weighted_gram(squares, x) + added) @ bread


@kernel
def _extra_variance(squares: Array, variances: Array, weights: Array, kappa: float) -> float:
    """Maximise a component's weighted likelihood over the variance that it adds."""
    for _ in range(50):
        slope = observed = expected = 0.0
        for i in range(len(squares)):
            precision = 1 / (variances[i] + kappa)
            weight, ratio = weights[i] * precision, squares[i] * precision
            slope += weight * (ratio - 1)
            observed += weight * precision * (2 * ratio - 1)
            expected += weight * precision
        if not expected > 0:
            break
        previous, kappa = kappa, max(kappa + slope / max(observed, expected / 2), 0.0)
        if abs(kappa - previous) <= 1e-4 * kappa:
            break
    return kappa


@kernel
def _fit_mixture(beta: Array, variances: Array, shares: Array, means: Array, kappas: Array) -> None:
    """EM for unchanged, lowered and raised features. `means` is the bias, then two shifts."""
    m = len(beta)
    membership, squares = np.empty((3, m)), np.empty(m)
    for _ in range(100):
        bias = means[0]
        for i in range(m):
            total = 0.0
            for c in range(3):
                precision = 1 / (variances[i] + kappas[c])
                distance = beta[i] - bias - (means[c] if c else 0.0)
                density = math.exp(-0.5 * distance * distance * precision) * math.sqrt(precision)
                membership[c, i] = shares[c] * density
                total += membership[c, i]
            for c in range(3):
                membership[c, i] = membership[c, i] / total if total > 0 else 0.0
        change = all_pull = all_weight = 0.0
        for c in range(3):
            shift = means[c] if c else 0.0
            members = pull = weight = 0.0
            for i in range(m):
                distance, precision = beta[i] - bias - shift, 1 / (variances[i] + kappas[c])
                squares[i] = distance * distance
                members += membership[c, i]
                pull += membership[c, i] * precision * distance
                weight += membership[c, i] * precision
            all_pull, all_weight = all_pull + pull, all_weight + weight
            change += (members / m - shares[c]) ** 2
            shares[c] = members / m
            if c:
                moved = shift + pull / weight if weight > 0 else 0.0
                means[c] = min(moved, 0.0) if c == 1 else max(moved, 0.0)
                kappa = _extra_variance(squares, variances, membership[c], kappas[c])
                change += (means[c] - shift) ** 2 + (kappa - kappas[c]) ** 2
                kappas[c] = kappa
        means[0] += all_pull / all_weight
        if change + (means[0] - bias) ** 2 <= 1e-10:
            break


def estimate_bias(beta: Array, variances: Array) -> tuple[float, float]:
    """The shift that all features' coefficients share, and its variance."""
    usable = np.isfinite(beta) & (variances > ROUNDING)
    beta, variances = beta[usable], variances[usable]
    if not len(beta):
        raise ValueError("No feature has an estimate from which to learn the bias.")
    low, first, third, high = np.quantile(beta, [0.125, 0.25, 0.75, 0.875])
    middle, tails = beta[(beta >= first) & (beta <= third)], (beta[beta < low], beta[beta > high])
    parts = zip((middle, *tails), (beta.mean(), beta.min(), beta.max()), strict=True)
    means = np.array([part.mean() if len(part) else otherwise for part, otherwise in parts])
    kappas = np.array([0.0, *((len(tail) > 1 and tail.var(ddof=1)) or 1 for tail in tails)])
    shares = np.array([0.75, 0.125, 0.125])
    _fit_mixture(beta, variances, shares, means, kappas)
    low, high = np.quantile(beta, [shares[1], 1 - shares[2]])
    total = variances + kappas[1] * (beta < low) + kappas[2] * (beta >= high)
    return means[0], 1 / np.sum(1 / total)


def corrected(
    coefficients: Array, covariance: Array, contrasts: Array
) -> tuple[Array, Array, Array]:
    """Per contrast: estimates less their bias, their variances, and the variance of the bias."""
    effects = contrasts @ coefficients.T
    variances = contrast_variance(covariance, contrasts)
    bias = np.array([estimate_bias(*pair) for pair in zip(effects, variances, strict=True)])
    return effects - bias[:, :1], variances, bias[:, 1:]
