"""Special functions for compiled loops, where SciPy's cannot be cached or underflow."""

import math

from ..runtime.compiled import kernel

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
HUGE = 1e100  # Running products are rescaled here, far enough from overflow for one more factor.
STIRLING_FROM = 7  # From here, the first omitted term of each series is about 1e-11 or less.
FRACTION_BEYOND_SHAPE = 3  # Both forms of a gamma tail hold here. The choice is one of speed.
FRACTION_TOLERANCE = 1e-10
SERIES_TOLERANCE = 1e-11
MAX_FRACTION_TERMS = 10_000
MAX_QUANTILE_STEPS = 100
QUANTILE_TOLERANCE = 5e-3  # Convergence is cubic, so about 1e-7 is left after such a step.
NEGLIGIBLE_QUANTILE = 1e-200
# In log x. A lower tail's log is nearly straight in it, so a long step down is safe there.
MAX_STEP = 2.0
MAX_STEP_DOWN_LOWER_TAIL = 30.0


@kernel
def add_log(logs: float, product: float, value: float) -> tuple[float, float]:
    """Adds log(value) to a sum held as `logs + log(product)`, so that one logarithm serves many."""
    product *= value
    if 1 / HUGE < product < HUGE:
        return logs, product
    return logs + math.log(product), 1.0


@kernel
def log_gamma_and_derivatives(x: float) -> tuple[float, float, float]:
    """Log gamma, digamma and trigamma by Stirling's series (Abramowitz and Stegun, chapter 6)."""
    log_gamma = digamma = trigamma = 0.0
    if x < STIRLING_FROM:  # Step up, by gamma(x + 1) = x gamma(x).
        product = 1.0
        while x < STIRLING_FROM:
            reciprocal = 1 / x
            product *= x
            digamma -= reciprocal
            trigamma += reciprocal * reciprocal
            x += 1
        log_gamma = -math.log(product)
    log_x = math.log(x)
    r = 1 / x
    s = r * r
    log_gamma += (x - 0.5) * log_x - x + HALF_LOG_TWO_PI
    log_gamma += r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s * (1 / 1188)))))
    digamma += log_x - r / 2
    digamma -= s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s * (1 / 132)))))
    trigamma += r + s / 2 + r * s * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s * (1 / 30))))
    return log_gamma, digamma, trigamma


@kernel
def _upper_tail_ratio(x: float, shape: float) -> float:
    """A gamma's upper tail over the density of log x: Legendre's continued fraction."""
    b = x + 1 - shape
    top, last_top = 1.0, 0.0
    bottom, last_bottom = b, 1.0
    for k in range(1, MAX_FRACTION_TERMS):
        a = k * (shape - k)
        b += 2
        top, last_top = b * top + a * last_top, top
        bottom, last_bottom = b * bottom + a * last_bottom, bottom
        if abs(top * last_bottom - last_top * bottom) < FRACTION_TOLERANCE * abs(top * last_bottom):
            break
        if abs(bottom) > HUGE:
            top /= bottom
            last_top /= bottom
            last_bottom /= bottom
            bottom = 1.0
    return top / bottom


@kernel
def _lower_tail_ratio(x: float, shape: float) -> float:
    """The same of the lower tail: the sum of x^k / (shape (shape + 1) ... (shape + k))."""
    term = total = 1 / shape
    denominator = shape
    while term > SERIES_TOLERANCE * total:
        denominator += 1
        term *= x / denominator
        total += term
    return total


@kernel
def _log_gamma_tail(x: float, shape: float, log_gamma: float, upper: bool) -> tuple[float, float]:
    """The log of a gamma tail probability, and its derivative with respect to log x."""
    log_density = shape * math.log(x) - x - log_gamma
    ratio_is_upper = x > shape + FRACTION_BEYOND_SHAPE
    ratio = _upper_tail_ratio(x, shape) if ratio_is_upper else _lower_tail_ratio(x, shape)
    sign = -1.0 if upper else 1.0
    if ratio_is_upper == upper:
        return log_density + math.log(ratio), sign / ratio
    density = math.exp(log_density)
    tail = 1 - density * ratio
    return math.log(tail), sign * density / tail


@kernel
def match_gamma_quantile(x: float, shape: float, new_shape: float, new_log_gamma: float) -> float:
    """The point of a unit-scale gamma with `new_shape` that has x's tail probability.

    By Halley's method, on the log of the tail as a function of the log of the point.
    """
    upper = x >= shape
    target, _ = _log_gamma_tail(x, shape, math.lgamma(shape), upper)
    # Near the mean, both guesses keep the number of SDs. The lower one stays positive.
    if upper:
        guess = new_shape + (x - shape) * ((new_shape + x) / (shape + x)) ** 0.5
    else:
        guess = new_shape * (x / shape) ** math.sqrt(shape / new_shape)
    max_step_down = MAX_STEP if upper else MAX_STEP_DOWN_LOWER_TAIL
    for _ in range(MAX_QUANTILE_STEPS):
        if guess < NEGLIGIBLE_QUANTILE:
            return 0.0
        value, slope = _log_gamma_tail(guess, new_shape, new_log_gamma, upper)
        step = (target - value) / slope
        bend_over_slope = new_shape - guess - slope
        correction = 1 + 0.5 * step * bend_over_slope
        if 0.5 < correction < 2:  # Further out, Newton's plain step is the safer.
            step /= correction
        guess *= math.exp(min(max(step, -max_step_down), MAX_STEP))
        if abs(step) * (1 + abs(slope)) < QUANTILE_TOLERANCE:
            break
    return guess
