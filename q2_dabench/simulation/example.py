"""A small simulated study with known truth, for the demo and the usage examples."""

from typing import NamedTuple

import biom
import numpy as np
import pandas as pd

from ..runtime.randomness import stream


class Example(NamedTuple):
    table: biom.Table
    metadata: pd.DataFrame
    taxonomy: pd.Series
    truth: pd.Series  # Each feature's log2 fold change, treated against control.


def example_study(samples: int = 60, features: int = 150, random_seed: int = 0) -> Example:
    """Log-normal communities in two groups. A tenth of the features change eightfold.

    `load` is each sample's total, in the units of `truth`. The last quarter of the samples lack it.
    """
    random = stream(random_seed, "example")
    feature_ids = [f"sim{number:04}" for number in range(features)]
    sample_ids = pd.Index([f"S{number:04}" for number in range(samples)], name="sample-id")
    treated = np.arange(samples) % 2 == 1
    truth = np.zeros(features)
    changed = random.choice(features, features // 10, replace=False)
    truth[changed] = np.resize([3, -3], len(changed))

    logs = random.normal(0, 1.5, (features, 1)) + random.normal(0, 1.2, (features, samples))
    carried = random.random(logs.shape) < random.uniform(0.4, 1.3, (features, 1))
    amounts = carried * np.exp(logs) * 2 ** np.outer(truth, treated)
    depths = np.rint(random.lognormal(np.log(8000), 0.4, samples)).astype(int)
    counts = random.multinomial(depths, (amounts / amounts.sum(axis=0)).T).T

    columns = {
        "group": np.where(treated, "treated", "control"),
        "age": random.uniform(20, 70, samples).round(1),
        "site": random.choice(["north", "south"], samples),
        "load": np.where(
            np.arange(samples) < 0.75 * samples, 1e8 * amounts.sum(axis=0), np.nan
        ).round(-6),
    }
    lineages = [
        f"d__Simulated; p__P{i % 3}; c__C{i % 3}; o__O{i % 6}; f__F{i % 12}; g__Simulated{i % 60}"
        for i in range(features)
    ]
    index = pd.Index(feature_ids, name="Feature ID")
    return Example(
        biom.Table(counts, feature_ids, list(sample_ids)),
        pd.DataFrame(columns, index=sample_ids),
        pd.Series(lineages, index=index, name="Taxon"),
        pd.Series(truth, index=index, name="log2_fold_change"),
    )
