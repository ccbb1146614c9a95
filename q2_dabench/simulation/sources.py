"""Several templates and simulations in one call: what each is called."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import biom
import pandas as pd

from ..results.simulation import SimulationResult, template_names
from ..study.errors import InputError

Item = TypeVar("Item")


def as_list(given: Item | Sequence[Item] | None) -> list[Item]:
    """One stands for a list of one."""
    if given is None:
        return []
    return list(given) if isinstance(given, Sequence) else [given]


def named_templates(
    table: biom.Table | pd.DataFrame | Sequence[biom.Table | pd.DataFrame],
    metadata: pd.DataFrame | Sequence[pd.DataFrame],
    names: Sequence[str] | None,
) -> list[tuple[str, biom.Table | pd.DataFrame, pd.DataFrame]]:
    """One table or a list, with one metadata for all or one for each."""
    tables = as_list(table)
    frames = list(metadata) if isinstance(metadata, Sequence) else [metadata] * len(tables)
    if len(frames) != len(tables):
        raise InputError(f"There are {len(tables)} tables, but {len(frames)} metadata frames.")
    return list(zip(template_names(len(tables), names), tables, frames, strict=True))


def by_source(simulations: Sequence[SimulationResult]) -> dict[str, SimulationResult]:
    """Simulations of one template by the same pipeline are told apart by a number."""
    named = {}
    seen: Counter[str] = Counter()
    for simulation in simulations:
        source = simulation.run["source"]
        seen[source] += 1
        named[source if seen[source] == 1 else f"{source} ({seen[source]})"] = simulation
    return named


@contextmanager
def naming(template: str) -> Iterator[None]:
    """Say in which template the input is at fault."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {template!r}: {error}") from error
