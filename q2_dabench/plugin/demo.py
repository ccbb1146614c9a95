"""Writes the demo's simulated inputs, and prints the top calls of its result."""

import sys
from pathlib import Path

import pandas as pd
import qiime2

from ..results import by_evidence
from ..simulation.api import example_study


def write_inputs(folder: Path) -> None:
    study = example_study()
    folder.mkdir(parents=True, exist_ok=True)
    qiime2.Artifact.import_data("FeatureTable[Frequency]", study.table).save(
        str(folder / "table.qza")
    )
    qiime2.Artifact.import_data("FeatureData[Taxonomy]", study.taxonomy).save(
        str(folder / "taxonomy.qza")
    )
    qiime2.Metadata(study.metadata).save(str(folder / "metadata.tsv"))
    study.truth.to_csv(folder / "truth.tsv", sep="\t")
    print(f"Wrote a simulated study, with known truth, to {folder}/.")


def print_calls(folder: Path) -> None:
    features = by_evidence(qiime2.Artifact.load(str(folder / "results.qza")).view(pd.DataFrame))
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col=0)["log2_fold_change"]
    called = features[features["significant"]].set_index("feature-id").assign(truth=truth)
    right = (called["truth"] * called["log2_fold_change"] > 0).sum()
    columns = ["higher_in", "log2_fold_change", "truth", "votes", "voters", "q"]
    print("\nTop calls on the simulated data (truth is the simulated log2 fold change):\n")
    print(called[columns].head(10).round(3).to_string())
    print(
        f"\n{len(called)} calls, {right} of them true. {(truth != 0).sum()} features were changed."
    )


if __name__ == "__main__":
    {"inputs": write_inputs, "calls": print_calls}[sys.argv[1]](Path(sys.argv[2]))
