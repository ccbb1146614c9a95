"""Finds samples that are copies of one another, exact or scaled."""

import numpy as np
import pandas as pd

from ..runtime.arrays import Array
from ..runtime.randomness import stream
from .design import Design
from .errors import InputError, listing
from .options import Options
from .table import Table

ROUNDING = 1e-12  # Of a share that was scaled.
MIN_DISTINCT = 3  # Fewer values, as of one or two features or of presence alone, recur by chance.
MAX_CHANCE = 1e-4  # That any two of the samples agree so, even if all had one composition.
HARMLESS_SHARE = 0.05  # So few copies within subjects change no test.


def _could_be_chance(values: Array, pairs: float) -> bool:
    """Two Poisson counts of the mean x are equal with a chance near 1 / sqrt(4 pi x)."""
    if len(np.unique(values)) < MIN_DISTINCT:
        return True
    are_reads = np.all(values == np.rint(values))
    reads = values if are_reads else values / values.min()  # The least share is a read or more.
    free = np.sort(reads)[:-1]  # The depth may be fixed, and then fixes one count.
    return bool(np.log(pairs) - np.log(4 * np.pi * free).sum() / 2 > np.log(MAX_CHANCE))


def find_copies(table: Table, analysed: pd.Index) -> list[Array]:
    """Sets of positions in `analysed`, which are sample IDs."""
    columns = pd.Index(table.samples).get_indexer(analysed)
    depths = table.depths[columns]
    # Copies have the same weighted mean of random numbers, and so are neighbours in its order.
    weights = stream(0, "copies").random(len(table.features))
    keys = (table.values.T @ weights)[columns] / depths
    order = np.argsort(keys, kind="stable")
    is_same = np.diff(keys[order]) < ROUNDING
    if not is_same.any():
        return []
    by_sample = table.values[:, columns].tocsc()
    pairs = len(columns) * (len(columns) - 1) / 2
    copies = []
    for members in np.split(order, np.flatnonzero(~is_same) + 1):
        if len(members) < 2:
            continue
        shares = by_sample[:, members].toarray() / depths[members]
        shallowest = by_sample[:, members[depths[members].argmin()]].data
        if np.allclose(shares, shares[:, :1], atol=0) and not _could_be_chance(shallowest, pairs):
            copies.append(np.sort(members))
    return sorted(copies, key=min)


def _are_covered(copies: list[Array], design: Design, compares: bool) -> bool:
    """Whether the design already counts each set of copies as one unit."""
    blocks = design.blocks
    if blocks is None or any(np.ptp(blocks[members]) for members in copies):
        return False
    if not compares or sum(len(members) - 1 for members in copies) <= HARMLESS_SHARE * len(blocks):
        return True
    # A comparison within subjects would count each copy as evidence.
    is_compared_within = design.varies_within_block[blocks[np.concatenate(copies)]].any()
    return not is_compared_within and design.modifier is None


def check_copies(
    table: Table, analysed: pd.Index, design: Design, options: Options, compares: bool = True
) -> list[str]:
    """Raises if copies would count as evidence. Otherwise returns a note that names any.

    `table` is unfiltered: in few features, different samples can agree. An analysis that
    `compares` samples may do so within subjects, whereas folds keep those whole.
    """
    if not (copies := find_copies(table, analysed)):
        return []
    sets = listing((" = ".join(analysed[members]) for members in copies), 5)
    finding = f"Some samples are copies, with the same share of every feature: {sets}."
    if _are_covered(copies, design, compares):
        return [f"{finding} Each set lies within one subject or cluster, so they were kept."]
    if options.assume_independent:
        return [f"{finding} They were assumed to be independent (`assume_independent`)."]
    or_subject = ", or give them one `subject`" if options.subject is None else ""
    raise InputError(
        f"{finding} A copy is no new evidence, but would count as such. Keep one sample of each "
        f"set{or_subject}. If they really are separate samples, set `assume_independent`."
    )
