"""Lineages: collapsing to a rank, and names that people can read."""

import re

import pandas as pd

from ..runtime.arrays import Array
from .errors import InputError, listing
from .options import LEVELS
from .table import Table, unique_text

_PREFIX = re.compile(r"^(?:([a-z])|D_\d+)?__")
_PLACEHOLDER = re.compile(
    r"uncultured|unclassified|unidentified|unassigned|unknown|metagenome|ambiguous.taxa"
    r"|incertae.sedis|(^|[ _])(sp\.?|bacterium|organism)$|^(NA|other|none)?$",
    re.IGNORECASE,
)
_RANK_OF_LETTER = {level[0]: rank for rank, level in enumerate(LEVELS)} | {"k": 0}


def read_lineages(taxonomy: pd.Series, features: Array) -> pd.Series:
    """Each feature's lineage; empty where the taxonomy has none."""
    if not isinstance(taxonomy, pd.Series):
        raise InputError("`taxonomy` must be a Series of lineages, indexed by feature ID.")
    lineages = taxonomy.set_axis(unique_text(taxonomy.index, "taxonomy IDs")).reindex(features)
    if lineages.isna().all():
        raise InputError(
            f"The taxonomy has none of the table's features ({listing(features, 3)}). Its own IDs "
            f"are {listing(taxonomy.index, 3)}. Use the taxonomy that was made from this table."
        )
    return lineages.astype(object).fillna("").astype(str)


def _ranks(lineage: str) -> dict[int, str]:
    """The parts of a lineage by rank: from their prefix, or else their position."""
    ranks = {}
    for position, part in enumerate(re.split(r"\s*[;|]\s*", lineage.strip())):
        prefix = _PREFIX.match(part)
        letter = prefix and prefix.group(1)
        if part:
            ranks[_RANK_OF_LETTER.get(letter, len(LEVELS)) if letter else position] = part
    return ranks


def collapse(table: Table, lineages: pd.Series, level: str) -> Table:
    """Sum the features of each lineage down to `level`. IDs follow `qiime taxa collapse`."""
    if len(unknown := lineages.index[lineages == ""]):
        raise InputError(
            f"The taxonomy has no lineage for {listing(unknown)}, so they cannot be collapsed to "
            f"{level}. Add them to it, or filter them out of the table."
        )
    depth = LEVELS.index(level)
    parsed = {lineage: _ranks(lineage) for lineage in lineages.unique()}
    if not any(depth in ranks for ranks in parsed.values()):
        raise InputError(
            f"No lineage reaches the {level} level; one is {lineages.iloc[0]!r}. "
            "Choose a higher `level`."
        )
    names = {
        lineage: ";".join(ranks.get(rank, "__") for rank in range(depth + 1))
        for lineage, ranks in parsed.items()
    }
    return table.summed_by(lineages.map(names).to_numpy())


def _plain_name(part: str) -> str:
    """Without a rank prefix, brackets, GTDB's letter suffixes or differences in separators."""
    name = re.sub(r"[\[\]\"']", "", _PREFIX.sub("", part))
    name = re.sub(r"(?<=[a-z])_[A-Z]{1,2}(?=$|[ _])", "", name)
    return " ".join(re.split(r"[\s_/-]+", name)).strip()


def taxon_name(lineage: str, level: str) -> str:
    """The name at a rank, as all databases share it, apart from case. Empty if it has none."""
    ranks, depth = _ranks(lineage), LEVELS.index(level)
    name = _plain_name(ranks.get(depth, ""))
    if level == "species" and " " not in name and name:  # Greengenes gives only the epithet.
        genus = taxon_name(lineage, "genus")
        name = genus and f"{genus} {name}"
    return "" if _PLACEHOLDER.search(name) else name


def taxon_key(lineage: str, level: str) -> str:
    """What matches a taxon across databases: its name or, without one, the nearest name above.

    A bare name, such as `Blautia` or `g_Blautia`, is taken to be at `level`.
    """
    if not re.search(r"[;|]|__", lineage):
        lineage = f"{level[0]}__{re.sub(r'^[a-z]_', '', lineage)}"
    for rank in LEVELS[LEVELS.index(level) :: -1]:
        if name := taxon_name(lineage, rank).casefold():
            return name if rank == level else f"unnamed {name}"
    return ""


def readable_name(lineage: str) -> str:
    """The most specific real name in a lineage."""
    names = {rank: _PREFIX.sub("", part) for rank, part in _ranks(lineage).items()}
    named = {rank: name for rank, name in names.items() if not _PLACEHOLDER.search(name)}
    if not named:
        return ""
    lowest, genus = max(named), LEVELS.index("genus")
    if lowest < genus and len(names) > 1:
        return f"{named[lowest]} ({LEVELS[lowest]})"
    if lowest > genus and genus in named and named[genus].strip("[]") not in named[lowest]:
        return f"{named[genus]} {named[lowest]}"
    return named[lowest]
