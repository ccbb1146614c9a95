"""The effect-size adjustment of Kohnert and Kreutz: which features keep a difference.

In each replicate, a feature takes the p-value of one test of the template, chosen at random. It
differs with probability 1 - q, where q is that p-value adjusted by Benjamini and Hochberg's method.
"""

import numpy as np
from scipy import stats

from ..methods.registry import PAPER_METHODS
from ..methods.runner import Runner
from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..stats.pvalues import benjamini_hochberg
from ..study.errors import InputError
from ..study.options import Options
from .template import Template

# As in the authors' scripts: the tests, and the prevalence filters that are tried.
QUICK_METHODS = [m.name for m in PAPER_METHODS if m.name not in ("ancom-ii", "lefse", "corncob")]
ZERO_SHARES = np.arange(20, 101, 5) / 100
FEW_FEATURES = 10  # A filter must leave more than these.

STOREY_LAMBDA = 0.5  # Above it, p-values are taken to be those of null features.


def _presence_p(template: Template, seed: int) -> Array:
    """Fisher's test of each group against the rest, randomised to be uniform for rare features."""
    table = template.table
    random = stream(seed, "presence")
    groups = template.members
    if len(groups) == 2:
        groups = groups[1:]  # The two tests are the same.
    p_by_group = []
    for members in groups:
        occurrences = [table.values[:, members].getnnz(axis=1), table.occurrences]
        # Many features have the same two counts, and the law is slow to evaluate.
        (in_group, in_all), pair = np.unique(occurrences, axis=1, return_inverse=True)
        pair = pair.ravel()
        law = stats.hypergeom(len(table.samples), in_all, len(members))
        below = law.cdf(in_group)[pair] - random.random(len(pair)) * law.pmf(in_group)[pair]
        p_by_group.append(2 * np.minimum(below, 1 - below))
    sidak = 1 - (1 - np.min(p_by_group, axis=0)) ** len(groups)
    return np.clip(sidak, 0, 1)


def template_p_values(template: Template, seed: int) -> Array:
    """Tests by features. Features that the default filter removes get a test of presence."""
    of_presence = _presence_p(template, seed)
    try:
        study = template.study(Options(methods=QUICK_METHODS, random_seed=seed))
    except InputError:  # Too sparse or too shallow for the methods.
        return of_presence[None]
    runs = Runner(study.cohort.data, study.options).run(study.design)
    outcomes = [run.outcome for run in runs if run.outcome]
    kept = np.searchsorted(template.table.features, study.cohort.features)
    p = np.full((len(outcomes), len(of_presence)), np.nan)
    for row, outcome in zip(p, outcomes, strict=True):
        contrasts = len(outcome.p)
        row[kept] = np.minimum(np.fmin.reduce(outcome.p, axis=0) * contrasts, 1)  # Bonferroni.
    untested = np.isnan(p).all(axis=0)
    return np.vstack([p, np.where(untested, of_presence, np.nan)])


def _flagged(p: Array, random: np.random.Generator) -> Array:
    """Drawn by their adjusted p, then topped up to Storey's share of real differences."""
    flags = random.random(len(p)) > benjamini_hochberg(p)
    null_share = min(np.mean(p > STOREY_LAMBDA) / (1 - STOREY_LAMBDA), 1)
    shortfall = max(round(len(p) * (1 - null_share)) - flags.sum(), 0)
    unflagged = np.flatnonzero(~flags)
    by_evidence = unflagged[np.argsort(p[unflagged], kind="stable")]
    flags[by_evidence[:shortfall]] = True
    return flags


def _one_test_each(p_values: Array, random: np.random.Generator) -> Array:
    """Per feature, the p of a random test among those that gave one."""
    draws = random.random(p_values.shape)
    chosen = np.where(np.isnan(p_values), -1, draws).argmax(axis=0)
    return p_values[chosen, np.arange(len(chosen))]


def draw_differential(p_values: Array, template: Template, random: np.random.Generator) -> Array:
    """Of the prevalence filters, the one that flags most features is used."""
    p = _one_test_each(p_values, random)
    zero_share = 1 - template.table.occurrences / len(template.table.samples)
    best = np.zeros(len(p), bool)
    for limit in ZERO_SHARES:
        subset = np.flatnonzero(zero_share < limit)
        if len(subset) > FEW_FEATURES or limit == 1:
            flags = np.zeros(len(p), bool)
            flags[subset] = _flagged(p[subset], random)
            best = max(best, flags, key=np.sum)
    return best
