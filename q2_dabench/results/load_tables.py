"""The tables of an evaluation: their columns and types."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

METRICS = (
    *(
        f"{score}_{space}"
        for space in ("log", "raw", "raw_uncorrected")
        for score in ("r2", "mae", "rmse")
    ),
    *(
        "pearson",
        "spearman",
        "median_log10_error",
        "coverage",
        "procrustes_m2",
        "mantel",
        "samples",
    ),
)
COLUMNS = {
    "scores": " ".join(["estimator", *METRICS]),
    "held_out": "sample-id fold load predicted lower upper",
    "ordination": "sample-id true_pc1 true_pc2 estimated_pc1 estimated_pc2",
    "learning_curve": "training_samples r2_log",
    "importance": "feature-id taxon mean_abs_shap trend",
    "dropped": "kind id reason",
}
MODEL_COLUMNS = COLUMNS | {"features": "feature-id lineage"}
TEXT = "sample-id feature-id estimator taxon lineage kind id reason"


def frame(name: str, *columns: Any) -> pd.DataFrame:
    """A table from its columns, in their order. Without any, an empty one."""
    names = MODEL_COLUMNS[name].split()
    cells: Any = zip(names, columns or [[]] * len(names), strict=True)
    return pd.DataFrame(
        {
            column: np.array(own, object if column in TEXT.split() else float)
            for column, own in cells
        }
    )


def metric_series(scores: Mapping[str, float]) -> pd.Series:
    index = pd.Index(METRICS, name="metric")
    return pd.Series([scores[name] for name in METRICS], index, float, "score")


def no_evaluation() -> dict[str, Any]:
    tables = {name: frame(name) for name in COLUMNS}
    return tables | {"metrics": metric_series(dict.fromkeys(METRICS, np.nan))}
