"""The choices and limits of the load analyses. This module loads no learner."""

import math

DEFAULT_ESTIMATOR = "ensemble"
ESTIMATORS = (
    DEFAULT_ESTIMATOR,
    "xgboost",
    "random-forest",
    "hist-gradient-boosting",
    "mlp",
    "lasso",
    "elastic-net",
    "ridge",
    "pca-regression",
)
REPRESENTATIONS = ("absolute", "relative")
PHENOTYPE_MODELS = ("random-forest", "gradient-boosting", "svm", "logistic-regression")

COVERAGE = 0.9
# A whole group or study with no measured load may be off by this SD in log load: twofold.
UNMEASURED_SD = math.log(2)
MIN_MEASURED, MIN_SUBJECTS = 20, 5
MAX_FEATURES = 1000  # A model uses the most abundant ones.
BOOTSTRAP_DRAWS, MAX_BOOTSTRAP_DRAWS = 10_000, 100_000

BASELINE, DEPTH = "mean-load", "(sequencing depth)"
