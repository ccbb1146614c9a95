"""What the simulators and their checks return. docs/simulation.md describes the columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import biom
import pandas as pd

from ..study.errors import InputError, listing
from . import Result

SIMULATORS = ("copula", "metasparsim", "sparsedossa2", "implant")
REAL = "real"  # The source of a data set that was not simulated.
KEYS = ["template", "source", "replicate"]  # What names a data set. A real one is replicate 0.


@dataclass(frozen=True)
class SimulationResult(Result):
    tables: tuple[biom.Table, ...]
    metadata: pd.DataFrame
    truth: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True)
class CharacteristicsResult(Result):
    values: pd.DataFrame
    samples: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True)
class EquivalenceResult(Result):
    tests: pd.DataFrame
    summary: pd.DataFrame
    templates: pd.DataFrame
    margins: pd.DataFrame
    scaled: pd.DataFrame
    values: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True)
class ClaimsResult(Result):
    claims: pd.DataFrame
    outcomes: pd.DataFrame
    calls: pd.DataFrame
    overlap: pd.DataFrame
    mismatches: pd.DataFrame
    predictors: pd.DataFrame
    trees: pd.DataFrame
    values: pd.DataFrame
    dropped: pd.DataFrame
    run: dict[str, Any]


def template_names(count: int, names: Sequence[str] | None) -> list[str]:
    if names is None:
        return [f"template {number + 1}" for number in range(count)]
    given = [str(name) for name in ([names] if isinstance(names, str) else names)]
    if len(given) != count or len(set(given)) != count:
        raise InputError(
            f"There are {count} templates, and `names` has {listing(given)}. "
            "Give each a name of its own."
        )
    return given
