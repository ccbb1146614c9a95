"""Public data and the original tools' outputs, from the folder named by DABENCH_DATA."""

import os
from pathlib import Path

import pandas as pd

from q2_dabench import consensus_differential_abundance

ROOT = Path(os.environ.get("DABENCH_DATA", Path(__file__).parents[2] / "shared"))
CASES = ("mall", "cdi", "obesity")
TAKE_RAREFIED = ("lefse", "maaslin2-rare", "t-test-rare", "wilcoxon-rare")
UNFILTERED = {"min_prevalence": 0, "min_depth": 0}


def read(path):
    return pd.read_csv(ROOT / path, sep="\t", index_col=0, converters={0: str})


def study(folder, table="table"):
    """A table with samples in rows, and its metadata."""
    counts = read(f"{folder}/{table}.tsv.gz").T
    return counts, read(f"{folder}/metadata.tsv").loc[counts.index]


# By data set: the group in which each annotation is expected to be higher.
TRUTHS = {
    "truth-ravel-bv": {"bv-associated": "BV", "hv-associated": "healthy"},
    "truth-hmp-gingival": {"aerobic": "supragingival", "anaerobic": "subgingival"},
}


def annotated_calls(name, features):
    """How many annotated taxa were called in the right direction, and in the wrong one."""
    expected = read(f"data/{name}/truth.tsv")["annotation"].map(TRUTHS[name]).dropna()
    called = features[features["significant"] & features["feature-id"].isin(expected.index)]
    right = int((called["feature-id"].map(expected) == called["higher_in"]).sum())
    return right, len(called) - right


def taxonomy(name):
    return read(f"data/{name}/taxonomy.tsv").iloc[:, 0]


def crohns_results(**options):
    """Three studies with different taxonomies, labels and designs, ready for `combine_studies`."""
    designs = {"ibd-gevers": {"subject": "subject"}, "ibd-morgan": {}, "load-vandeputte2017": {}}
    results = [
        consensus_differential_abundance(
            *study(f"data/{name}"),
            "group",
            taxonomy=taxonomy(name),
            level="genus",
            **design,
            **options,
        )
        for name, design in designs.items()
    ]
    return {"results": results, "names": list(designs), "cases": ["CD"] * 3}
