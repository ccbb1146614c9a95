"""Two nested random intercepts, against lmerTest."""

import numpy as np
import pytest

from q2_dabench.stats.mixed import satterthwaite, stratify
from q2_dabench.stats.nested import Nesting, fit_nested
from q2_dabench.study.columns import Variable
from q2_dabench.study.design import Design

from ..helpers import require_r

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# The SDs of subjects and of clusters, one pair a feature.
SDS = np.array([(0, 0), (0, 1), (1, 0), (0.3, 0.3), (1, 1), (5, 0.5), (0.5, 5), (20, 20)])
LMER = """function(y, arm, visit, age, subject, cluster, fixed) {
    formula <- as.formula(paste("y ~", fixed, "+ (1 | cluster / subject)"))
    control <- lme4::lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9))
    fit <- suppressWarnings(suppressMessages(lmerTest::lmer(formula, control = control)))
    c(tail(coef(summary(fit)), 1)[, -4], tail(fitted(fit), 1))
}"""


def draw(random, balanced):
    cluster_of = np.repeat(np.arange(10), 2 if balanced else random.integers(1, 6, 10))
    sizes = 3 if balanced else random.choice([1, 2, 3, 9], len(cluster_of))
    subjects = random.permutation(np.repeat(np.arange(len(cluster_of)), sizes))
    clusters = cluster_of[subjects]
    y = random.normal(size=(len(SDS), len(subjects)))
    for sds, codes in zip(SDS.T, (subjects, clusters), strict=True):
        y += sds[:, None] * random.normal(size=(len(SDS), codes.max() + 1))[:, codes]
    return y, subjects, clusters


def groups(name, codes):
    return Variable(name, codes, ("a", "b"))


@pytest.mark.parametrize("balanced, lost", [(True, 0), (False, 0), (False, 0.3)])
@pytest.mark.parametrize("tested", ["clusters", "subjects", "samples", "interaction"])
def test_matches_lmertest(balanced, lost, tested):
    r = require_r("lmerTest")
    random = np.random.default_rng(1)
    y, subjects, clusters = draw(random, balanced)
    visit = random.integers(2, size=len(subjects))
    age = random.normal(size=len(subjects))
    arm = {"subjects": subjects % 2, "samples": visit}.get(tested, clusters % 2)
    seen = random.random(y.shape) >= lost
    design = Design(
        groups("arm", arm),
        covariates=(Variable("age", age, ()),),
        subjects=subjects,
        clusters=clusters,
        modifier=groups("visit", visit) if tested == "interaction" else None,
    )
    ours = design.estimate(y, seen if lost else None)

    lmer = r.r(LMER)
    fixed = "age + arm * visit" if design.modifier else "age + arm"
    columns = (arm, visit, age, subjects, clusters)
    effect, se, df, p, last_fitted = np.transpose(
        [
            list(lmer(*(r.FloatVector(values[kept]) for values in (row, *columns)), fixed))
            for row, kept in zip(y, seen, strict=True)
        ]
    )
    np.testing.assert_allclose(ours.effect[0] / se, effect / se, atol=1e-4)
    np.testing.assert_allclose(ours.se[0], se, rtol=1e-4)
    np.testing.assert_allclose(ours.df[0], df, rtol=1e-3)
    np.testing.assert_allclose(ours.p[0], p, rtol=1e-3)

    nesting = Nesting.of(subjects, clusters)
    fit = fit_nested(y, design.matrix, nesting, seen)
    fitted = fit.fixed.coefficients @ design.matrix.T
    sizes = nesting.in_subject @ seen.T
    sums = nesting.in_subject @ np.where(seen, y - fitted, 0).T
    fitted += nesting.intercepts(fit.ratios, sizes, sums)[subjects].T
    last = [row[kept][-1] for row, kept in zip(fitted, seen, strict=True)]
    np.testing.assert_allclose(last, last_fitted, atol=1e-3)


def test_without_clusters_it_is_the_model_of_one_level():
    y, subjects, _ = draw(np.random.default_rng(2), balanced=False)
    x = np.column_stack([np.ones(len(subjects)), subjects % 2])
    contrast = np.array([[0.0, 1]])
    ours = fit_nested(y, x, Nesting.of(subjects, None)).estimates(contrast)
    np.testing.assert_allclose(ours, satterthwaite(stratify(y, x, subjects), contrast), rtol=1e-3)


def test_features_that_cannot_be_judged_have_no_p():
    y, subjects, clusters = draw(np.random.default_rng(3), balanced=True)
    _, first_samples = np.unique(subjects, return_index=True)
    seen = np.ones(y.shape, bool)
    seen[0] = False
    seen[1] = clusters == 0
    seen[2] = clusters < 2  # One cluster a group.
    seen[3] = np.isin(np.arange(len(subjects)), first_samples)
    y[4] = 1
    design = Design(groups("arm", clusters % 2), subjects=subjects, clusters=clusters)
    assert list(np.isnan(design.estimate(y, seen).p[0])) == [True] * 5 + [False] * 3


@pytest.mark.parametrize("levels", [0, 1, 2])
def test_an_interaction_needs_all_four_cells(levels):
    random = np.random.default_rng(4)
    y, *units = draw(random, balanced=True)
    arm, visit = random.integers(2, size=(2, y.shape[1]))
    design = Design(
        groups("arm", arm),
        modifier=groups("visit", visit),
        **dict(zip(["subjects", "clusters"][:levels], units, strict=False)),
    )
    seen = design.cells != np.arange(len(y))[:, None]
    assert list(np.isnan(design.estimate(y, seen).effect[0])) == [True] * 4 + [False] * 4
