"""Simulated studies whose loads are known."""

import numpy as np
import pandas as pd

from q2_dabench import estimate_absolute_abundance

from ..helpers import make_study


def with_loads(sizes=(40, 40), features=30, seed=0, noise=0.25, **more):
    """Log load follows two taxa that every sample has."""
    table, metadata = make_study(sizes, features, seed, carried=1.5, **more)
    logs = np.log(table.iloc[:, -2:].add(1).div(table.sum(axis=1), axis=0))
    errors = np.random.default_rng(seed).normal(0, noise, len(table))
    return table, metadata.assign(load=1e10 * np.exp(logs @ [0.5, -0.5] + errors))


def hide(metadata, every=4):
    return metadata.assign(load=metadata["load"].mask(np.arange(len(metadata)) % every == 0))


def estimate(table, metadata, **options):
    return estimate_absolute_abundance(table, metadata, "load", **({"n_jobs": 1} | options))


def with_fall(sizes=(40, 40), features=40, seed=0, fold=0.25, depth=3000):
    """In the last group the first half of the taxa, with most of the cells, change by `fold`."""
    random, n = np.random.default_rng(seed), sum(sizes)
    metadata = make_study(sizes, 10, seed)[1]
    typical = np.linspace(2, -6, features)
    amounts = np.exp(typical + random.normal(0, 0.8, (n, features)) + random.normal(0, 0.3, (n, 1)))
    amounts[n - sizes[-1] :, : features // 2] *= fold
    counts = random.multinomial(depth, amounts / amounts.sum(axis=1, keepdims=True))
    table = pd.DataFrame(counts, metadata.index, [f"f{i:03}" for i in range(features)])
    return table, metadata.assign(load=1e9 * amounts.sum(axis=1))


def lineages(features, style="k__B; p__P; c__C; o__O; f__F; g__Genus{}"):
    return pd.Series([style.format(i) for i in range(len(features))], features)


def assert_same(left, right):
    for name, value in vars(left).items():
        other = getattr(right, name)
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(value, other, check_exact=True, obj=name)
        elif isinstance(value, pd.Series):
            pd.testing.assert_series_equal(value, other, check_exact=True, obj=name)
        else:
            assert value == other, name
