"""Builds the design from the metadata, or says why there is none."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..stats.linear import independent_columns
from .checks import MAX_CONTRASTS, MAX_GROUPS, require_at_most
from .columns import Variable, label, read_subjects, read_variable, require_complete
from .design import MIN_IN_GROUP, Design, repeated_subjects
from .errors import InputError, listing
from .options import Options


def find_level(variable: Variable, wanted: str | float, option: str) -> int:
    if label(wanted) in variable.levels:
        return variable.levels.index(label(wanted))
    # Readers of metadata turn '01' and '1.0' into 1.
    numbers = pd.to_numeric(pd.Series([*variable.levels, label(wanted)]), errors="coerce")
    same = np.flatnonzero(numbers[:-1] == numbers.iloc[-1])
    if len(same) == 1:
        return int(same[0])
    raise InputError(
        f"No analysed sample has the {option} {label(wanted)!r} in column {variable.name!r}. "
        f"Choose one of {listing(variable.levels, 20)}."
    )


def _check_groups(tested: Variable, dropped: int) -> None:
    after = f" after {dropped} samples were left out (see `min_depth`)" if dropped else ""
    if not np.ptp(tested.values):
        only = tested.levels[0] if tested.levels else label(tested.values[0])
        raise InputError(
            f"Column {tested.name!r} has only the value {only!r}{after}. "
            "Choose a column with two groups or more."
        )
    if tested.levels:
        sizes = zip(tested.levels, np.bincount(tested.values), strict=True)
        if small := [f"{level!r} ({size})" for level, size in sizes if size < MIN_IN_GROUP]:
            raise InputError(
                f"Column {tested.name!r} has groups of under three samples{after}: "
                f"{', '.join(small[:8])}. Merge them with others, or filter them out of the table."
            )


def _check_rank(design: Design) -> None:
    terms = (design.tested, *design.covariates)
    if constant := [term.name for term in design.covariates if not np.ptp(term.values)]:
        raise InputError(
            f"The covariate {listing(constant)} has one value in all analysed samples, so it is "
            "collinear with the intercept. Leave it out."
        )
    x = design.matrix
    if x.shape[1] > len(x) - 2:
        raise InputError(
            f"{listing(term.name for term in terms)} need {x.shape[1]} coefficients, too many for "
            f"{len(x)} samples. Use fewer covariates. A column of identifiers belongs in `subject`."
        )
    independent = independent_columns(x)
    if not independent.all():
        owners = np.array([None, *(term.name for term in terms for _ in term.columns.T)])
        first = np.flatnonzero(~independent)[0]
        weights = np.linalg.lstsq(x[:, :first], x[:, first], rcond=None)[0]
        others = dict.fromkeys(owners[1:first][np.abs(weights[1:]) > 1e-6])
        others.pop(owners[first], None)
        raise InputError(
            f"The covariate {owners[first]!r} is collinear with {listing(others)}: their effects "
            "cannot be told apart. Leave one of them out."
        )


def _check_subjects(design: Design, name: str | None) -> None:
    if design.subjects is None or design.is_paired:
        return
    if design.is_numeric:
        fewest, where = len(design.varies_within_subject), ""
    else:
        counts = [len(set(design.subjects[design.tested.values == code])) for code in
                  range(len(design.tested.levels))]  # fmt: skip
        fewest, where = min(counts), f" in group {design.tested.levels[np.argmin(counts)]!r}"
    if fewest < MIN_IN_GROUP:
        raise InputError(
            f"Column {name!r} has {fewest} subjects{where}. Comparing subjects needs three or "
            "more, however many samples each gave. Check that `subject` names the unit that was "
            "sampled repeatedly."
        )


def build_design(
    tested: Variable, rows: pd.DataFrame, options: Options, dropped: int = 0
) -> tuple[Design, int]:
    """The design of the analysed samples, and the reference level's code."""
    roles = [tested.name, *options.covariates, options.subject]
    if twice := [name for name in dict.fromkeys(roles) if roles.count(name) > 1]:
        raise InputError(
            f"Column {listing(twice)} has two roles among `column`, `covariates` and `subject`, "
            "which makes it collinear with itself. Keep one."
        )
    reference = 0
    if options.reference is not None:
        if not tested.levels:
            raise InputError(
                f"Column {tested.name!r} is numeric, so it has no reference level. "
                "Leave out `reference`, or name the column in `categorical`."
            )
        reference = find_level(tested, options.reference, "reference")
    _check_groups(tested, dropped)
    every_pair = combinations(range(max(len(tested.levels), 2)), 2)
    pairs = tuple(pair for pair in every_pair if options.all_pairs or reference in pair)
    covariates = tuple(
        read_variable(require_complete(rows[name], "covariate"), options)
        for name in sorted(options.covariates, key=str)
    )
    for term in (tested, *covariates):
        advice = "Merge some. A column of identifiers belongs in `subject`."
        require_at_most(len(term.levels), MAX_GROUPS, f"groups in {term.name!r}", advice)
    require_at_most(len(pairs), MAX_CONTRASTS, "pairs of groups", "Leave out `all_pairs`.")
    subjects = None
    if options.subject is not None:
        subjects = read_subjects(rows[options.subject], options)
    design = Design(tested, pairs, covariates, repeated_subjects(subjects))
    _check_rank(design)
    _check_subjects(design, options.subject)
    return design, reference
