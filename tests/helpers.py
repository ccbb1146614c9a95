import importlib.util
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from q2_dabench import consensus_differential_abundance

from .support import data

QUICK = {"methods": ["maaslin2", "wilcoxon-rare", "linda"]}
needs_shared_data = pytest.mark.skipif(
    not (data.ROOT / "reference").is_dir(),
    reason=f"no public data in {data.ROOT}: set DABENCH_DATA",
)


def missing(what):
    """Skips on a user's machine. In CI, everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def require_r(*packages):
    if importlib.util.find_spec("rachis") and not importlib.util.find_spec("rpy2"):
        pytest.skip("the comparisons with R run on the Debian lane")
    try:
        from rpy2 import robjects
    except ImportError:
        missing("rpy2")
    for package in packages:
        if not robjects.r["system.file"](package=package)[0]:
            missing(f"The R package {package}")
    return robjects


def require_program(name):
    return shutil.which(name) or missing(name)


def make_study(sizes=(15, 15), features=80, seed=0, depth_sd=0.4, carried=0.7, subjects=None):
    """Counts and metadata. The first tenth of the features are 8 times higher in the last group.

    `subjects` is "paired" (one sample per group each) or "nested" (about three samples each).
    """
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    n, within = len(groups), np.concatenate([np.arange(size) for size in sizes])
    metadata = pd.DataFrame(
        {
            "group": np.array(list("abcdef"))[groups],
            "age": random.uniform(20, 70, n).round(1),
            "site": np.array(["north", "south"])[random.permutation(n) % 2],
        },
        index=pd.Index([f"s{i:03}" for i in range(n)], name="sample-id"),
    )
    logs = random.normal(0, 1.5, (features, 1)) + random.normal(0, 1, (features, n))
    logs += np.outer(random.normal(0, 0.01, features), metadata["age"])
    logs[: features // 10] += np.log(8) * (groups == groups.max())
    if subjects:
        codes = (
            within if subjects == "paired" else groups * n + (np.sqrt(within + 9) * 2.5).astype(int)
        )
        codes = np.unique(codes, return_inverse=True)[1]
        metadata["person"] = [f"p{code:02}" for code in codes]
        logs += random.normal(0, 0.9, (features, codes.max() + 1))[:, codes]
    chance = carried * random.uniform(0.5, 1.5, (features, 1))
    chance[-2:] = 1
    amounts = np.exp(logs) * (random.random(logs.shape) < chance)
    depths = random.lognormal(np.log(6000), depth_sd, n).astype(int) + 50
    counts = random.multinomial(depths, (amounts / amounts.sum(axis=0)).T)
    return pd.DataFrame(counts, metadata.index, [f"f{i:03}" for i in range(features)]), metadata


def make_studies():
    """Three studies of the same features, in one table."""
    studies = {f"s{i}": make_study((20, 20), seed=i, carried=2) for i in range(3)}
    table = pd.concat({name: counts for name, (counts, _) in studies.items()})
    metadata = pd.concat({name: columns for name, (_, columns) in studies.items()})
    metadata["study"] = metadata.index.get_level_values(0)
    table.index = metadata.index = pd.Index(map("".join, table.index), name="sample-id")
    return table, metadata


def run(table, metadata, column="group", **options):
    return consensus_differential_abundance(table, metadata, column, **options)


def method_rows(result, method):
    status = result.methods.set_index("method").loc[method]
    assert status["status"] == "ok", status["reason"]
    return result.tests[result.tests["method"] == method].set_index("feature-id")


def p_distance(ours, theirs):
    """The difference in ln p over max(1, |ln p|), with p floored at 1e-12. Two gaps agree."""
    ours, theirs = (np.log(np.maximum(np.asarray(p, float), 1e-12)) for p in (ours, theirs))
    distance = np.nan_to_num(np.abs(ours - theirs) / np.maximum(1, np.abs(theirs)), nan=np.inf)
    return np.where(np.isnan(ours) & np.isnan(theirs), 0, distance)


def assert_same_result(left, right):
    for name, value in vars(left).items():
        if name == "run":
            assert value == right.run
        else:
            pd.testing.assert_frame_equal(value, getattr(right, name), check_exact=True, obj=name)


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def figures(browser):
    return {figure.get_attribute("data-figure") for figure in find(browser, "figure.shown")}
