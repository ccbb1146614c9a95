"""Finds a model's features in another table, by ID or by taxon name."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..runtime.arrays import Array
from ..study.taxa import FORMER_NAMES, taxon_key
from .model import LoadModel
from .views import Composition

MAX_SHARED_NAMES = 0.1  # If more of a model's features share a name, they are finer than the level.


def taxon_keys(lineages: pd.Series, level: str) -> Array:
    """From the lineage or, where there is none, from the feature's ID."""
    text = pd.Series(np.where(lineages == "", lineages.index, lineages))
    return text.map({own: taxon_key(own, level) for own in text.unique()}).to_numpy()


def _by_id(ours: pd.Series, theirs: pd.Series) -> Array:
    """Two studies may both have an `ASV1`. If most lineages disagree, the IDs mean nothing."""
    positions = ours.index.get_indexer(theirs.index)
    pairs = [ours.iloc[positions[positions >= 0]], theirs[positions >= 0]]
    described = (pairs[0] != "") & (pairs[1] != "")
    keys = [taxon_keys(side[described], "genus") for side in pairs]
    return (
        np.full(len(theirs), -1) if 2 * np.sum(keys[0] != keys[1]) > described.sum() else positions
    )


def _by_name(ours: pd.Series, theirs: pd.Series, level: str) -> Array:
    keys = pd.Series(taxon_keys(ours, level))
    keys = keys[keys != ""]
    if keys.duplicated().sum() > MAX_SHARED_NAMES * len(keys):
        return np.full(len(theirs), -1)
    positions = {key: position for position, key in keys.drop_duplicates().items()}
    positions = {new: positions.get(old, -1) for new, old in FORMER_NAMES.items()} | positions
    return np.array([positions.get(key, -1) for key in taxon_keys(theirs, level)])


def match(
    model: LoadModel, data: Composition, lineages: pd.Series, level: str | None
) -> tuple[Array, str]:
    """The samples' shares of the model's features, in whichever way finds more of their reads."""
    ours = model.features.set_index("feature-id")["lineage"]
    level = model.domain.level or level or "genus"
    ways = {"ID": _by_id(ours, lineages), f"{level} name": _by_name(ours, lineages, level)}
    totals = np.asarray(data.shares.sum(axis=0)).ravel()
    way = max(ways, key=lambda name: totals[ways[name] >= 0].sum())
    found = np.flatnonzero(ways[way] >= 0)
    member = sparse.csr_matrix(
        (np.ones(len(found)), (found, ways[way][found])), shape=(len(lineages), len(ours))
    )
    return (data.shares @ member).toarray(), way
