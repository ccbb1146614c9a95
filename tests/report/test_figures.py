import numpy as np

from q2_dabench.report.feature_figures import effect_sizes

from ..helpers import make_study, run


def test_an_effect_is_drawn_with_its_95_percent_interval():
    features = run(*make_study(), methods=["linda"], rule="majority", n_jobs=1).features
    (trace,) = effect_sizes(features, "log2 fold change")["data"]
    drawn = features.set_index("feature-id").loc[trace["text"]]
    np.testing.assert_allclose(trace["x"], drawn["log2_fold_change"])
    np.testing.assert_allclose(trace["error_x"]["array"], 1.96 * drawn["se"], rtol=1e-4)
