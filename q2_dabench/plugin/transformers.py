"""Views of the artifacts: the result itself, its main table and, for a consensus, Metadata."""

from typing import Any

import numpy as np
import pandas as pd
import qiime2
from qiime2.plugin import Plugin

from ..results.storage import read_result, read_tsv, write_result
from .result_types import DABenchConsensusDirFmt

_OF_THE_FEATURE = ["prevalence", "mean_share", "taxon", "lineage"]


def stored_table(folder: Any, name: str) -> pd.DataFrame:
    return read_tsv(folder.schema, folder.path, name)


def register_views(plugin: Plugin, folder_format: Any) -> None:
    schema = folder_format.schema
    kind = schema.result

    @plugin.register_transformer
    def write(result: kind) -> folder_format:  # type: ignore[valid-type]
        folder = folder_format()
        write_result(schema, result, folder.path)
        return folder

    @plugin.register_transformer
    def read(folder: folder_format) -> kind:  # type: ignore[valid-type]
        return read_result(schema, folder.path)

    @plugin.register_transformer
    def main_table(folder: folder_format) -> pd.DataFrame:
        return stored_table(folder, schema.main)


def consensus_as_metadata(folder: DABenchConsensusDirFmt) -> qiime2.Metadata:
    """One row per feature. With several contrasts, each column's name ends in its contrast."""
    features = stored_table(folder, "features").set_index("feature-id")
    contrasts = [
        rows.drop(columns=_OF_THE_FEATURE) for _, rows in features.groupby("contrast", sort=False)
    ]
    if len(contrasts) > 1:
        contrasts = [
            rows.drop(columns="contrast").add_suffix(f" ({rows['contrast'].iloc[0]})")
            for rows in contrasts
        ]
        contrasts.append(
            stored_table(folder, "overall").set_index("feature-id").add_suffix(" (overall)")
        )
    frame = pd.concat(
        [*contrasts, features.loc[~features.index.duplicated(), _OF_THE_FEATURE]], axis=1
    )
    for name in frame.select_dtypes(exclude="number"):
        text = frame[name].astype(str).astype(object)
        frame[name] = text.where(text != "", np.nan)
    return qiime2.Metadata(frame)
