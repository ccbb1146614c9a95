"""Cross-study results on public data, and the false calls of the pooled tests.

Usage: python -m benchmarks.studies [part ...]. The parts are named in PARTS.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import q2_dabench
from q2_dabench.stats.thinning import thin
from tests.support import data

from .timing import seconds, show

COLUMNS = [
    "feature-id",
    "studies",
    "significant_in",
    "log2_fold_change",
    "q",
    "q_hartung_knapp",
    "i2",
]
TESTS = {"DerSimonian-Laird": "q", "Hartung-Knapp": "q_hartung_knapp"}


def combined(table, metadata, **options):
    return q2_dabench.cross_study_consistency(
        table, metadata, "group", study_column="study", **options
    )


def calls(result):
    return {name: int((result.features[column] < 0.05).sum()) for name, column in TESTS.items()}


def findings():
    runs = {
        "multi-crc-wirbel": combined(
            *data.study("data/multi-crc-wirbel"),
            taxonomy=data.taxonomy("multi-crc-wirbel"),
            level="species",
            reference="control",
        ),
        "multi-obesity-sze": combined(
            *data.study("data/multi-obesity-sze"), taxonomy=data.taxonomy("multi-obesity-sze")
        ),
        "Crohn's disease": q2_dabench.combine_studies(**data.crohns_results()),
    }
    for name, result in runs.items():
        title = f"{name}: {(result.features['studies'] > 1).sum()} pooled, {calls(result)}"
        show(title, result.features.nsmallest(12, "p")[COLUMNS])
        show("Studies", result.studies)


def false_calls(replicates=200):
    """Labels shuffled within each study. Then some taxa get effects that vary around zero."""
    table, metadata = data.study("data/multi-crc-wirbel")
    studies, rows = metadata["study"].factorize()[0], []
    for share in (0, 0.1, 1):
        found = []
        for seed in range(replicates if share == 0 else replicates // 4):
            random = np.random.default_rng(seed)
            labels = metadata.groupby("study")["group"].transform(random.permutation)
            effects = random.normal(0, 1, (studies.max() + 1, table.shape[1]))
            effects *= random.random(table.shape[1]) < share
            change = effects[studies] * np.where(labels == "CRC", 1, -1)[:, None]
            counts = thin(table.to_numpy(), np.minimum(2**change, 1), random)
            changed = pd.DataFrame(counts, table.index, table.columns)
            options = {
                "methods": ["maaslin2"],
                "rule": "majority",
                "random_seed": seed,
                "n_jobs": 1,
            }
            found.append(calls(combined(changed, metadata.assign(group=labels), **options)))
        for name, counts in pd.DataFrame(found).items():
            rows.append(
                {
                    "share varying": share,
                    "test": name,
                    "replicates": len(counts),
                    "any call": (counts > 0).mean(),
                    "mean calls": counts.mean(),
                }
            )
    show("False pooled calls. Varying effects have an SD of 1 on the log2 scale.", rows)


def overhead():
    table, metadata = data.study("data/multi-crc-wirbel")
    alone = partial(
        q2_dabench.consensus_differential_abundance, metadata=metadata, column="group", n_jobs=1
    )
    parts = sum(
        seconds(partial(alone, table.loc[rows.index]), 2) for _, rows in metadata.groupby("study")
    )
    whole = seconds(partial(combined, table, metadata, n_jobs=1), 2)
    show("multi-crc-wirbel", [{"studies alone": parts, "whole": whole, "ratio": whole / parts}])


PARTS = [findings, false_calls, overhead]

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
