"""Special functions for compiled loops, where SciPy's cannot be cached or underflow."""

import math

from ..runtime.compiled import kernel

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


@kernel
def add_log(logs: float, product: float, value: float) -> tuple[float, float]:
    """Adds log(value) to a sum held as `logs + log(product)`, so that one logarithm serves many."""
    product *= value
    if 1e-100 < product < 1e100:
        return logs, product
    return logs + math.log(product), 1.0


@kernel
def log_gamma_and_derivatives(x: float) -> tuple[float, float, float]:
    """Log gamma, digamma and trigamma by Stirling's series, to about 1e-11."""
    value, first, second = 0.0, 0.0, 0.0
    if x < 7:
        product = 1.0
        while x < 7:
            reciprocal = 1 / x
            product *= x
            first -= reciprocal
            second += reciprocal * reciprocal
            x += 1
        value = -math.log(product)
    log, r = math.log(x), 1 / x
    s = r * r
    value += (x - 0.5) * log - x + HALF_LOG_TWO_PI
    value += r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s * (1 / 1188)))))
    first += log - r / 2
    first -= s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s * (1 / 132)))))
    second += r + s / 2 + r * s * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s * (1 / 30))))
    return value, first, second


@kernel
def _log_gamma_tail(x: float, shape: float, log_gamma: float, upper: bool) -> tuple[float, float]:
    """The log of a gamma tail probability, and its derivative with respect to log x."""
    log_density = shape * math.log(x) - x - log_gamma
    direct_is_upper = x > shape + 3
    if direct_is_upper:  # Legendre's continued fraction, by its convergents.
        b = x + 1 - shape
        top, bottom, last_top, last_bottom = 1.0, b, 0.0, 1.0
        for k in range(1, 10_000):
            a, b = k * (shape - k), b + 2
            top, last_top = b * top + a * last_top, top
            bottom, last_bottom = b * bottom + a * last_bottom, bottom
            if abs(top * last_bottom - last_top * bottom) < 1e-10 * abs(top * last_bottom):
                break
            if abs(bottom) > 1e100:
                top, last_top, last_bottom = top / bottom, last_top / bottom, last_bottom / bottom
                bottom = 1.0
        ratio = top / bottom
    else:
        term = ratio = 1 / shape
        denominator = shape
        while term > 1e-11 * ratio:
            denominator += 1
            term *= x / denominator
            ratio += term
    sign = -1.0 if upper else 1.0
    if direct_is_upper == upper:
        return log_density + math.log(ratio), sign / ratio
    density = math.exp(log_density)
    tail = 1 - density * ratio
    return math.log(tail), sign * density / tail


@kernel
def match_gamma_quantile(x: float, shape: float, new_shape: float, new_log_gamma: float) -> float:
    """The point of a unit-scale gamma with `new_shape` that has x's tail probability."""
    upper = x >= shape
    target, _ = _log_gamma_tail(x, shape, math.lgamma(shape), upper)
    if upper:
        guess = new_shape + (x - shape) * ((new_shape + x) / (shape + x)) ** 0.5
    else:
        guess = new_shape * (x / shape) ** math.sqrt(shape / new_shape)
    for _ in range(100):
        if guess < 1e-200:
            return 0.0
        value, slope = _log_gamma_tail(guess, new_shape, new_log_gamma, upper)
        step = (target - value) / slope
        halley = 1 + 0.5 * step * (new_shape - guess - slope)
        if 0.5 < halley < 2:
            step /= halley
        guess *= math.exp(min(max(step, -30.0 if not upper else -2.0), 2.0))
        if abs(step) * (1 + abs(slope)) < 5e-3:  # Convergence is cubic, so 1e-7 is left.
            break
    return guess
