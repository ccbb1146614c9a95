"""The one rule by which taxa are matched between tables: by name at a rank, in any case."""

import re

import pandas as pd

from .options import LEVELS
from .taxonomy import taxon_name

# Genera that were split off recently. An older database knows them by the old name.
_SPLIT_GENERA = {
    "bacteroides": ("phocaeicola",),
    "prevotella": ("segatella", "hoylesella", "leyella"),
    "propionibacterium": ("cutibacterium",),
    "lactobacillus": (
        "lacticaseibacillus",
        "lactiplantibacillus",
        "latilactobacillus",
        "levilactobacillus",
        "ligilactobacillus",
        "limosilactobacillus",
    ),
}
FORMER_NAMES = {new: old for old, split_off in _SPLIT_GENERA.items() for new in split_off}


def name_key(name: str) -> str:
    """Two names match if their keys are equal."""
    return name.casefold()


def shared_names(lineages: pd.Series, level: str) -> pd.Series:
    """Each lineage's name at `level`, or empty text. Names that match get one spelling."""
    names = lineages.map({lineage: taxon_name(lineage, level) for lineage in lineages.unique()})
    return names.groupby(names.map(name_key).to_numpy()).transform("min")


def taxon_key(lineage: str, level: str) -> str:
    """The key of a lineage's name or, where it has none at `level`, of the nearest name above.

    A bare name, such as `Blautia` or `g_Blautia`, is taken to be at `level`.
    """
    if not re.search(r"[;|]|__", lineage):
        lineage = f"{level[0]}__{re.sub(r'^[a-z]_', '', lineage)}"
    for rank in LEVELS[LEVELS.index(level) :: -1]:
        if key := name_key(taxon_name(lineage, rank)):
            return key if rank == level else f"unnamed {key}"
    return ""
