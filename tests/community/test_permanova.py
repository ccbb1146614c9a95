import numpy as np
import pytest

from q2_dabench import permanova

from ..helpers import QUICK, make_study, require_r, run
from ..support.data import UNFILTERED


@pytest.mark.parametrize(
    "distance, relative", [("braycurtis", True), ("braycurtis", False), ("aitchison", True)]
)
def test_matches_vegan(distance, relative):
    r = require_r("vegan")
    table, metadata = make_study((10, 12, 14))
    ours = permanova(
        table,
        metadata,
        ["group", "age", "site"],
        distance=distance,
        relative=relative,
        permutations=4999,
        **UNFILTERED,
    )
    adonis = r.r("""function(counts, group, age, site, aitchison, relative) {
        x <- matrix(counts, length(group), byrow = TRUE)
        d <- if (aitchison) dist(log(x + 1) - rowMeans(log(x + 1)))
             else vegan::vegdist(if (relative) x / rowSums(x) else x)
        set.seed(1)
        unlist(vegan::adonis2(d ~ group + age + site, by = "margin", permutations = 4999)[1:3, ])
    }""")
    columns = (
        r.StrVector(metadata["group"]),
        r.FloatVector(metadata["age"]),
        r.StrVector(metadata["site"]),
    )
    theirs = adonis(
        r.FloatVector(table.to_numpy().ravel()), *columns, distance == "aitchison", relative
    )
    theirs = np.reshape(list(theirs), (5, 3)).T
    np.testing.assert_allclose(
        ours.terms[["df", "sum_of_squares", "r2", "f"]], theirs[:, :4], rtol=1e-8
    )
    np.testing.assert_allclose(ours.terms["p"], theirs[:, 4], atol=0.05)


def test_permutations_respect_subjects():
    with_subject, without = [], []
    for seed in range(20):
        table, metadata = make_study((30, 30), seed=seed, carried=2, subjects="nested")
        for found, subject in ((with_subject, "person"), (without, None)):
            found.append(
                permanova(table.iloc[:, 8:], metadata, "group", subject=subject).terms["p"][0]
                < 0.05
            )
    assert sum(with_subject) <= 3 and sum(without) >= 15


def test_the_consensus_reports_the_same_r2():
    study = make_study()
    expected = permanova(*study, ["group", "age"], distance="aitchison").terms["r2"][0]
    assert run(*study, covariates=["age"], **QUICK).run["r2"] == pytest.approx(expected)
