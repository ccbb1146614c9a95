import numpy as np
import pandas as pd
import pytest
from sklearn.mixture import GaussianMixture

from q2_dabench import data_characteristics
from q2_dabench.stats.bimodality import bimodality

from ..helpers import make_study, require_r

IN_R = """function(x, m, group) {
    X <- matrix(x, m); L <- colSums(X); C <- edgeR::cpm(X, log = TRUE, prior.count = 1)
    mu <- rowMeans(C); v <- apply(C, 1, var); d <- apply(C, 1, median)
    small <- mu < quantile(mu, 0.1); trend <- coef(lm(v ~ mu + I(mu^2)))
    Rs <- cor(X, method = "spearman"); Rf <- suppressWarnings(cor(t(X), method = "spearman"))
    ac <- function(points) cluster::coef.hclust(hclust(dist(points)))
    clr <- scale(log(X + 1), scale = FALSE)
    permanova <- vegan::adonis2(dist(t(clr)) ~ group)
    c(mean(X == 0), median(X), quantile(X, c(0.95, 0.99)), median(L), mean(L), max(L), min(L),
      sd(L), sd(L) / mean(L), diff(range(L)), mean(vegan::specnumber(t(X))), sum(rowSums(X) > 0),
      ncol(X), mean(vegan::diversity(t(X), "invsimpson")),
      mean(vegan::diversity(t(X)) / log(vegan::specnumber(t(X)))), mean(vegan::vegdist(t(X))),
      cor(colMeans(X == 0), L, method = "spearman"), mean(v[small]) / mean(v[!small]),
      mean(mu), sd(mu), median(d), sd(d), mean(v), sd(v), mean(colMeans(X)), sd(colMeans(X)),
      mean(Rs), sd(Rs), mean(Rf, na.rm = TRUE), sd(Rf, na.rm = TRUE), trend[2:3],
      coef(lm(mu ~ rowMeans(X == 0)))[2], ac(X), ac(t(X)), permanova$R2[1], permanova$Pr[1])
}"""


@pytest.mark.parametrize(
    "sizes, carried, column", [((15, 15), 0.9, "site"), ((30, 25, 20), 0.15, "group")]
)
def test_characteristics_agree_with_r(sizes, carried, column):
    robjects = require_r("edgeR", "vegan", "cluster")
    table, metadata = make_study(sizes, 90, carried=carried)
    table["never seen"] = 0
    table.iloc[1:, 0], table.iloc[0, 0] = 0, 7
    ours = data_characteristics(table, metadata, column)
    assert len(ours) == 40
    ours = ours[~ours.index.str.startswith("bimodality")]
    robjects.r["set.seed"](0)
    values, labels = (
        robjects.FloatVector(table.to_numpy().ravel()),
        robjects.StrVector(metadata[column]),
    )
    theirs = pd.Series(list(robjects.r(IN_R)(values, table.shape[1], labels)), ours.index)
    pd.testing.assert_series_equal(ours[:-1], theirs[:-1], rtol=1e-8)
    assert ours.iloc[-1] == pytest.approx(theirs.iloc[-1], abs=0.06)  # Both are random.


@pytest.mark.parametrize("gap, share", [(2.5, 0.5), (4, 0.2), (8, 0.02)])
def test_bimodality_agrees_with_scikit_learn(gap, share):
    random = np.random.default_rng(0)
    values = random.normal(size=3000) + gap * (random.random(3000) < share)
    fit = GaussianMixture(
        2, covariance_type="tied", tol=1e-9, max_iter=2000, means_init=[[0], [gap]]
    )
    fit.fit(values[:, None])
    index = np.ptp(fit.means_) * np.sqrt(fit.weights_.prod() / fit.covariances_.item())
    assert bimodality(values) == pytest.approx(index, rel=2e-3)


def test_only_the_seed_chooses_the_subsets():
    table, metadata = make_study((260, 260), 520)
    first = data_characteristics(table, metadata, "group")
    turned = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    assert data_characteristics(turned, metadata, "group").equals(first)
    other = data_characteristics(table, metadata, "group", random_seed=1)
    assert other["mean_corr_feature"] != first["mean_corr_feature"]


def test_what_is_undefined_is_nan():
    table, metadata = make_study(depth_sd=0)
    found = data_characteristics(table, metadata, "group")
    assert list(found.index[found.isna()]) == ["corr_libsize_P0sample"]


def test_permanova_of_three_groups_follows_the_sums_of_squares():
    table, metadata = make_study((8, 8, 8))
    metadata["group"] = np.resize(["x", "y", "z"], len(metadata))
    clr = np.log1p(table).sub(np.log1p(table).mean(axis=1), axis=0).to_numpy()
    clr = clr - clr.mean(axis=0)

    def r2(labels):
        between = sum(8 * np.sum(clr[labels == name].mean(axis=0) ** 2) for name in "xyz")
        return between / np.sum(clr**2)

    labels = metadata["group"].to_numpy()
    random = np.random.default_rng(0)
    p = np.mean([r2(random.permutation(labels)) >= r2(labels) for _ in range(2000)])
    found = data_characteristics(table, metadata, "group")
    assert found["Permanova_R2"] == pytest.approx(r2(labels))
    assert found["Permanova_P-value"] == pytest.approx(p, abs=0.06)  # Three standard errors.
