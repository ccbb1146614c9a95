"""Which characteristics are compared, on what scale, and within what margins."""

from importlib import resources

import numpy as np
import pandas as pd
from scipy import stats

from ...results.simulation import REAL
from .characteristics import NAMES

MIN_TEMPLATES = 5  # With fewer, their SD says too little, and the public templates set it.
REDUNDANT = 0.95  # Kohnert and Kreutz's bound on the rank correlation.
MIN_FOR_LOG = 1e-10  # Theirs too.
ROUNDING = 1e-9  # An SD below this share of the values is no variation.
PUBLIC = "public"
# Of two redundant characteristics, the paper let these go.
EXPENDABLE = """q99 mean_lib_size SD_lib_size range_lib_size mean_mean_log2cpm median_median_log2cpm
SD_median_log2cpm mean_var_log2cpm mean_sample_means""".split()  # noqa: SIM905


def public_templates() -> pd.DataFrame:
    """The characteristics of public data sets, each with its credit."""
    with (resources.files(__package__) / "public_templates.tsv").open(encoding="utf-8") as file:
        return pd.read_csv(file, sep="\t", float_precision="round_trip")


def _varies(values: pd.Series) -> bool:
    """The test of normality needs three values."""
    return values.count() >= 3 and values.std() > ROUNDING * values.abs().max()


def _is_log_normal(values: pd.Series) -> bool:
    values = values.dropna()
    return stats.shapiro(np.log2(values)).pvalue > stats.shapiro(values).pvalue


def _redundant(values: pd.DataFrame) -> dict[str, str]:
    """One of the most correlated pair goes, until none is redundant. Gives what stands for it."""
    names = sorted(values, key=lambda name: name in EXPENDABLE)
    correlations = np.triu(values[names].corr("spearman").fillna(0).to_numpy().round(12), 1)
    replaced = {}
    while correlations.max(initial=0) >= REDUNDANT:
        kept, dropped = np.unravel_index(correlations.argmax(), correlations.shape)
        replaced[names[dropped]] = names[kept]
        correlations[dropped] = correlations[:, dropped] = 0
    return replaced


def compared(margins: pd.DataFrame) -> pd.DataFrame:
    """The margins of the characteristics that are not left out, by name."""
    return margins[margins["reason"] == ""].set_index("characteristic")


def on_scale(values: pd.DataFrame, margins: pd.DataFrame) -> pd.DataFrame:
    """The compared characteristics, in log2 where that is their scale."""
    kept = compared(margins)
    scaled = values[kept.index].astype(float)
    logged = kept.index[kept["log2"]]
    scaled[logged] = np.log2(scaled[logged].where(scaled[logged] > 0))
    return scaled


def _margins(reference: pd.DataFrame, real: pd.DataFrame, pool: pd.DataFrame) -> pd.DataFrame:
    """One SD of the `reference` templates. Redundancy is judged on the data sets in `pool`.

    A log scale must also suit the user's `real` templates.
    """
    varying = [name for name in NAMES if _varies(reference[name])]
    replaced = _redundant(pool[varying])
    rows = []
    for name in NAMES:
        positive = not (np.append(reference[name], real[name]) <= MIN_FOR_LOG).any()
        logged = name in varying and positive and _is_log_normal(reference[name])
        margin = (np.log2(reference[name]) if logged else reference[name]).std()
        reason = ""
        if name in replaced:
            reason = f"redundant with {replaced[name]}"
        elif name not in varying:
            reason = "does not vary between templates"
        rows.append((name, bool(logged), margin, reason))
    return pd.DataFrame(rows, columns=["characteristic", "log2", "margin", "reason"])


def choose_margins(values: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The margins for some data sets, and the public templates, if those had to set them."""
    real = values[values["source"] == REAL]
    public = public_templates().assign(source=PUBLIC, replicate=0)
    if len(real) >= MIN_TEMPLATES:
        return _margins(real, real, pool=values), public[:0]
    return _margins(public, real, pool=public), public
