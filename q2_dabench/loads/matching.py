"""Finds a model's features in another table, by ID or by taxon name.

Features are given as lineages indexed by ID, with empty text where there is none.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..runtime.arrays import Array
from ..study.taxa import FORMER_NAMES, taxon_key
from .composition import Composition
from .model import LoadModel

MAX_SHARED_NAMES = 0.1  # If more of a model's features share a name, they are finer than the level.
NO_MATCH = -1  # As `pandas.Index.get_indexer` marks it.


class Matched(NamedTuple):
    shares: Array  # Samples by the model's features.
    matched_by: str


def taxon_keys(lineages: pd.Series, level: str) -> Array:
    """From the lineage or, where there is none, from the feature's ID."""
    names = pd.Series(np.where(lineages == "", lineages.index, lineages))
    return names.map({name: taxon_key(name, level) for name in names.unique()}).to_numpy()


def _by_id(in_model: pd.Series, in_table: pd.Series) -> Array:
    """Two studies may both have an `ASV1`. If most genera disagree, the IDs mean nothing."""
    positions = in_model.index.get_indexer(in_table.index)
    is_found = positions != NO_MATCH
    model_lineages = in_model.iloc[positions[is_found]]
    table_lineages = in_table[is_found]
    has_both = (model_lineages != "") & (table_lineages != "")
    model_genera = taxon_keys(model_lineages[has_both], "genus")
    table_genera = taxon_keys(table_lineages[has_both], "genus")
    if np.sum(model_genera != table_genera) > has_both.sum() / 2:
        return np.full(len(in_table), NO_MATCH)
    return positions


def _by_name(in_model: pd.Series, in_table: pd.Series, level: str) -> Array:
    keys = pd.Series(taxon_keys(in_model, level))
    keys = keys[keys != ""]
    if keys.duplicated().sum() > MAX_SHARED_NAMES * len(keys):
        return np.full(len(in_table), NO_MATCH)
    positions = {key: position for position, key in keys.drop_duplicates().items()}
    for new_name, former_name in FORMER_NAMES.items():
        positions.setdefault(new_name, positions.get(former_name, NO_MATCH))
    return np.array([positions.get(key, NO_MATCH) for key in taxon_keys(in_table, level)])


def match_features(
    model: LoadModel, composition: Composition, in_table: pd.Series, level: str | None
) -> Matched:
    """In whichever way finds more of the samples' reads."""
    in_model = model.features.set_index("feature-id")["lineage"]
    level = model.domain.level or level or "genus"
    ways = {"ID": _by_id(in_model, in_table), f"{level} name": _by_name(in_model, in_table, level)}
    totals = composition.feature_totals
    best_way = max(ways, key=lambda way: totals[ways[way] != NO_MATCH].sum())
    positions = ways[best_way]
    found = np.flatnonzero(positions != NO_MATCH)
    belongs_to = sparse.csr_matrix(
        (np.ones(len(found)), (found, positions[found])), shape=(len(in_table), len(in_model))
    )
    return Matched((composition.shares @ belongs_to).toarray(), best_way)
