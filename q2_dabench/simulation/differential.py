"""The effect-size adjustment: which features keep a difference between the groups."""

import numpy as np
from scipy import stats

from ..methods.registry import PAPER_METHODS
from ..methods.runner import Runner
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..stats.pvalues import benjamini_hochberg
from ..study.cohort import build_cohort
from ..study.columns import as_labels
from ..study.design_checks import build_design
from ..study.errors import InputError
from ..study.inputs import Inputs
from ..study.options import Options
from .template import Template

QUICK_METHODS = [m.name for m in PAPER_METHODS if m.name not in ("ancom-ii", "lefse", "corncob")]
ZERO_SHARES = np.arange(20, 101, 5) / 100


def _presence_p(template: Template, seed: int) -> Array:
    """Fisher's test of each group against the rest, randomised to be uniform for rare features."""
    table, random = template.table, stream(seed, "presence")
    tails = []
    for members in template.members[len(template.members) == 2 :]:
        seen = [table.values[:, members].getnnz(axis=1), table.occurrences]
        (own, total), inverse = np.unique(seen, axis=1, return_inverse=True)
        law, cell = stats.hypergeom(len(table.samples), total, len(members)), inverse.ravel()
        below = law.cdf(own)[cell] - random.random(len(cell)) * law.pmf(own)[cell]
        tails.append(2 * np.minimum(below, 1 - below))
    return np.clip(1 - (1 - np.min(tails, axis=0)) ** len(tails), 0, 1)


def template_p_values(template: Template, seed: int) -> Array:
    """Tests by features. Features that the default filter removes get a test of presence."""
    column, features = template.groups.name, template.table.features
    options = Options(methods=QUICK_METHODS, random_seed=seed)
    try:
        cohort = build_cohort(Inputs(template.table, template.metadata, None), [column], options)
        design = build_design(as_labels(cohort.metadata[column]), cohort.metadata, options, 0)[0]
    except InputError:  # Too sparse or too shallow for the methods.
        return _presence_p(template, seed)[None]
    outcomes = [run.outcome for run in Runner(cohort.data, options).run(design) if run.outcome]
    p = np.full((len(outcomes) + 1, len(features)), np.nan)
    for row, outcome in zip(p, outcomes, strict=False):
        smallest = np.fmin.reduce(outcome.p, axis=0)
        row[np.searchsorted(features, cohort.features)] = np.minimum(smallest * len(outcome.p), 1)
    p[-1] = np.where(np.isnan(p).all(axis=0), _presence_p(template, seed), np.nan)
    return p


def _flagged(p: Array, random: np.random.Generator) -> Array:
    """Drawn by their adjusted p, then topped up to Storey's share of real differences."""
    flags = random.random(len(p)) > benjamini_hochberg(p)
    expected = round(len(p) * (1 - min(np.mean(p > 0.5) / 0.5, 1)))
    unflagged = np.flatnonzero(~flags)
    flags[unflagged[np.argsort(p[unflagged], kind="stable")[: max(expected - flags.sum(), 0)]]] = (
        True
    )
    return flags


def draw_differential(p_values: Array, template: Template, random: np.random.Generator) -> Array:
    """One test's p per feature. Of the prevalence filters, the one that flags most is used."""
    tested = ~np.isnan(p_values)
    p = np.take_along_axis(p_values, (random.random(tested.shape) + tested).argmax(0)[None], 0)[0]
    zeros = 1 - template.table.occurrences / len(template.table.samples)
    best = np.zeros(len(p), bool)
    for limit in ZERO_SHARES:
        subset = np.flatnonzero(zeros < limit)
        if len(subset) > 10 or limit == 1:
            flags = np.zeros(len(p), bool)
            flags[subset] = _flagged(p[subset], random)
            best = max(best, flags, key=np.sum)
    return best
