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
_BELOW_SPECIES = len(LEVELS)  # The rank of any other prefix, such as MetaPhlAn's `t__`.


def _rank_columns(taxonomy: pd.DataFrame) -> dict[int, str]:
    """The columns that are named after a rank, by rank. Others, such as confidences, are unused."""
    names = {str(column).strip().casefold(): column for column in taxonomy.columns}
    if len(names) < len(taxonomy.columns):
        raise InputError("Some columns of `taxonomy` have the same name. Rename all but one.")
    columns = {rank: names[level] for rank, level in enumerate(LEVELS) if level in names}
    for stand_in in ("superkingdom", "kingdom"):
        if stand_in in names:
            columns.setdefault(0, names[stand_in])
    return columns


def _joined_ranks(taxonomy: pd.DataFrame) -> pd.Series:
    """Lineages from a column per rank, as phyloseq has them, or from QIIME 2's `Taxon` column."""
    columns = _rank_columns(taxonomy)
    if not columns and "Taxon" in taxonomy:
        return taxonomy["Taxon"]
    if not columns:
        raise InputError(
            f"No column of `taxonomy` is named after a rank: it has {listing(taxonomy.columns)}. "
            f"Use the names {listing(LEVELS)}, or give a Series of lineages."
        )
    parts = []
    for rank in range(max(columns) + 1):
        prefix = f"{LEVELS[rank][0]}__"
        column = taxonomy[columns[rank]] if rank in columns else pd.Series("", taxonomy.index)
        names = column.astype(object).fillna("").astype(str).str.strip()
        parts.append([prefix + _PREFIX.sub("", name) for name in names])
    return pd.Series(list(map(";".join, zip(*parts, strict=True))), taxonomy.index)


def read_lineages(taxonomy: pd.Series | pd.DataFrame, features: Array) -> pd.Series:
    """Each feature's lineage; empty where the taxonomy has none."""
    if isinstance(taxonomy, pd.DataFrame):
        taxonomy = _joined_ranks(taxonomy)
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
        rank = _RANK_OF_LETTER.get(letter, _BELOW_SPECIES) if letter else position
        if part:
            ranks[rank] = part
    return ranks


def collapse(table: Table, lineages: pd.Series, level: str) -> Table:
    """Sum the features of each lineage down to `level`. IDs follow `qiime taxa collapse`."""
    if len(unknown := lineages.index[lineages == ""]):
        raise InputError(
            f"The taxonomy has no lineage for {listing(unknown)}, so they cannot be collapsed to "
            f"{level}. Add them to it, or filter them out of the table."
        )
    lowest = LEVELS.index(level)
    parsed = {lineage: _ranks(lineage) for lineage in lineages.unique()}
    if not any(lowest in ranks for ranks in parsed.values()):
        raise InputError(
            f"No lineage reaches the {level} level; one is {lineages.iloc[0]!r}. "
            "Choose a higher `level`."
        )
    names = {
        lineage: ";".join(ranks.get(rank, "__") for rank in range(lowest + 1))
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
    name = _plain_name(_ranks(lineage).get(LEVELS.index(level), ""))
    if level == "species" and " " not in name and name:  # Greengenes gives only the epithet.
        genus = taxon_name(lineage, "genus")
        name = genus and f"{genus} {name}"
    return "" if _PLACEHOLDER.search(name) else name


def readable_name(lineage: str) -> str:
    """The most specific real name in a lineage."""
    names = {rank: _PREFIX.sub("", part) for rank, part in _ranks(lineage).items()}
    named = {rank: name for rank, name in names.items() if not _PLACEHOLDER.search(name)}
    if not named:
        return ""
    lowest = max(named)
    genus = LEVELS.index("genus")
    if lowest < genus and len(names) > 1:
        return f"{named[lowest]} ({LEVELS[lowest]})"
    if lowest > genus and genus in named and named[genus].strip("[]") not in named[lowest]:
        return f"{named[genus]} {named[lowest]}"
    return named[lowest]
