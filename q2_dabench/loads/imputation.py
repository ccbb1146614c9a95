"""Multiple imputation of the loads that were not measured.

A prediction from composition pulls the groups' loads together, and that error is the same for all
samples of a group. So each draw first takes the design's coefficients from their posterior, given
the measured loads, and only then adds noise per subject and per sample.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..runtime.arrays import Array
from ..stats.linear import independent_columns, least_squares
from ..stats.mixed import stratify
from ..study.design import Design
from ..study.errors import InputError
from .intervals import NORMAL_MARGIN
from .measurements import Loads
from .settings import UNMEASURED_SD

MIN_DF = 3
PRIOR_DF = 4  # How far a group's own variance is pulled towards the pooled one.
CORRELATIONS = np.linspace(0.01, 0.99, 50)


@dataclass(frozen=True)
class Imputations:
    logs: Array  # Draws by samples. Measured loads are the same in all.
    df: float  # The degrees of freedom behind the spread of the draws.
    basis: str  # What the groups' difference rests on: "measured", "imputed" or "assumed".


def _fitted(values: Array, x: Array) -> Array:
    """For all samples, from those that have a value."""
    known = np.isfinite(values)
    return x @ least_squares(values[None, known], x[known]).coefficients[0]


def _with_gaps_filled(values: Array, x: Array) -> Array:
    return np.where(np.isfinite(values), values, _fitted(values, x))


def _predictors(loads: Loads, design: Design) -> Array | None:
    """The regression's columns. None if the measured loads cannot tell the tested effect."""
    known, tested = np.isfinite(loads.measured), design.matrix[:, design.tested_columns]
    x = np.column_stack([design.nuisance, tested])
    if not independent_columns(x[known])[-tested.shape[1] :].all():
        return None
    predicted = np.isfinite(loads.held_out)
    if (predicted & known).sum() >= 0.5 * known.sum() and (predicted & ~known).any():
        guess = _with_gaps_filled(loads.held_out, x)
        x = np.column_stack([x, guess - guess.mean()])
    x = x[:, independent_columns(x[known])]
    return x if _residual_df(x, known, design) >= MIN_DF else None


def _residual_df(x: Array, known: Array, design: Design) -> int:
    """Where whole subjects are compared, they are what counts."""
    if design.subjects is None or design.is_paired:
        return int(known.sum()) - x.shape[1]
    return min(
        len(set(design.subjects[known])) - design.tested_columns.stop, known.sum() - x.shape[1]
    )


def _draw_scales(residuals: Array, groups: Array, random: np.random.Generator) -> Array:
    """Each sample's relative SD: loads often vary more among patients than among controls."""
    known = np.isfinite(residuals)
    squares = np.bincount(groups, np.where(known, residuals, 0) ** 2)
    df = np.maximum(np.bincount(groups, known) - 1, 0)
    pooled = squares.sum() / df.sum() + 1e-12
    variances = (squares + PRIOR_DF * pooled) / random.chisquare(df + PRIOR_DF)
    return np.sqrt(variances / variances.mean())[groups]


def _draw_ratio(y: Array, x: Array, subjects: Array, random: np.random.Generator) -> float:
    """The subjects' variance over the samples', from its restricted likelihood."""
    ratios = CORRELATIONS / (1 - CORRELATIONS)
    codes = np.unique(subjects, return_inverse=True)[1]
    deviance = stratify(np.tile(y - y.mean(), (len(ratios), 1)), x, codes).deviance(ratios)
    deviance = np.nan_to_num(deviance, neginf=0)  # Equal loads fit perfectly at every ratio.
    return float(random.choice(ratios, p=special.softmax(-deviance / 2)))


def _draw_from_regression(y: Array, x: Array, design: Design, random: np.random.Generator) -> Array:
    known = np.isfinite(y)
    groups = np.zeros(len(y), int) if design.is_numeric else design.tested.values
    scales = _draw_scales(y - _fitted(y, x), groups, random)
    scaled = (np.column_stack([x, y]) / scales[:, None])[known]
    subjects, ratio = np.arange(len(y)), 0.0
    if design.subjects is not None:
        subjects = design.subjects
        ratio = _draw_ratio(scaled[:, -1], scaled[:, :-1], subjects[known], random)

    # Taking away part of each subject's mean makes its samples independent.
    sizes = np.bincount(subjects, known)
    sums = np.column_stack([np.bincount(subjects[known], own, len(sizes)) for own in scaled.T])
    inflation = 1 + ratio * sizes
    taken = sums * ((1 - inflation**-0.5) / np.maximum(sizes, 1))[:, None]
    white = scaled - taken[subjects[known]]
    basis, triangle = np.linalg.qr(white[:, :-1])
    projected = basis.T @ white[:, -1]
    rss = np.sum(np.square(white[:, -1] - basis @ projected))
    sd = np.sqrt(rss / random.chisquare(len(white) - x.shape[1]))
    coefficients = np.linalg.solve(triangle, projected + random.normal(0, sd, len(projected)))

    shrunk = ratio / inflation
    own = random.normal(shrunk * (sums @ np.r_[-coefficients, 1]), sd * np.sqrt(shrunk))
    return x @ coefficients + scales * (own[subjects] + random.normal(0, sd, len(y)))


def _draw_around_predictions(loads: Loads, design: Design, random: np.random.Generator) -> Array:
    """Nothing shows how far off a whole group is, so it may be as far as one sample, or twofold."""
    sd = loads.interval_width / (2 * NORMAL_MARGIN)
    shifts = random.normal(0, max(sd, UNMEASURED_SD), max(len(design.tested.levels), 1))
    shared = shifts * design.matrix[:, 1] if design.is_numeric else shifts[design.tested.values]
    guess = _with_gaps_filled(np.fmax(loads.measured, loads.predicted), design.matrix)
    return guess + shared + random.normal(0, sd, len(guess))


def impute(loads: Loads, design: Design, times: int, random: np.random.Generator) -> Imputations:
    known = np.isfinite(loads.measured)
    if known.all():
        return Imputations(np.tile(loads.measured, (times, 1)), np.inf, "measured")
    x = _predictors(loads, design)
    if x is not None:
        draws = [_draw_from_regression(loads.measured, x, design, random) for _ in range(times)]
        df, basis = float(_residual_df(x, known, design)), "imputed"
    elif np.isfinite(loads.predicted).any():
        draws = [_draw_around_predictions(loads, design, random) for _ in range(times)]
        df, basis = np.inf, "assumed"
    else:
        raise InputError(
            f"The {known.sum()} measured loads are too few, or leave out a group, so they cannot "
            f"show how load changes with {design.tested.name!r}. Measure at least three samples "
            "(or subjects) in each group, or predict the others with a fitted load model."
        )
    return Imputations(np.where(known, loads.measured, draws), df, basis)
