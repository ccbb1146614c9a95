"""A small simulated study with known truth, for the demo and the usage examples."""

from typing import NamedTuple

import biom
import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from ..study.checks import require_whole
from ..study.options import Options

LOG2_CHANGE = 3  # Eightfold: plain to see in 60 samples.
MEDIAN_DEPTH = 8000
CELLS_PER_UNIT = 1e8  # Brings the loads to about those of a gram of stool.
SHARE_WITH_LOAD = 0.75


class Example(NamedTuple):
    """A simulated study, as the analyses take it.

    Attributes
    ----------
    table : biom.Table
        Read counts.
    metadata : pandas.DataFrame
        `group` is control or treated. `age` and `site` have no effect. `load` is each sample's
        true total, and the last quarter of the samples lack it.
    taxonomy : pandas.Series
        Made-up lineages, down to the genus.
    truth : pandas.Series
        Each feature's absolute log2 fold change, treated against control.
    """

    table: biom.Table
    metadata: pd.DataFrame
    taxonomy: pd.Series
    truth: pd.Series


def _amounts(truth: Array, treated: Array, random: np.random.Generator) -> Array:
    """Log-normal where a sample carries the feature. About a third of the features are in all."""
    typical = random.normal(0, 1.5, (len(truth), 1))
    logs = typical + random.normal(0, 1.2, (len(truth), len(treated)))
    carried = random.random(logs.shape) < random.uniform(0.4, 1.3, (len(truth), 1))
    return np.where(carried, np.exp(logs), 0) * 2 ** np.outer(truth, treated)


def _lineage(i: int) -> str:
    family = f"d__Simulated; p__P{i % 3}; c__C{i % 3}; o__O{i % 6}; f__F{i % 12}"
    return f"{family}; g__Simulated{i % 60}"


def draw_example(samples: int, features: int, options: Options) -> Example:
    require_whole("samples", samples, 1)
    require_whole("features", features, 1)
    random = stream(options.random_seed, "example")
    feature_ids = pd.Index([f"sim{number:04}" for number in range(features)], name="Feature ID")
    sample_ids = pd.Index([f"S{number:04}" for number in range(samples)], name="sample-id")
    treated = np.arange(samples) % 2 == 1
    truth = np.zeros(features)
    changed = random.choice(features, features // 10, replace=False)
    truth[changed] = np.resize([LOG2_CHANGE, -LOG2_CHANGE], len(changed))

    amounts = _amounts(truth, treated, random)
    totals = amounts.sum(axis=0)
    depths = np.rint(random.lognormal(np.log(MEDIAN_DEPTH), 0.4, samples)).astype(int)
    counts = random.multinomial(depths, (amounts / totals).T).T

    has_load = np.arange(samples) < SHARE_WITH_LOAD * samples
    columns = {
        "group": np.where(treated, "treated", "control"),
        "age": random.uniform(20, 70, samples).round(1),
        "site": random.choice(["north", "south"], samples),
        "load": np.where(has_load, CELLS_PER_UNIT * totals, np.nan).round(-6),
    }
    return Example(
        table=biom.Table(counts, list(feature_ids), list(sample_ids)),
        metadata=pd.DataFrame(columns, index=sample_ids),
        taxonomy=pd.Series(map(_lineage, range(features)), index=feature_ids, name="Taxon"),
        truth=pd.Series(truth, index=feature_ids, name="log2_fold_change"),
    )
